package ingest_test

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker/trackertest"
	"github.com/flaketrail/flaketrail/store"
)

func (r *rig) advise(tag string) advice.Answer {
	r.t.Helper()
	ctx, analyst := r.t.Context(), r.opts.Store.Analyst()
	d, err := r.opts.Store.StoredPayload(ctx, tag)
	if err != nil {
		r.t.Fatal(err)
	}
	if err := analyst.Gather(ctx, &d.Evidence); err != nil {
		r.t.Fatal(err)
	}
	answer, err := analyst.Advise(ctx, d.Evidence)
	if err != nil {
		r.t.Fatal(err)
	}
	return answer
}

// history gives a release nightlies eight hours apart, each with one pull request and some runs of
// a blocking job, which the fault fails from payload firstBad on. It returns the last payload.
func (r *rig) history(release string, payloads, runs, firstBad, firstPull int, fault *citest.Fault) (tag string) {
	for n := range payloads {
		tag = citest.Tag(release+".0-0.nightly", firstBuild.Add(time.Duration(n)*8*time.Hour))
		r.AddPayload(citest.Payload{Tag: tag, Changes: []ci.Change{citest.PullRequest("console", firstPull+n, "Tidy the menu")}})
		for range runs {
			run := citest.Run{Job: strings.Replace(citest.MicroJob, "4.22", release, 1), Payload: tag, Gate: citest.Blocking}
			if n >= firstBad {
				run.Fault = fault
			}
			r.AddRun(run)
		}
	}
	return tag
}

func TestARegressionThatIsPutOutsideHasNoSuspects(t *testing.T) {
	t.Parallel()
	for message, outside := range map[string]bool{"api error VcpuLimitExceeded": true, "the manifest lacks a subnet": false} {
		r := newRig(t, citest.New())
		tag := r.history("4.22", 10, 5, 8, 100, citest.InstallFault(message))
		r.sync()
		stored, err := r.opts.Store.Regressions(t.Context(), store.RegressionFilter{})
		if err != nil || len(stored) != 1 {
			t.Fatalf("%s: %+v, %v", message, stored, err)
		}
		cause := r.advise(tag).Causes[0]
		if (cause.Standing == advice.Outside) != outside || (len(stored[0].Suspects) == 0) != outside {
			t.Errorf("%s: it is %s, and its regression has %d suspects", message, cause.Standing, len(stored[0].Suspects))
		}
	}
}

func TestAnErrorInTwoReleasesIsNeitherPayloads(t *testing.T) {
	t.Parallel()
	// With the same numbers the two releases take the same pull requests, as when one branch feeds both.
	for firstPull, want := range map[int]ci.Advice{200: ci.RevertNothing, 100: ci.Investigate} {
		r := newRig(t, citest.New())
		fault := citest.InstallFault("the licence desk hung up")
		tag := r.history("4.22", 3, 1, 2, 100, fault)
		r.history("4.19", 3, 2, 2, firstPull, fault)
		r.sync()
		if got := r.advise(tag); got.Advice != want {
			t.Errorf("with pull requests from %d: %s", firstPull, got.Summary)
		}
	}
}

func TestThePackagesOfAnOSImageAreReadOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.opts.Blocking = true // which puts a stream without runs in use
	want := []ci.Package{{Image: "rhel-coreos", Name: "cri-o", Old: "1.35.1-1", New: "1.35.2-1"}}
	r.AddPayload(citest.Payload{Tag: nightly(0)})
	r.AddPayload(citest.Payload{Tag: nightly(1), Changes: []ci.Change{{Kind: ci.OSImage, Packages: want}}})
	r.sync()
	r.AddPayload(citest.Payload{Tag: nightly(1), Changes: []ci.Change{{Kind: ci.OSImage}}})
	r.sync()
	d, err := r.opts.Store.StoredPayload(t.Context(), nightly(1))
	if err == nil {
		err = r.opts.Store.Analyst().Gather(t.Context(), &d.Evidence)
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, d.Stream[1].Changes[0].Packages); diff != "" {
		t.Error(diff)
	}
}

func TestAChangeToAStepIsASuspect(t *testing.T) {
	t.Parallel()
	const step = "mirror-check"
	r, github := newRig(t, citest.New()), trackertest.New()
	server := httptest.NewServer(github)
	t.Cleanup(server.Close)
	fault := &citest.Fault{Phase: ci.PhaseTest, Step: step, Message: "ERROR: no mirror is left"}
	tag := r.history("4.22", 4, 2, 3, 100, fault)
	r.history("4.19", 4, 2, 3, 200, fault)
	culprit := ci.StepChange{Change: citest.PullRequest("release", 7, "Tidy up"), MergedAt: firstBuild.Add(20 * time.Hour)}
	github.SetStepChanges(map[string][]ci.StepChange{step: {culprit}})

	r.sync()
	if got := r.advise(tag); got.Advice != ci.RevertNothing || !strings.Contains(got.Causes[0].Why, "have not been read") {
		t.Errorf("without GitHub: %s\n%s", got.Summary, got.Causes[0].Why)
	}
	var err error
	if r.opts.Trackers, err = tracker.New(tracker.Options{JiraURL: server.URL, BugzillaURL: server.URL, GitHubURL: server.URL}); err != nil {
		t.Fatal(err)
	}
	r.sync()
	got := r.advise(tag)
	if got.Advice != ci.Investigate || got.Causes[0].Standing != advice.StepChange || got.Suspects[0].Name() != culprit.Name() || got.ForceAccept {
		t.Errorf("with GitHub: %s", got.Summary)
	}
	r.sync()
	r.want(`SELECT count(*) FROM step_searches`, "1")
}
