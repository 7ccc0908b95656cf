package release_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
)

const stream = "4.22.0-0.nightly"

func tag(day int) string { return citest.Tag(stream, time.Date(2026, 6, day, 0, 0, 0, 0, time.UTC)) }

func client(t *testing.T, fake *citest.CI) *release.Client {
	return release.New(fake.Serve(t)+"/", fetch.New(fetch.Options{Backoff: time.Microsecond, Attempts: 12}))
}

func TestPayloadsAndTheirResults(t *testing.T) {
	t.Parallel()
	fake := citest.New()
	fake.SetTrouble(citest.Trouble{Faults: 0.3})
	fake.AddPayload(citest.Payload{Tag: tag(1)})
	fake.AddPayload(citest.Payload{Tag: tag(2), Phase: ci.NeverBuilt})
	fake.AddPayload(citest.Payload{Tag: tag(3), Results: []ci.JobResult{{Name: "a-not-started", State: ci.ResultPending}}})
	attempt := func(run citest.Run) ci.Attempt {
		run.Payload, run.Gate = tag(3), citest.Blocking
		at := fake.AddRun(run)
		return ci.Attempt{Job: at.Job, BuildID: at.BuildID, URL: prow.RunURL(at)}
	}
	failed, retried := attempt(citest.Run{Outcome: ci.Aborted}), attempt(citest.Run{})
	c := client(t, fake)

	if streams, err := c.Streams(t.Context()); err != nil || !cmp.Equal(streams, []string{stream}) {
		t.Errorf("got %q, %v", streams, err)
	}
	payloads, err := c.Payloads(t.Context(), stream)
	if err != nil || len(payloads) != 3 {
		t.Fatalf("got %+v, %v", payloads, err)
	}
	if before, _ := release.Predecessor(payloads, 2); before != tag(1) {
		t.Errorf("the predecessor is %q, want the last one that was built", before)
	}
	if before, ok := release.Predecessor(payloads, 0); ok {
		t.Errorf("the oldest has predecessor %q", before)
	}

	got, err := c.Detail(t.Context(), payloads[2])
	want := ci.Payload{Tag: tag(3), Stream: stream, Phase: ci.Accepted, Controller: c.URL(), Results: []ci.JobResult{
		{Name: "aws-ovn-upgrade", Blocking: true, State: ci.ResultSucceeded, Retries: 1, Attempts: []ci.Attempt{retried, failed}},
		{Name: "a-not-started", State: ci.ResultPending},
	}}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(ci.Payload{}, "PullSpec")); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	fake.Prune(tag(3))
	if _, err := c.Detail(t.Context(), payloads[2]); !errors.Is(err, ci.ErrNotFound) {
		t.Errorf("a pruned payload gave %v", err)
	}
}

func TestChangelog(t *testing.T) {
	t.Parallel()
	fake, pull := citest.New(), citest.PullRequest("oc", 7, "Mend it", "OCPBUGS-1", "BZ-2")
	fake.AddPayload(citest.Payload{Tag: tag(1)})
	fake.AddPayload(citest.Payload{Tag: tag(2), Changes: []ci.Change{pull}})
	fake.AddPayload(citest.Payload{Tag: tag(3)})
	c := client(t, fake)

	for to, want := range map[int]ci.Changelog{2: {From: tag(1), Changes: []ci.Change{pull}}, 3: {From: tag(2)}} {
		got, err := c.Changelog(t.Context(), want.From, tag(to))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	if _, err := c.Changelog(t.Context(), tag(9), tag(3)); !errors.Is(err, ci.ErrNotFound) {
		t.Errorf("an unknown payload gave %v", err)
	}
	fake.SetTrouble(citest.Trouble{EmptyChangelogs: true})
	if got, err := c.Changelog(t.Context(), tag(1), tag(2)); !errors.Is(err, ci.ErrUnavailable) {
		t.Errorf("an empty document gave %+v, %v; it does not mean no changes", got, err)
	}
}

func TestLinks(t *testing.T) {
	t.Parallel()
	const arm = "4.22.0-0.nightly-arm64-2026-06-01-000000"
	for got, want := range map[string]string{
		release.RangeURL("https://rc.example/", tag(1), tag(2)): "https://rc.example/releasestream/" + stream + "/release/" + tag(2) + "?from=" + tag(1),
		release.RangeURL("", "", "4.22.1"):                      release.DefaultController + "/releasetag/4.22.1",
		release.PageURL("", arm):                                "https://arm64.ocp.releases.ci.openshift.org/releasestream/4.22.0-0.nightly-arm64/release/" + arm,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
