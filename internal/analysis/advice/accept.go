package advice

import (
	"fmt"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// The terms on which the people on watch accept a payload by hand.
const (
	mostForgivenJobs = 2
	longestDrought   = 18 * time.Hour
	// mostNewer bounds the payloads that may have followed it. Beyond that, a newer one is the one to judge.
	mostNewer = 3
)

// forceAccept returns the reason to accept the payload by hand, or nothing: few blocking jobs failed,
// all through passing trouble beyond the payload, and the stream has long accepted nothing.
func (e Evidence) forceAccept(a Answer) string {
	failed := failedBlocking(e.Payload, e.Runs)
	running := slices.ContainsFunc(e.Payload.Results, func(r ci.JobResult) bool {
		return r.Blocking && r.State == ci.ResultPending && !failedWhilePending(r, e.Runs)
	})
	tested := (e.Payload.Phase == ci.Rejected || e.Payload.Phase == ci.Ready) && !running
	unforgiven := slices.ContainsFunc(a.Causes, func(c Cause) bool { return c.Weight > 0 && !c.passing() })
	if a.Advice != ci.RevertNothing || !tested || unforgiven || len(failed) == 0 || len(failed) > mostForgivenJobs {
		return ""
	}
	drought := e.drought()
	if drought < longestDrought {
		return ""
	}
	return fmt.Sprintf("It can be force-accepted: only %s failed, and the stream has accepted nothing built in %s.",
		phrase.Count(len(failed), "blocking job"), phrase.Count(int(drought.Hours()), "hour"))
}

// passing reports whether a cause is trouble beyond the payload that can be expected to end by itself.
func (c Cause) passing() bool {
	ended := c.Regression != nil && !c.Regression.Open()
	return c.beyondPayload() && (ended || !c.lasting)
}

// drought returns for how long, at least, the stream has built nothing that it accepted. It
// runs until now for a recent payload, and for an older one until its last run started.
func (e Evidence) drought() time.Duration {
	self, _ := ci.ParseTag(e.Payload.Tag)
	since, newer := self.BuiltAt, 0
	for _, n := range slices.Backward(e.Stream) {
		tag, _ := ci.ParseTag(n.Tag)
		mayBeAccepted := n.Phase == ci.Accepted || n.Phase == ci.UnknownPhase
		if tag.Order > self.Order {
			if newer++; mayBeAccepted || newer > mostNewer {
				return 0
			}
			continue
		}
		if since = tag.BuiltAt; mayBeAccepted {
			break
		}
	}
	if since.IsZero() {
		return 0 // the tags of a stable stream hold no time
	}
	until := self.BuiltAt
	for _, run := range e.Runs {
		if run.StartedAt.After(until) {
			until = run.StartedAt
		}
	}
	if e.Now.After(until) && e.Now.Sub(self.BuiltAt) < longestTesting {
		until = e.Now
	}
	return until.Sub(since)
}
