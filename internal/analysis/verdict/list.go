package verdict

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// LeastSightings is how often a window must show a signature for it to be tested,
	// and a rise for it to be listed.
	LeastSightings = 3
	// falseShare is the share of listed rises that may be chance, in expectation.
	falseShare = 0.05
	// sameOnset is how far apart two causes may first be seen and still be one fault.
	sameOnset = 2 * 24 * time.Hour
)

type entry struct {
	signature string
	*Rise
}

func (e entry) runsLed() int { return e.LedBy[e.signature] }

// List decides which of a window's rises, given by signature, are listed. It
// controls the share of false discoveries among the signatures that were tested,
// and it puts each effect beneath its cause.
func List(rises map[string][]Rise, tested int) {
	var entries []entry
	for _, signature := range slices.Sorted(maps.Keys(rises)) {
		for i := range rises[signature] {
			e := entry{signature, &rises[signature][i]}
			e.Listed, e.Effects = false, nil
			entries = append(entries, e)
		}
	}
	// A cause leads more runs than its effects do, so it is settled before them.
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.runsLed(), a.runsLed()) })

	var evidence []float64
	for i, e := range entries {
		if e.stands() && len(e.causes(entries[:i])) == 0 {
			evidence = append(evidence, e.Evidence)
		}
	}
	threshold := discoveryThreshold(evidence, tested)

	var listed []entry
	for _, e := range entries {
		causes := e.causes(listed)
		for _, cause := range causes {
			if !slices.Contains(cause.Effects, e.signature) {
				cause.Effects = append(cause.Effects, e.signature)
			}
		}
		if len(causes) == 0 && e.stands() && e.Evidence >= threshold {
			e.Listed = true
			listed = append(listed, e)
		}
	}
}

// discoveryThreshold is the e-value form of Benjamini and Hochberg's procedure,
// which holds however the signatures depend on each other: the k strongest of
// the tested are discoveries when each has odds of tested / (falseShare * k).
func discoveryThreshold(evidence []float64, tested int) float64 {
	slices.Sort(evidence)
	for i, e := range evidence {
		k := len(evidence) - i
		if needed := math.Log(float64(max(tested, k)) / (falseShare * float64(k))); e >= needed {
			return needed
		}
	}
	return math.Inf(1)
}

// stands reports whether the rise could be listed on its own.
func (e entry) stands() bool {
	if e.During.Shown < LeastSightings {
		return false
	}
	half := (e.During.Shown + 1) / 2
	if e.OpenLeft {
		// Without an onset, a rise is told from a flake only if it is the leading cause and fails half of its runs.
		return e.runsLed() >= half && e.During.Rate() >= 0.5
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
	return true
}

// causes returns those of the others that, between them, lead most of the rise's runs.
func (e entry) causes(others []entry) []entry {
	half := (e.During.Shown + 1) / 2
	var causes []entry
	led := map[string]int{}
	for _, o := range others {
		n := e.LedBy[o.signature]
		if o.signature == e.signature || n == 0 || !e.overlaps(o.Rise) || !e.sharesStream(o.Rise) {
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
	if total < half {
		return nil
	}
	return causes
}

func (r *Rise) sharesStream(o *Rise) bool {
	return slices.ContainsFunc(r.Streams, func(stream string) bool { return slices.Contains(o.Streams, stream) })
}
