package exposure

import (
	"iter"
	"unique"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// leastStopped is how many runs a cause must fail before anything is learned about it.
	// The causes of fewer runs are judged together.
	leastStopped = 2
	// A cause hides a subject if its runs show at most hiddenShare of what the other runs lead one to expect.
	hiddenShare = 0.25
	// A run that reached the tests was not cut short, so its cause hides a subject only
	// if that is missing where leastMissed sightings were expected.
	leastMissed = 10
)

// Name is a string that is cheap to compare.
type Name = unique.Handle[string]

// NameOf returns the Name of a signature's id or of a job's family.
func NameOf(s string) Name { return unique.Make(s) }

// An ending is how runs failed: in which phase, by which cause and in which job. A zero name stands for several.
type ending struct {
	phase      int
	cause, job Name
}

// Learn returns the rule with the faults that hide its subject. Phases cannot tell those: a stuck upgrade
// entered the upgrade, but never got to where it would disrupt a service. Runs yields all the runs that
// the subject was sighted among, alike ones together, with how many of them showed it.
func (r Rule) Learn(runs iter.Seq2[Run, ci.Count]) Rule {
	var all ci.Count
	byJob := map[ending]ci.Count{}
	for run, count := range runs {
		phase := run.Phase.Order()
		if phase < r.phase {
			continue
		}
		if all = all.Plus(count); run.Failed && r.mayHide(phase) {
			e := ending{phase, run.Cause, run.Family}
			byJob[e] = byJob[e].Plus(count)
		}
	}
	byCause, rare := map[ending]ci.Count{}, map[int]ci.Count{}
	for e, count := range byJob {
		e.job = Name{}
		byCause[e] = byCause[e].Plus(count)
	}
	for e, count := range byCause {
		if count.Runs < leastStopped {
			rare[e.phase] = rare[e.phase].Plus(count)
		}
	}
	r.hiddenBy = map[ending]bool{}
	for e, count := range byJob {
		// One cause can stop two jobs at different points, so a job's own runs speak first.
		if count.Runs < leastStopped || !cutShort(e.phase) {
			count = byCause[ending{phase: e.phase, cause: e.cause}]
		}
		if count.Runs < leastStopped {
			count = rare[e.phase]
		}
		if hides(e.phase, count, all.Minus(count).Rate()) {
			r.hiddenBy[e] = true
		}
	}
	return r
}

// cutShort reports whether a run that failed in a phase never reached the last.
func cutShort(phase int) bool { return phase < len(ci.Phases)-1 }

// mayHide reports whether failing in a phase can have kept a run from showing the subject. It cannot if the run
// got past every phase in which the subject shows. A run that reached the last phase is not judged either if the
// subject fails runs: a run that showed it would have it as its cause, so other causes would always seem to hide it.
func (r Rule) mayHide(phase int) bool { return phase <= r.lastPhase && (cutShort(phase) || !r.fails) }

// hides reports whether runs that failed in a phase lack the subject, given its rate in the other runs.
func hides(phase int, failed ci.Count, rate float64) bool {
	expected := rate * float64(failed.Runs)
	lacking := failed.Runs >= leastStopped && expected > 0 && float64(failed.Shown) <= hiddenShare*expected
	return lacking && (cutShort(phase) || expected >= leastMissed)
}

// hidden reports whether the fault that failed a run is one that hides the subject.
func (r Rule) hidden(run Run) bool {
	return run.Failed && len(r.hiddenBy) > 0 && r.hiddenBy[ending{run.Phase.Order(), run.Cause, run.Family}]
}
