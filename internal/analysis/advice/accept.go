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
	drought := e.Drought().Length
	if drought < longestDrought || e.superseded() {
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

// superseded reports whether a newer payload may have been accepted, or is the one to judge by now.
func (e Evidence) superseded() bool {
	newer := e.Stream[len(e.earlier())+1:]
	return len(newer) > mostNewer || slices.ContainsFunc(newer, Neighbour.mayBeAccepted)
}

func (n Neighbour) mayBeAccepted() bool { return n.Phase == ci.Accepted || n.Phase == ci.UnknownPhase }

// Drought is the time in which a stream built nothing that it accepted.
type Drought struct {
	// LastAccepted is empty if it is not known, and the drought is then at least Length.
	LastAccepted string
	// Length is zero for a stable stream, whose tags hold no time, and for a payload whose verdict is unknown.
	Length time.Duration
}

// Drought returns the drought before the payload. It runs until now for a recent payload
// that is not superseded, and for any other until its last run started.
func (e Evidence) Drought() (d Drought) {
	if e.Payload.Phase == ci.UnknownPhase {
		return d // it may have been accepted itself
	}
	self := ci.TagOf(e.Payload.Tag)
	since := self.BuiltAt
	for _, n := range slices.Backward(e.earlier()) {
		tag := ci.TagOf(n.Tag)
		if n.Phase == ci.Accepted {
			d.LastAccepted = n.Tag
		}
		if since = tag.BuiltAt; n.mayBeAccepted() {
			break
		}
	}
	if since.IsZero() {
		return d
	}
	until := self.BuiltAt
	for _, run := range e.Runs {
		if run.StartedAt.After(until) {
			until = run.StartedAt
		}
	}
	if e.Now.After(until) && e.Now.Sub(self.BuiltAt) < LongestTesting && !e.superseded() {
		until = e.Now
	}
	d.Length = until.Sub(since)
	return d
}
