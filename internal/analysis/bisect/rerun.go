package bisect

import "math"

// Rerun is the run that would teach most about where an episode began.
type Rerun struct {
	Payload int
	// Bits is how much it is expected to teach. One bit halves the candidates.
	Bits float64
}

const (
	// settled is the probability of one payload at which no rerun is asked for.
	settled = 0.95
	// leastBits is what a run must teach to be worth a cluster.
	leastBits = 0.02
)

// NextRun chooses the payload to run once more: the one whose result shares the
// most information with the episode's onset. It reports false when none is worth a run.
func NextRun(history []Payload, e Episode) (Rerun, bool) {
	if e.Onset[e.Likeliest] >= settled {
		return Rerun{}, false
	}
	var onsets []int
	mass := 0.0
	for i, p := range e.Onset {
		if p > 1e-4 {
			onsets, mass = append(onsets, i), mass+p
		}
	}
	best := Rerun{Payload: None, Bits: leastBits}
	if len(onsets) < 2 {
		return best, false
	}
	for at := onsets[0]; at < onsets[len(onsets)-1]; at++ {
		if history[at].Known != Unknown {
			continue
		}
		fails, noise := 0.0, 0.0
		for _, onset := range onsets {
			rate := e.before[onset]
			if onset <= at {
				rate = e.during[onset]
			}
			p := nextFails(history[at], rate)
			fails += e.Onset[onset] / mass * p
			noise += e.Onset[onset] / mass * entropy(p)
		}
		if bits := entropy(fails) - noise; bits > best.Bits {
			best = Rerun{at, bits}
		}
	}
	return best, best.Payload != None
}

// nextFails is the probability that a payload's next run fails. Its own runs
// pull it away from the rate around it, so each further one teaches less.
func nextFails(p Payload, rate float64) float64 {
	concentration := dispersions[0].concentration
	return (concentration*rate + float64(p.Failures)) / (concentration + float64(p.Runs))
}

func entropy(p float64) float64 { return -p*math.Log2(p) - (1-p)*math.Log2(1-p) }
