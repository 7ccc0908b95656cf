package citest

import (
	"fmt"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Diff returns a diff that adds lines to one file. Several files' diffs join with +.
func Diff(path string, added ...string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -0,0 +1,%d @@\n+%s\n", path, len(added), strings.Join(added, "\n+"))
}

// planDiffs gives two culprits the lines that their failures print, and every other pull request a diff that says little.
func (p *planner) planDiffs() {
	p.Diffs = map[string]string{}
	for _, m := range p.merges {
		if m.Kind == ci.PullRequest {
			p.Diffs[m.URL] = Diff("pkg/operator/sync.go", "queue.AddRateLimited(key)", "return syncer.Finish(ctx)")
		}
	}
	p.Diffs[p.OpenRegression.Culprit] = Diff("pkg/operator/controller/canary/http.go",
		"client.Transport = trusting(rotatingCertificate.Signer())",
		"response, err := client.Do(request)",
		`return fmt.Errorf("error sending canary HTTP request: %w", err)`)
	p.Diffs[p.StepChange.Culprit] = Diff(ci.StepFolder(mirrorStep)+"/"+mirrorStep+"-commands.sh",
		`[ -n "$digest" ] || { echo "ERROR: `+mirrorError+`"; exit 1; }`)
}
