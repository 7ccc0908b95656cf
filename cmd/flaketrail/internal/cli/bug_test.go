package cli

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker/trackertest"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestBugCommands(t *testing.T) {
	t.Parallel()
	c := citest.New()
	tag := citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC))
	c.AddPayload(citest.Payload{Tag: tag})
	c.AddRun(citest.Run{Payload: tag, Fault: citest.TestFault("resolves", "no DNS pod is ready")})
	trackers := httptest.NewServer(trackertest.New(
		trackertest.Bug{Key: "BZ-7", Title: "No DNS", Status: "NEW"}, trackertest.Bug{Key: "OCPBUGS-1", Title: "Embargoed", Restricted: true}))
	defer trackers.Close()
	sh := newShell(t, c)
	sh.env["FLAKETRAIL_JIRA_URL"], sh.env["FLAKETRAIL_BUGZILLA_URL"] = trackers.URL, trackers.URL
	sh.run("", "sync").want(0, "1 new run", "")
	var triage view.Triage
	if err := json.Unmarshal([]byte(sh.run("", "bug", "triage", "--json").stdout), &triage); err != nil || len(triage.NoBug) != 1 {
		t.Fatalf("triage = %+v, %v", triage, err)
	}
	id := triage.NoBug[0].SignatureID

	token := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(token, []byte("\ufeff"+trackertest.Token+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	sh.run("", "bug", "link", id, "BZ", "7").want(0, "BZ-7 [NEW] No DNS", "")
	sh.run("", "bug", "link", id, "OCPBUGS-1", "rhbz#7", "--jira-token-file", token).want(0, "details are not shown. BZ-7 was linked already", "")
	sh.run("", "bug", "link", id, "7").want(exitFailed, "", "which tracker")
	sh.run("", "bug", "fix", id, tag).want(0, "still failing with the fix", "")
	sh.run("", "bug", "fix", id, tag, "--withdraw").want(0, "no fix yet", "")
	sh.run("", "bug", "unlink", id, "https://bugzilla.redhat.com/show_bug.cgi?id=7#c1").want(0, "Unlinked BZ-7", "")
	sh.run("", "bug", "list").want(0, "1  OCPBUGS-1", "")
	sh.run("", "bug", "draft", id).want(0, "no DNS pod is ready", "")

	sh.env["FLAKETRAIL_JIRA_TOKEN"] = "an-expired-token"
	synced := sh.run("", "sync", "--log-level", "debug")
	synced.want(0, "", "Jira refused flaketrail's credentials")
	status := sh.run("", "bug", "status", id, "--json")
	status.want(0, `"bad-credentials"`, "")
	if all := synced.stdout + synced.stderr + status.stdout; strings.Contains(all, "an-expired-token") || strings.Contains(all, "Embargoed") {
		t.Errorf("a secret was printed:\n%s", all)
	}
}
