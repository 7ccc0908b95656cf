package verdict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// FailingTests returns the subject of each test that failed often enough to be tested, in the order of their ids.
// A break can fail a test in other words each time, so that none of its signatures rises by itself.
func (w *Window) FailingTests() (subjects []*Subject) {
	for _, id := range slices.Sorted(maps.Keys(w.Tests)) {
		if len(w.Tests[id].Failed) < LeastSightings {
			continue
		}
		s := &Subject{Tests: []int32{id}}
		for _, run := range w.Tests[id].Failed {
			s.Sightings = append(s.Sightings, Sighting{Run: run, Role: ci.Cause})
		}
		s.SetPhases(w)
		subjects = append(subjects, s)
	}
	return subjects
}

// SetPhases says, of a subject whose failures tell no phase, that a run could have shown it if it got as far as one that did.
func (s *Subject) SetPhases(w *Window) {
	for i, sighting := range s.Sightings {
		phase := w.Runs[sighting.Run].Phase
		if i == 0 || phase.Order() < s.Phase.Order() {
			s.Phase = phase
		}
		if phase.Order() > s.LastPhase.Order() {
			s.LastPhase = phase
		}
	}
}

// Attribute makes a test's rise that of the signature that the test reported most, and returns its id.
// That is empty if the test mostly failed as an effect, or if the rise has no onset.
func (w *Window) Attribute(r *Rise, test int32, name string, read Reports) (string, error) {
	if r.During.Shown < LeastSightings {
		return "", nil
	}
	reports, err := read(r.runs, []int32{test})
	if err != nil {
		return "", err
	}
	counts, effects := map[string]int{}, 0
	for _, report := range reports {
		if report.Role == ci.Effect {
			effects++
		} else {
			counts[report.Signature]++
		}
	}
	if 2*effects >= len(reports) {
		return "", nil
	}
	r.Wordings = slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], r.LedBy[b]-r.LedBy[a], cmp.Compare(a, b))
	})
	signature := r.Wordings[0]
	r.Test, r.tests, r.Wordings, r.Lost = name, []int32{test}, r.Wordings[1:], map[int]int{}
	r.Wordings = slices.DeleteFunc(r.Wordings, func(id string) bool { return counts[id] < 2 })
	for _, i := range r.runs {
		if run := w.Runs[i]; run.Failed && run.Cause == signature {
			r.Lost[PeriodOf(run.StartedAt)]++
		}
	}
	return signature, nil
}
