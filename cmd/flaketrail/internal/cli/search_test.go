package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestSearchAndRules(t *testing.T) {
	t.Parallel()
	c := citest.New()
	for range 2 {
		c.AddRun(citest.Run{Fault: citest.OperatorFault("etcd", "NoQuorum", "member one, two lost its lease")})
	}
	sh := newShell(t, c)
	sh.run("", "sync").want(0, "", "")

	sh.run("", "search", "one, two lost", "--limit=1").want(0, "And 1 older run; --limit=0 prints all", "")
	sh.run("", "search", "absent", "--context=-1").want(0, "Matches in 0 of 2 runs", "")
	sh.run("", "search", "lost (its").want(exitFailed, "", "character 6: lost »(«its")
	var found view.Search
	if err := json.Unmarshal([]byte(sh.run("", "search", "its lease", "--json", "--limit=0", "--type=junit").stdout), &found); err != nil || len(found.Items) != 2 {
		t.Fatalf("found %+v, %v", found, err)
	}

	suggested := sh.run("", "rules", "suggest", *found.Items[0].Matches[0].Signature)
	suggested.want(0, "lost its lease", "")
	sh.run(suggested.stdout, "rules", "import", "-").want(0, "1 added, 0 changed, 0 as they were. That changed 2 stored runs.", "")
	sh.run("", "rules", "export").want(0, suggested.stdout, "")
	sh.run("- title: x\n  text: (\n", "rules", "import", "-").want(exitFailed, "", "standard input: line 2: text:")

	draft := []string{"--title=No quorum", `--text=two \w+ its`}
	sh.run("", append([]string{"rules", "preview"}, draft...)...).want(0, "Newest matches", "")
	sh.run("", append([]string{"rules", "add", "--replace=1"}, draft...)...).want(0, "Saved rule 1", "")
	sh.run("", "rules", "add", "--title=Digits", `--text=\d{40}`).want(0, "Saved rule 2", "warning: It has no literal")
	sh.run("", "rules", "delete", "2").want(0, "Deleted rule 2", "")
	if list := sh.run("", "rules"); !strings.HasPrefix(list.stdout, `1  No quorum (text: two \w+ its)`) || strings.Contains(list.stdout, "Digits") {
		t.Errorf("list: %s%s", list.stdout, list.stderr)
	}
}
