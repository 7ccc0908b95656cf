package verdict

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// LeastSightings is how often a window must show a signature for it to be tested,
	// and a rise for it to be listed.
	LeastSightings = 3
	// falseShare is the share of listed rises that may be chance, in expectation.
	falseShare = 0.05
	// caution is how much rarer odds are by chance than an e-value promises: under 1 / (caution * x) of
	// standing flakes reach odds of x. TestOddsAreRareByChance holds that.
	caution = 5
	// leastContrast is what the plain counts before and during a rise must differ by: 100 to 1.
	leastContrast = 4.6
	// nearlyAlways is the rate from which a failure is no flake.
	nearlyAlways = 0.9
	// sameOnset is how far apart two causes may first be seen and still be one fault.
	sameOnset = 2 * 24 * time.Hour
	// sameMoment is how near they must be if their ranges have no payload in common.
	sameMoment = 12 * time.Hour
)

type entry struct {
	signature string
	*Rise
}

func (e entry) runsLed() int { return e.LedBy[e.signature] }

// rank is lower for the rise that is to speak for an event: a cause's own, then a test's, an effect's, and a minor one.
func (e entry) rank() int {
	switch {
	case e.Minor != "":
		return 3
	case 2*e.AsEffect >= e.During.Shown:
		return 2
	case e.Test != "":
		return 1
	}
	return 0
}

// List decides which of a window's rises, given by signature, are listed. It
// controls the share of false discoveries among the subjects that were tested,
// and it makes one entry of each event, with the other signatures as its effects.
func List(rises map[string][]Rise, tested int) {
	var entries []entry
	for _, signature := range slices.Sorted(maps.Keys(rises)) {
		for i := range rises[signature] {
			e := entry{signature, &rises[signature][i]}
			e.Listed, e.Beneath, e.Effects = false, false, nil
			entries = append(entries, e)
		}
	}
	// A cause leads more runs than its effects do, so it is settled before them.
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(a.rank()-b.rank(), b.runsLed()-a.runsLed(), cmp.Compare(b.Evidence, a.Evidence))
	})

	for _, e := range entries {
		if former := e.formerRise(rises); former != nil {
			former.extend(e.Rise)
			// Only its end made it look like a regression, unless it failed nearly every run.
			former.standing = former.OpenLeft && former.During.Rate() < nearlyAlways
			e.continues = former
		}
	}

	var evidence []float64
	for _, e := range entries {
		if e.stands() {
			evidence = append(evidence, e.Evidence)
		}
	}
	threshold := discoveryThreshold(evidence, tested)

	var listed []entry
	for _, e := range entries {
		if e.continues != nil && e.continues.Listed {
			entry{e.ShiftFrom, e.continues}.addEffects(e.signature)
			continue
		}
		if e.stands() && e.Evidence >= threshold && len(e.causes(listed)) == 0 {
			e.Listed = true
			e.addEffects(e.Wordings...)
			listed = append(listed, e)
		}
	}
	for _, e := range entries {
		if e.Listed {
			continue
		}
		for _, cause := range e.causes(listed) {
			e.Beneath = true
			cause.addEffects(e.signature)
			cause.addEffects(e.Wordings...)
		}
	}
	for signature, own := range rises {
		// Hundreds of tests can rise in one event.
		rises[signature] = slices.DeleteFunc(own, func(r Rise) bool { return r.Test != "" && r.Beneath })
	}
}

func (e entry) addEffects(signatures ...string) {
	for _, id := range signatures {
		if id != e.signature && !slices.Contains(e.Effects, id) {
			e.Effects = append(e.Effects, id)
		}
	}
}

// formerRise returns, for a shift, the rise of its former wording that ended as it began. That was reworded, not fixed.
func (e entry) formerRise(rises map[string][]Rise) *Rise {
	former := rises[e.ShiftFrom]
	for i := range former {
		r := &former[i]
		if r.Ended && r.Minor == "" && r.sharesStream(e.Rise) && e.BeganAt.Sub(r.LastSeenAt).Abs() <= sameOnset {
			return r
		}
	}
	return nil
}

// discoveryThreshold is Benjamini and Hochberg's procedure, on odds: the k strongest of
// the tested are discoveries when each has odds of tested / (caution * falseShare * k),
// and no less than convincingOdds.
func discoveryThreshold(evidence []float64, tested int) float64 {
	slices.Sort(evidence)
	for i, e := range evidence {
		k := len(evidence) - i
		if needed := math.Log(max(float64(tested)/(caution*falseShare*float64(k)), convincingOdds)); e >= needed {
			return needed
		}
	}
	return math.Inf(1)
}

// contrast is the log of how much likelier two counts are at their own rates than at one, or zero unless the later is higher.
func contrast(earlier, later Count) float64 {
	if later.Rate() <= earlier.Rate() {
		return 0
	}
	return earlier.LogLikelihood() + later.LogLikelihood() - earlier.Plus(later).LogLikelihood()
}

// hasOnset reports whether the counts that the rise's sentence quotes show a rise by themselves.
func (r *Rise) hasOnset() bool {
	return !r.OpenLeft && r.During.Shown >= LeastSightings && contrast(r.Before, r.During) >= leastContrast
}

// stands reports whether the rise could be listed on its own.
func (e entry) stands() bool {
	half := (e.During.Shown + 1) / 2
	if e.OpenLeft {
		// Without an onset, a rise is told from a flake only if it is the leading cause and fails half of its runs.
		return e.Test == "" && !e.standing && e.During.Shown >= LeastSightings && e.runsLed() >= half && e.During.Rate() >= 0.5
	}
	if e.AsEffect >= half {
		// Skip an effect whose runs are mostly led by one cause that is not listed, such as a
		// standing flake: listing the effect would report that flake as a regression.
		for cause, n := range e.LedBy {
			if cause != e.signature && n >= half {
				return false
			}
		}
	}
	return e.hasOnset()
}

// causes returns those of the others that, between them, lead most of the rise's runs, or else the one whose event it is part of.
func (e entry) causes(others []entry) []entry {
	half := (e.During.Shown + 1) / 2
	var causes []entry
	led := map[string]int{}
	for _, o := range others {
		n := e.LedBy[o.signature]
		if o.signature == e.signature || n == 0 || !e.concurs(o) {
			continue
		}
		// A fault of its own that began at another time is not explained by what happens to lead its runs.
		if e.AsEffect >= half || e.BeganAt.Sub(o.BeganAt).Abs() <= sameOnset {
			causes, led[o.signature] = append(causes, o), n
		}
	}
	total := 0
	for _, n := range led {
		total += n
	}
	if total >= half {
		return causes
	}
	if at := slices.IndexFunc(others, e.sameEvent); at >= 0 {
		return others[at : at+1]
	}
	return nil
}

// concurs reports whether another rise lasted at the same time in the same stream, and is not too slight to speak for this one.
func (e entry) concurs(o entry) bool {
	return e.overlaps(o.Rise) && e.sharesStream(o.Rise) && (o.Minor == "" || e.Minor != "")
}

// sameEvent reports whether the rise began together with another, in the same runs.
func (e entry) sameEvent(o entry) bool {
	if !e.concurs(o) || len(e.runs) == 0 {
		return false
	}
	sameRuns := 2*shared(e.runs, o.runs) >= len(e.runs)
	switch {
	case e.Test != "" && (o.signature == e.signature || slices.Contains(o.Effects, e.signature)):
		// A test's rise is no news beside that of its signature.
		return sameRuns || o.signature == e.signature
	case e.OpenLeft && o.OpenLeft && !sameRuns:
		// One fault can stop a test in two wordings, which then never share a run.
		return slices.Equal(e.Families, o.Families) && e.Ended == o.Ended && slices.Equal(e.tests, o.tests) && len(e.tests) > 0
	}
	return sameRuns && e.beganWith(o.Rise)
}

// beganWith reports whether one change could have started both rises. Runs and ranges
// tell that best, since the first runs of a job that runs seldom lie days apart.
func (r *Rise) beganWith(o *Rise) bool {
	headStart := func(a, b *Rise) int {
		n, _ := slices.BinarySearch(a.runs, b.runs[0])
		return n
	}
	if max(headStart(r, o), headStart(o, r)) < LeastSightings {
		return true
	}
	limit := sameOnset
	for _, own := range r.Ranges {
		at := o.rangeIn(own.Stream)
		if at < 0 {
			continue
		}
		other := o.Ranges[at]
		if ci.TagOrder(own.LastGood) < ci.TagOrder(other.FirstBad) && ci.TagOrder(other.LastGood) < ci.TagOrder(own.FirstBad) {
			return true
		}
		limit = sameMoment
	}
	return r.BeganAt.Sub(o.BeganAt).Abs() <= limit
}

func (r *Rise) sharesStream(o *Rise) bool {
	return slices.ContainsFunc(r.Streams, func(stream string) bool { return slices.Contains(o.Streams, stream) })
}
