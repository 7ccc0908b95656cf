package analysis

import (
	"context"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

type historyReads interface {
	ReadHistory(ctx context.Context, q HistoryQuery) (*History, error)
	SignatureSubjects(ctx context.Context, h *History, ids []string, visit func(id string, subject verdict.Subject)) error
	AddExecuted(ctx context.Context, h *History, subjects ...*verdict.Subject) error
	TestSubject(ctx context.Context, h *History, name string) (verdict.Subject, error)
}

// HistoryQuery selects the runs to bisect. Only runs that count in a payload's rates are among them.
type HistoryQuery struct {
	Scope
	// KeepPayload and KeepJob, if set, narrow them further by those names.
	KeepPayload, KeepJob func(name string) bool
	// Known payloads are in the history even if they have no runs.
	Known map[string]bisect.Knowledge
	// MaxRuns, if set, is how many runs the scope may hold.
	MaxRuns int
}

// History is a window of runs, in which subjects can be looked up and bisected.
type History struct {
	*verdict.Window
	// Details has what the release controller said of each of the window's payloads, without results.
	Details []ci.Payload
	Scope   Scope
	Place   map[int64]int // each run's index in Runs, by its id
}

// RunsSubject returns the subject that the runs with the given ids showed. A run
// could have shown it if it got as far as the one of them that stopped first.
func (h *History) RunsSubject(ids []int64) verdict.Subject {
	subject := verdict.Subject{Sightings: h.Sightings(ids)}
	subject.SetPhases(h.Window)
	return subject
}

// FailureSubject returns the subject that every failed run showed.
func (h *History) FailureSubject() verdict.Subject { return h.Failures() }

// Sightings returns those of the runs with the given ids that the history holds.
func (h *History) Sightings(ids []int64) []verdict.Sighting {
	var sightings []verdict.Sighting
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if place, ok := h.Place[id]; ok {
			sightings = append(sightings, verdict.Sighting{Run: place, Role: ci.Cause})
		}
	}
	return sightings
}
