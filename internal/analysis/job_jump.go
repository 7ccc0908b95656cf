package analysis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// jumpReads stores and supplies the rises in the failure rates of jobs.
type jumpReads interface {
	// SaveJobFindings replaces a window's rises, which are by family.
	SaveJobFindings(ctx context.Context, period int, rises map[string][]verdict.Rise) error
	// JobFindings returns the rises of a scope's jobs from a window on, and the windows that exist.
	JobFindings(ctx context.Context, scope Scope, from int) (jobs []JobRises, exist map[int]bool, err error)
}

// JobRises are one job's rises in several windows.
type JobRises struct {
	Job      string // its present name
	ByWindow map[int][]verdict.Rise
}

// Jump is a rise in a job's rate of failure, whatever the causes.
type Jump struct {
	Job            string
	Ranges         []ci.Range
	BeganAt        time.Time
	EndedAt        time.Time // zero while it is open
	Before, During ci.Count
	// Mixed says that no listed regression leads most of its failed runs.
	Mixed  bool
	Causes []JumpCause // the commonest first
}

// JumpCause is a leading cause of a jump's runs.
type JumpCause struct {
	ci.Signature
	Runs int
}

// jumpCauses bounds the causes that a jump names.
const jumpCauses = 3

// Jumps returns the jumps of a scope's jobs that failed a run since its start, the latest to begin first.
func (a *Analyst) Jumps(ctx context.Context, scope Scope) ([]Jump, error) {
	jobs, exist, err := a.db.JobFindings(ctx, scope, verdict.PeriodOf(scope.Since)-1)
	if err != nil {
		return nil, err
	}
	var jumps []Jump
	for _, job := range jobs {
		for _, r := range verdict.Join(job.ByWindow, exist) {
			inTime := !r.LastSeenAt.Before(scope.Since) && (scope.Until.IsZero() || r.BeganAt.Before(scope.Until))
			if !inTime || scope.Stream != "" && !slices.Contains(r.Streams, scope.Stream) {
				continue
			}
			jump := Jump{Job: job.Job, Ranges: r.Ranges, BeganAt: r.BeganAt, Before: r.Before, During: r.During, Mixed: !r.Explained}
			if r.Ended {
				jump.EndedAt = r.LastSeenAt
			}
			if jump.Causes, err = a.commonest(ctx, r.LedBy); err != nil {
				return nil, err
			}
			jumps = append(jumps, jump)
		}
	}
	slices.SortStableFunc(jumps, func(a, b Jump) int { return b.BeganAt.Compare(a.BeganAt) })
	return jumps, nil
}

func (a *Analyst) commonest(ctx context.Context, runsLed map[string]int) ([]JumpCause, error) {
	ids := slices.SortedFunc(maps.Keys(runsLed), func(a, b string) int { return cmp.Or(runsLed[b]-runsLed[a], cmp.Compare(a, b)) })
	ids = ids[:min(len(ids), jumpCauses)]
	titles, err := a.db.SignatureTitles(ctx, ids)
	if err != nil {
		return nil, err
	}
	causes := make([]JumpCause, len(ids))
	for i, id := range ids {
		causes[i] = JumpCause{ci.Signature{ID: id, Title: titles[i]}, runsLed[id]}
	}
	return causes, nil
}
