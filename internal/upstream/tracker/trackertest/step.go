package trackertest

import (
	"fmt"
	"net/http"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// SetStepChanges gives GitHub the pull requests that changed each step of CI.
func (f *Fake) SetStepChanges(byStep map[string][]ci.StepChange) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.steps = byStep
}

// gitHubCommits lists the squashed commits that touched a step's folder in a span of time.
func (f *Fake) gitHubCommits(w http.ResponseWriter, r *http.Request) {
	since, _ := time.Parse(time.RFC3339, r.FormValue("since"))
	until, _ := time.Parse(time.RFC3339, r.FormValue("until"))
	commits := []object{}
	for step, changes := range f.steps {
		for _, c := range changes {
			if c.Repo+"#" == repoPrefix(r) && ci.StepFolder(step) == r.FormValue("path") && !c.MergedAt.Before(since) && !c.MergedAt.After(until) {
				message := fmt.Sprintf("%s (#%d)\n\n* %[1]s", c.Subject, c.Number)
				commits = append(commits, object{"commit": object{"message": message, "committer": object{"date": c.MergedAt}}})
			}
		}
	}
	reply(w, http.StatusOK, commits)
}
