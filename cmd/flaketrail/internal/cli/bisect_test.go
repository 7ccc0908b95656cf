package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestBisectLinesNeedNoDatabase(t *testing.T) {
	t.Parallel()
	const history = `{"id":"a","payloads":[{"tag":"p1","runs":9,"failures":0},{"tag":"p2","runs":9,"failures":9}]}`
	const found = `"last_good":"p1","first_bad":"p2"`
	sh := shell{t: t}
	sh.run(history, "bisect", "--jsonl").want(0, found, "")
	sh.run(history+"\n{}\n", "bisect", "--jsonl").want(exitFailed, found, `line 2: "id" is missing`)

	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(history + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "histories.jsonl")
	if err := os.WriteFile(path, []byte(wide), 0o600); err != nil {
		t.Fatal(err)
	}
	sh.run("", "bisect", "--jsonl", path).want(0, found, "")
}

func TestBisectSaysWhatThePageSays(t *testing.T) {
	t.Parallel()
	c := citest.New()
	var tags []string
	for n := range 9 {
		tags = append(tags, citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1+n, 8, 0, 0, 0, time.UTC)))
		c.AddPayload(citest.Payload{Tag: tags[n]})
		for range 3 {
			run := citest.Run{Payload: tags[n]}
			if n >= 6 {
				run.Fault = citest.OperatorFault("etcd", "MembersDown", "quorum was lost")
			}
			c.AddRun(run)
		}
	}
	sh := newShell(t, c)
	sh.run("", "sync").want(0, "", "")

	var b view.Bisection
	if err := json.Unmarshal([]byte(sh.run("", "bisect", "--search", "quorum", "--json").stdout), &b); err != nil || b.Result != view.Rose {
		t.Fatalf("got %q, %v", b.Answer, err)
	}
	sh.run("", "bisect", "--search", "quorum").want(0, b.Text, "")
	sh.run("", "bisect", "--stream", "4.22.0-0.nightly", "--variant", "platform=aws").want(0, "introduced by "+tags[6], "")
	sh.run("", "bisect", "--search", "quorum", "--good", tags[7], "--bad", tags[1]).want(exitFailed, "", "reversed")
	sh.run("", "bisect", "0123456789ab").want(exitFailed, "", "no signature has the id")
	sh.run("", "bisect", "0123456789ab", "--variant", "colour=red").want(exitFailed, "", `"colour" is not one of`)
	sh.run("", "bisect").want(exitFailed, "", "say what to bisect")
}
