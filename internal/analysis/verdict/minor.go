package verdict

import (
	"maps"
	"math"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// A test's rate has risen at a contrast of clearRise, and may have at possibleRise.
	clearRise    = 5.0
	possibleRise = 2.0
	// leastCost is how many runs a rise must fail to have a cost.
	leastCost = 2
	// addedShare is how much of the failures that a signature gained its tests must gain too. The rest were failures already.
	addedShare = 1.0 / 3
	// leastBaseline is how many runs must precede a rise that costs none. Fewer can be one quiet day of a standing flake.
	leastBaseline = 10
	// shiftSample bounds the runs, on either side of an onset, in which a shift is looked for.
	shiftSample = 100
	// shiftShare is how much of a signature's gain another must lose to be its former wording.
	shiftShare = 1.0 / 3
)

// TestResults are the runs in which a test did not simply pass, as ascending indexes into Window.Runs.
type TestResults struct{ Failed, Flaked []int }

// A side is where a run lies in relation to a rise.
type side uint8

const (
	apart side = iota // in other jobs or streams, after it, or unable to show it
	before
	during
)

// halfAgain reports whether one rate is at least half as high again as another.
func halfAgain(earlier, later Count) bool { return later.Rate() >= 1.5*earlier.Rate() }

// weigh marks a rise as minor if it costs no runs and raises no test's rate. If its tests fail no more than
// before, it notes the runs in which Shift can look for a former wording.
func (t *trial) weigh(r *Rise, sides []side) {
	if t.Tests == nil || t.subject.Signature == "" {
		return
	}
	var cost [during + 1]Count
	for _, s := range sides {
		cost[s].Runs++
	}
	for _, s := range t.subject.Sightings {
		if s.Role.Fails() && t.Runs[s.Run].Failed {
			cost[sides[s.Run]].Shown++
		}
	}

	// A test that is listed only when it fails has no rate of its own, but it can fail more than before.
	executed := slices.Clone(sides)
	for i, run := range t.Runs {
		if !t.subject.Executed[run.TestSet] {
			executed[i] = apart
		}
	}
	rate, more := 0.0, 0.0
	var troubled []int
	added := math.Inf(-1) // the most that one of its tests' rates of failure gained
	for _, id := range t.subject.Tests {
		test := t.Tests[id]
		either := slices.Concat(test.Failed, test.Flaked)
		// A test that reported it once or twice says nothing about this rise.
		if slices.Sort(either); 4*shared(r.runs, either) < len(r.runs) {
			continue
		}
		rate = max(rate, t.testRise(test.Failed, executed), t.testRise(either, executed))
		more = max(more, rate, t.testRise(test.Failed, sides), t.testRise(either, sides))
		if _, later, expected := t.compare(test.Failed, sides); later.Runs > 0 {
			added = max(added, (float64(later.Shown)-expected)/float64(later.Runs))
		}
		r.tests, troubled = append(r.tests, id), append(troubled, either...)
	}
	// Many wordings can give way to one, which is no shift from any of them and still fails no more runs.
	failedAnyway := !math.IsInf(added, -1) && added < addedShare*(cost[during].Rate()-cost[before].Rate())
	costly := cost[during].Shown >= leastCost && halfAgain(cost[before], cost[during]) && !failedAnyway
	if rate >= clearRise && (costly || cost[before].Runs >= leastBaseline) {
		return
	}
	if !costly {
		r.Minor = ci.MinorHarmless
	}
	if more >= possibleRise || r.OpenLeft {
		return
	}
	slices.Sort(troubled)
	for _, run := range slices.Compact(troubled) {
		if sides[run] != apart {
			r.troubled[sides[run]] = append(r.troubled[sides[run]], run)
		}
	}
	earlier, later := r.troubled[before], r.troubled[during]
	r.troubled[before], r.troubled[during] = earlier[max(len(earlier)-shiftSample, 0):], later[:min(len(later), shiftSample)]
}

// testRise returns the contrast between how often a test showed in some runs before a rise and during it,
// or zero if it is not half as often again.
func (t *trial) testRise(runs []int, sides []side) float64 {
	earlier, later, expected := t.compare(runs, sides)
	if float64(later.Shown) < 1.5*expected {
		return 0
	}
	return contrast(earlier, later)
}

// compare counts some runs before a rise and during it, in the jobs that ran on both sides. Expected is
// how many there would be during it at each job's own earlier rate, so that a change in the mix of jobs is no rise.
func (t *trial) compare(runs []int, sides []side) (earlier, later Count, expected float64) {
	byFamily := make([][during + 1]Count, len(t.families))
	for i, s := range sides {
		byFamily[t.familyOf[t.Runs[i].Job]][s].Runs++
	}
	for _, i := range runs {
		byFamily[t.familyOf[t.Runs[i].Job]][sides[i]].Shown++
	}
	for _, c := range byFamily {
		if c[before].Runs > 0 && c[during].Runs > 0 {
			earlier, later = earlier.Plus(c[before]), later.Plus(c[during])
			expected += c[before].Rate() * float64(c[during].Runs)
		}
	}
	return earlier, later, expected
}

// shared counts the values that two ascending lists have in common.
func shared(few, many []int) (n int) {
	for _, v := range few {
		if _, found := slices.BinarySearch(many, v); found {
			n++
		}
	}
	return n
}

// Report is a failure that a test reported in a run of the window.
type Report struct {
	Run       int // an index into Window.Runs
	Signature string
	Role      ci.Role
}

// Reports returns the failures that some tests reported in some runs.
type Reports func(runs []int, tests []int32) ([]Report, error)

// FindShift marks a signature's rise as a shift if its tests fail no more than before and another signature fell in them.
func (r *Rise) FindShift(signature string, read Reports) error {
	earlier, later := r.troubled[before], r.troubled[during]
	if len(earlier) < LeastSightings || len(later) == 0 {
		return nil
	}
	reports, err := read(slices.Concat(earlier, later), r.tests)
	if err != nil {
		return err
	}
	gains, formerly, seen := map[string]float64{}, map[string]int{}, map[Report]bool{}
	for _, report := range reports {
		if report.Role = ""; seen[report] {
			continue
		}
		seen[report] = true
		if _, isEarlier := slices.BinarySearch(earlier, report.Run); isEarlier {
			gains[report.Signature] -= 1 / float64(len(earlier))
			formerly[report.Signature]++
		} else {
			gains[report.Signature] += 1 / float64(len(later))
		}
	}
	fall := shiftShare * gains[signature]
	for _, other := range slices.Sorted(maps.Keys(gains)) {
		// A former wording all but disappears: it loses at least half of its share.
		gone := -gains[other] >= float64(formerly[other])/float64(len(earlier))/2
		if fall > 0 && -gains[other] > fall && gone && formerly[other] >= LeastSightings {
			r.Minor, r.ShiftFrom, fall = ci.MinorShift, other, -gains[other]
		}
	}
	return nil
}
