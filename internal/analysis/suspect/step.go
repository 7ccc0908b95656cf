package suspect

import (
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Step is the step of CI in which a fault showed, with the changes to it.
type Step struct {
	Name string // empty if no run names one
	// OwnError says that the failure is what the step ended with, and not that of a test which the step ran.
	OwnError bool
	// Onset is when the first failed run started, and LastPassed when the last run of its jobs did that passed before.
	Onset, LastPassed time.Time
	Changes           []ci.StepChange
	Searched          bool // GitHub has been asked for Changes
}

// How well a change to a step fits the onset. A run takes its steps when it starts.
const (
	beforeLastPass = 0.2  // the fault may not strike every run
	afterOnset     = 0.02 // the first failures may be chance
)

// Pulls returns the changes as a changelog would list them.
func (s Step) Pulls() (pulls []ci.Change) {
	for _, c := range s.Changes {
		pulls = append(pulls, c.Change)
	}
	return pulls
}

// candidates returns the changes to the step. A step's folder holds those of other steps,
// so a diff that shows only those changed rules its pull request out.
func (s Step) candidates(overlaps map[string]Overlap) (candidates []*candidate) {
	own := func(file string) bool { return path.Dir(file) == ci.StepFolder(s.Name) }
	for _, change := range s.Changes {
		if o, read := overlaps[change.URL]; read && o.files != nil && !slices.ContainsFunc(o.files, own) {
			continue
		}
		c := &candidate{Suspect: ci.Suspect{Change: change.Change}, place: 1}
		when := "shortly before the first failed run started"
		switch {
		case change.MergedAt.After(s.Onset):
			c.place, when = afterOnset, "after the first failed run started"
		case change.MergedAt.Before(s.LastPassed):
			c.place, when = beforeLastPass, "before a run that still passed"
		case !s.LastPassed.IsZero():
			when = "between the last run that passed and the first that failed"
		}
		c.Reasons = []string{fmt.Sprintf("It merged on %s, %s.", change.MergedAt.UTC().Format("2 Jan 15:04 UTC"), when)}
		candidates = append(candidates, c)
	}
	return candidates
}

// step weighs a change to the step that failed. One to a step that only ran the failing test says little.
func (m *matcher) step(c *candidate) clue {
	switch {
	case c.Repo != ci.StepRepo || m.Step.Name == "":
		return clue{}
	case !m.Step.OwnError:
		return clue{kind: ownStep, reason: fmt.Sprintf("It changes CI's step %s, during which the failure showed.", m.Step.Name)}
	}
	found := clue{kind: ownStep, strength: 1, reason: fmt.Sprintf("It changes CI's step %s, which ended with this error.", m.Step.Name)}
	if c.place == 1 {
		found.tie = direct
	}
	return found
}

// StepLeads reports whether the first of some ranked suspects is a change to CI that stands out.
func StepLeads(suspects []ci.Suspect) bool {
	first, named := ci.FirstSuspect(suspects)
	return named && first.Repo == ci.StepRepo
}
