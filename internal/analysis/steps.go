package analysis

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

type stepReads interface {
	// FailedStep returns the step in which a signature first failed from its onset on, and when its jobs last passed, back to earliest.
	FailedStep(ctx context.Context, signature string, onset, earliest time.Time) (suspect.Step, error)
	// StepChanges returns the stored changes that a search would find, and whether GitHub was asked for all those before the onset.
	StepChanges(ctx context.Context, search ci.StepSearch, onset time.Time) (changes []ci.StepChange, searched bool, err error)
}

const (
	// stepMargin is how far to either side of an onset the changes to a step are looked for.
	stepMargin = 24 * time.Hour
	// longestPause is how far back they are looked for if the jobs had not run since.
	longestPause = 7 * 24 * time.Hour
)

// failedStep returns the step in which a rise began, with the changes to it around then.
func (a *Analyst) failedStep(ctx context.Context, g ci.Regression) (step suspect.Step, err error) {
	if g.Signature.ID == "" || g.BeganAt.IsZero() || g.Verdict == ci.VerdictSourceVersion {
		return step, nil
	}
	if step, err = a.db.FailedStep(ctx, g.Signature.ID, g.BeganAt, g.BeganAt.Add(-longestPause)); err != nil || step.Name == "" {
		return step, err
	}
	step.Onset = g.BeganAt
	step.Changes, step.Searched, err = a.db.StepChanges(ctx, searchFor(step), step.Onset)
	return step, err
}

func searchFor(step suspect.Step) ci.StepSearch {
	search := ci.StepSearch{Step: step.Name, Since: step.Onset.Add(-stepMargin), Until: step.Onset.Add(stepMargin)}
	if !step.LastPassed.IsZero() && step.LastPassed.Before(search.Since) {
		search.Since = step.LastPassed
	}
	return search
}

// withSearch adds the search that a step needs. Searches of one step that overlap become one, which saves a request.
func withSearch(searches []ci.StepSearch, step suspect.Step) []ci.StepSearch {
	if step.Name == "" || step.Searched {
		return searches
	}
	wanted := searchFor(step)
	at := slices.IndexFunc(searches, func(s ci.StepSearch) bool {
		return s.Step == wanted.Step && s.Since.Before(wanted.Until) && wanted.Since.Before(s.Until)
	})
	if at < 0 {
		return append(searches, wanted)
	}
	ends := []time.Time{searches[at].Since, searches[at].Until, wanted.Since, wanted.Until}
	searches[at].Since, searches[at].Until = slices.MinFunc(ends, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare)
	return searches
}

// noteUnsearched adds a sentence to each blocking cause that a change to CI could explain, if its step's changes are unread.
func (a *Analyst) noteUnsearched(ctx context.Context, causes []advice.Cause) error {
	for i, c := range causes {
		if c.StepOnset == nil || c.Weight == 0 {
			continue
		}
		step, err := a.failedStep(ctx, *c.StepOnset)
		if err != nil {
			return err
		}
		if step.Name != "" && !step.Searched {
			causes[i].Why += fmt.Sprintf(" The changes to its step, %s, have not been read from GitHub.", step.Name)
		}
	}
	return nil
}
