package fix

import (
	"math"

	"github.com/flaketrail/flaketrail/internal/ci"
)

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

// Tally is a ci.Count under the field names that the released API has.
type Tally struct{ Runs, Failures int }

func (t Tally) count() ci.Count { return ci.Count{Runs: t.Runs, Shown: t.Failures} }

// CleanRunsNeeded returns how many clean runs in a row verify the fix of a fault
// that showed this often: 29 for a rate of 10%.
func CleanRunsNeeded(before ci.Count) int { return runsNeeded(before, verifyRisk) }

func runsNeeded(before ci.Count, risk float64) int {
	if before.Shown == 0 {
		return minCleanRuns
	}
	// Three failures in three runs do not show a rate of 100%.
	rate := min(before.Rate(), float64(before.Shown+1)/float64(before.Runs+2))
	return max(minCleanRuns, int(math.Ceil(math.Log(risk)/math.Log(1-rate))))
}

// recentRate returns the count since the fault's last clear rise, or of all the
// payloads if it has none. Starting at a flake's first failure instead would
// overstate its rate, and so verify a fix too soon.
func recentRate(payloads []Payload) ci.Count {
	var all, before ci.Count
	for _, p := range payloads {
		all = all.Plus(p.count())
	}
	best, bestEvidence := all, float64(riseEvidence)
	for _, p := range payloads {
		since := all.Minus(before)
		evidence := before.LogLikelihood() + since.LogLikelihood() - all.LogLikelihood()
		if since.Rate() > before.Rate() && evidence > bestEvidence {
			best, bestEvidence = since, evidence
		}
		before = before.Plus(p.count())
	}
	return best
}
