package verdict

import (
	"math"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Failures returns the subject that every failed run showed.
func (w *Window) Failures() (subject Subject) {
	for i, run := range w.Runs {
		if run.Failed {
			subject.Sightings = append(subject.Sightings, Sighting{Run: i, Role: ci.Cause})
		}
	}
	return subject
}

// JobRises returns, by family, the rises in each job's rate of failure, whatever the causes. Those with
// convincing odds are listed. Signatures are the window's rises, once List has been through them.
func (w *Window) JobRises(signatures map[string][]Rise) map[string][]Rise {
	t := newTrial(w, w.Failures(), nil)
	found := map[string][]Rise{}
	for f, family := range w.families {
		in := make(scope, len(w.families))
		in[f] = true
		var rises []Rise
		for _, s := range t.series(byPayload, in) {
			rises = append(rises, t.jobRises(s, in)...)
		}
		for _, r := range joinStreams(rises) {
			r.Explained, r.Listed = r.explainedBy(signatures), r.hasOnset() && r.Evidence >= math.Log(convincingOdds)
			found[family.name] = append(found[family.name], r)
		}
	}
	return found
}

// jobRises bisects a job's failures in one stream. Real jobs recover and break again, and the chain has only one
// background rate, so a history with no open rise is tried again without its first quarter, and then without its first half.
func (t *trial) jobRises(whole series, in scope) (rises []Rise) {
	const tries = 3
	for try := range tries {
		s, skipped := whole, try*len(whole.history)/4
		s.first, s.history = s.first+skipped, s.history[skipped:]
		s.stretch.from = s.first
		calm := 0 // where the last episode ended
		for _, e := range bisect.Find(s.history) {
			if calm >= e.Likeliest {
				calm = 0
			}
			r := Rise{
				Verdict: ci.VerdictRegression, Release: t.Payloads[s.first].Release, Ranges: []ci.Range{t.rangeOf(&span{s, e})},
				OpenLeft: e.LastGood == bisect.None, Ended: e.FixedIn != bisect.None, Evidence: round(e.Evidence - math.Log(tries)),
				Before: s.count(calm, e.Likeliest), During: s.count(e.Likeliest, e.End()),
			}
			t.describeRuns(&r, []*span{{s, e}}, in)
			if calm = e.End(); len(r.runs) > 0 && (try == 0 || !r.Ended && r.hasOnset()) {
				r.tidy()
				rises = append(rises, r)
			}
		}
		if slices.ContainsFunc(rises, func(r Rise) bool { return !r.Ended }) {
			break
		}
	}
	return rises
}

// explainedBy reports whether one listed regression, with its effects, leads most of the rise's runs.
func (r *Rise) explainedBy(signatures map[string][]Rise) bool {
	for id, rises := range signatures {
		for _, o := range rises {
			if !o.Listed || o.Minor != "" || !r.overlaps(&o) || !r.sharesStream(&o) {
				continue
			}
			led := r.LedBy[id]
			for _, effect := range o.Effects {
				led += r.LedBy[effect]
			}
			if 2*led >= r.During.Shown && 2*shared(r.runs, o.runs) >= len(r.runs) {
				return true
			}
		}
	}
	return false
}
