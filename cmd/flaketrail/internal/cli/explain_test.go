package cli

import (
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/citest"
)

func TestExplain(t *testing.T) {
	t.Parallel()
	tag := citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC))
	c := citest.New()
	c.AddPayload(citest.Payload{Tag: tag})
	c.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking, Fault: citest.LeaseFault()})
	sh := newShell(t, c)
	sh.run("", "sync").want(0, "", "")

	sh.run("", "explain", tag).want(0, "Revert nothing", "")
	sh.run("", "explain", "--json", "http://localhost/releasestream/x/release/"+tag+"?from=y").want(0, `"advice": "revert-nothing"`, "")
	sh.run("", "explain", "4.22.9").want(exitFailed, "", "is not stored")
	sh.run("", "explain", "last night").want(exitFailed, "", "is not the tag of a payload")
}
