package cli

import (
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

func TestExplain(t *testing.T) {
	t.Parallel()
	tag := citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC))
	c := citest.New()
	c.AddPayload(citest.Payload{Tag: tag})
	c.AddRun(citest.Run{Payload: tag, Gate: citest.Blocking, Fault: citest.LeaseFault()})
	accepted := citest.Tag("4.22.0-0.nightly", time.Date(2026, 6, 2, 8, 0, 0, 0, time.UTC))
	for _, later := range []string{accepted, citest.Tag("4.22.0-0.ci", time.Date(2026, 6, 3, 8, 0, 0, 0, time.UTC))} {
		c.AddPayload(citest.Payload{Tag: later})
		c.AddRun(citest.Run{Payload: later, Gate: citest.Blocking})
	}
	sh := newShell(t, c)
	sh.run("", "sync").want(0, "", "")

	sh.run("", "explain", tag).want(0, "Revert nothing", "")
	sh.run("", "explain", "--json", "http://localhost/releasestream/x/release/"+tag+"?from=y").want(0, `"advice": "revert-nothing"`, "")
	sh.run("", "explain", "--brief", tag).want(0, tag+" was rejected: 1 blocking job failed. Revert nothing.\nCause: ", "")
	sh.run("", "explain", "--results-yaml", "4.22.0-0.nightly").want(0, "    failure_type: infra\n", "")
	sh.run("", "explain", "--results-yaml", "--json", tag).want(exitFailed, "", "only one of")
	sh.run("", "explain", "06-02-080000").want(0, accepted+": Accepted", "")
	sh.run("", "explain", "4.22.0-0.nightly").want(0, tag+": Rejected", "")
	sh.run("", "explain", "4.22.0-0.ci").want(exitFailed, "", "was rejected")
	sh.run("", "explain", "4.22.9").want(exitFailed, "", "is not stored")
	sh.run("", "explain", "last night").want(exitFailed, "", "is not the tag of a payload")
}
