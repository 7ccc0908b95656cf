package fix

import "math"

const (
	// A fix is verified once so many runs are clean that, unfixed, one would have failed with 95% probability.
	verifyRisk = 0.05
	// After a failure with the fix the bar is higher, since every later stretch
	// of runs is another chance for an unfixed flake to look fixed.
	retryRisk = 0.001
	// One pass proves nothing, whatever the rate.
	minCleanRuns = 2
	// riseEvidence is the log-likelihood ratio beyond which the runs before a rise are left out of the rate.
	riseEvidence = 5
)

// Tally counts the runs that could have shown a signature, and those that did.
type Tally struct{ Runs, Failures int }

func (t Tally) plus(o Tally) Tally { return Tally{t.Runs + o.Runs, t.Failures + o.Failures} }

func (t Tally) rate() float64 { return float64(t.Failures) / float64(t.Runs) }

func (t Tally) logLikelihood() float64 {
	if t.Failures == 0 || t.Failures == t.Runs {
		return 0
	}
	return float64(t.Failures)*math.Log(t.rate()) + float64(t.Runs-t.Failures)*math.Log(1-t.rate())
}

// runsNeeded is 29 for a rate of 10% at verifyRisk. The tally must hold a failure.
func (t Tally) runsNeeded(risk float64) int {
	// Three failures in three runs do not show a rate of 100%.
	rate := min(t.rate(), float64(t.Failures+1)/float64(t.Runs+2))
	return max(minCleanRuns, int(math.Ceil(math.Log(risk)/math.Log(1-rate))))
}

// recentRate returns the tally since the fault's last clear rise, or of all the
// payloads if it has none. Starting at a flake's first failure instead would
// overstate its rate, and so verify a fix too soon.
func recentRate(payloads []Payload) Tally {
	var all, before Tally
	for _, p := range payloads {
		all = all.plus(p.Tally)
	}
	best, bestEvidence := all, float64(riseEvidence)
	for _, p := range payloads {
		since := Tally{all.Runs - before.Runs, all.Failures - before.Failures}
		if before.Runs > 0 && since.Runs > 0 && since.rate() > before.rate() {
			if evidence := before.logLikelihood() + since.logLikelihood() - all.logLikelihood(); evidence > bestEvidence {
				best, bestEvidence = since, evidence
			}
		}
		before = before.plus(p.Tally)
	}
	return best
}
