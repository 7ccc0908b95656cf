package advice

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

var lease = Failure{Signature: ci.Signature{ID: "lease", Title: "failed to acquire lease"}, Role: ci.Cause, Phase: ci.PhaseInfrastructure}

func TestForceAccept(t *testing.T) {
	t.Parallel()
	// hoursBefore moves the last accepted payload closer.
	hoursBefore := func(e *Evidence, hours int) {
		e.Stream[9].Tag = stream + epoch.Add(time.Duration(240-hours)*time.Hour).Format("-2006-01-02-150405")
	}
	for name, tc := range map[string]struct {
		edit func(*Evidence)
		want bool
	}{
		"a lease, a day after the last accepted": {func(*Evidence) {}, true},
		"two jobs":                               {func(e *Evidence) { *e = rejected(failedRun("a", lease), failedRun("b", lease)) }, true},
		"three jobs":                             {func(e *Evidence) { *e = rejected(failedRun("a", lease), failedRun("b", lease), failedRun("c", lease)) }, false},
		"a real failure too":                     {func(e *Evidence) { *e = rejected(failedRun("a", lease), failedRun("b", cause(quorum))) }, false},
		"an unread job":                          {func(e *Evidence) { e.Payload.Results = append(e.Payload.Results, result("b", ci.ResultFailed)) }, false},
		"a job still runs":                       {func(e *Evidence) { e.Payload.Results = append(e.Payload.Results, result("b", ci.ResultPending)) }, false},
		"accepted already":                       {func(e *Evidence) { e.Payload.Phase = ci.Accepted }, false},
		"a newer one is accepted":                {func(e *Evidence) { e.Stream = append(e.Stream, Neighbour{Tag: tag(11), Phase: ci.Accepted}) }, false},
		"accepted 10 hours before":               {func(e *Evidence) { hoursBefore(e, 10) }, false},
		"and 9 hours have passed":                {func(e *Evidence) { hoursBefore(e, 10); e.Now = epoch.Add(249 * time.Hour) }, true},
		"and a month has passed":                 {func(e *Evidence) { hoursBefore(e, 10); e.Now = epoch.AddDate(0, 0, 40) }, false},
		"a pruned one may be accepted":           {func(e *Evidence) { hoursBefore(e, 10); e.Stream[9].Phase = ci.UnknownPhase }, false},
		"the trouble lasts":                      {func(e *Evidence) { e.Stream[8].Runs, e.Stream[9].Runs = e.Runs, e.Runs }, false},
	} {
		e := rejected(failedRun("a", lease))
		tc.edit(&e)
		if a := give(e); a.ForceAccept != tc.want || strings.Contains(a.Summary, "force-accepted") != tc.want {
			t.Errorf("%s: %v: %s", name, a.ForceAccept, a.Summary)
		}
	}
}

func TestNoPayloadExhaustsTheLeases(t *testing.T) {
	t.Parallel()
	if a := give(rejected(failedRun("a", lease), failedRun("b", lease), failedRun("c", lease))); a.Advice != ci.RevertNothing {
		t.Error(a.Summary)
	}
}

func TestTheWaitAfterARebase(t *testing.T) {
	t.Parallel()
	const skew = "kubelet version v1.35.3 does not match the API server's v1.36.0"
	image := func(name, before, after string) []ci.Change {
		return []ci.Change{{Kind: ci.OSImage, Packages: []ci.Package{{Name: name, Old: before, New: after}}}}
	}
	for name, tc := range map[string]struct {
		day            int
		subject, error string
		next           []ci.Change
		wait           bool
	}{
		"in this payload":          {10, "Rebase to 1.36.0", skew, nil, true},
		"two days before":          {8, "Bump k8s to v1.36", skew, nil, true},
		"only the kernel since":    {8, "Rebase to 1.36.0", skew, image("kernel", "5-1", "6-1"), true},
		"the old kubelet, rebuilt": {8, "Rebase to 1.36.0", skew, image("openshift-kubelet", "1.35.3-1", "1.35.3-2"), true},
		"the kubelet caught up":    {8, "Rebase to 1.36.0", skew, image("openshift-kubelet", "1.35.3-1", "1.36.0-1"), false},
		"it may have":              {8, "Rebase to 1.36.0", skew, []ci.Change{{Kind: ci.OSImage}}, false},
		"over a week before":       {1, "Rebase to 1.36.0", skew, nil, false},
		"a carried patch":          {10, "UPSTREAM: <carry>: skip a test until the rebase", skew, nil, false},
		"another failure":          {10, "Rebase to 1.36.0", "the kubelet crashed", nil, false},
	} {
		e := rejected(failedRun("a", cause(ci.Signature{ID: "skew", Title: tc.error})))
		e.Stream[9].Changes, e.Stream[tc.day].Changes = tc.next, []ci.Change{pull("kubernetes", 7, tc.subject)}
		a := give(e)
		if waits := a.Advice == ci.RevertNothing && a.Causes[0].Standing == Rebase && strings.Contains(a.Summary, "wait"); waits != tc.wait || a.ForceAccept {
			t.Errorf("%s: %s", name, a.Summary)
		}
	}
}

func TestAnErrorThatBeginsInSeveralReleases(t *testing.T) {
	t.Parallel()
	at := epoch.AddDate(0, 0, 10)
	for name, tc := range map[string]struct {
		other ReleaseOnset
		want  ci.Advice
	}{
		"at once":         {ReleaseOnset{"4.19", at.Add(3 * time.Hour), 2, true}, ci.RevertNothing},
		"two days later":  {ReleaseOnset{"4.19", at.Add(48 * time.Hour), 2, true}, ci.Investigate},
		"in one run":      {ReleaseOnset{"4.19", at, 1, true}, ci.Investigate},
		"from one branch": {ReleaseOnset{"5.0", at, 9, false}, ci.Investigate},
	} {
		e := threeJobs()
		e.Stream[10].Changes = bystanders
		e.Records["quorum"] = Record{Later: 1, Onsets: []ReleaseOnset{{Release: "4.22", At: at}, tc.other}}
		if a := give(e); a.Advice != tc.want {
			t.Errorf("%s: %s", name, a.Summary)
		}
	}
}

func TestAnOutsideErrorTakesItsEffectsInOtherJobs(t *testing.T) {
	t.Parallel()
	refused := cause(ci.Signature{ID: "refused", Title: "billing: https://pay.vendor.com/ answered 503", Component: "billing"})
	refused.Test = "billing stays available"
	down := cause(ci.Signature{ID: "down", Title: "billing is not available", Component: "billing"})
	stuck := cause(ci.Signature{ID: "stuck", Title: "the update did not finish"})
	asEffect := func(f Failure) Failure { f.Role = ci.Effect; return f }
	aggregator := failedRun("c", Failure{Signature: ci.Signature{ID: "judged"}, Role: ci.Cause, Phase: ci.PhaseTest, Test: refused.Test})
	aggregator.Aggregator, aggregator.Variant.Topology = true, "single"
	first := failedRun("a", refused, asEffect(down), asEffect(stuck))

	a := give(rejected(first, failedRun("b", down), aggregator))
	if a.Advice != ci.RevertNothing || len(a.Causes) != 1 || len(a.Causes[0].Blocked) != 3 || !slices.Contains(a.Causes[0].Effects, down.Signature) {
		t.Errorf("%s\n%+v", a.Summary, a.Causes)
	}
	// Any fault can stop an update.
	if a := give(rejected(first, failedRun("b", stuck))); a.Advice != ci.Investigate {
		t.Error(a.Summary)
	}
}
