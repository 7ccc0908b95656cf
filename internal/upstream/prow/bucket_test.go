package prow_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/internal/upstream/gcs"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

var june = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func bucket(t *testing.T, fake *citest.CI, name string) *prow.Bucket {
	return prow.NewBucket(gcs.New(fake.Serve(t), fetch.New(fetch.Options{})), name)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestJobsListsOnlyWhatThePatternCanMatch(t *testing.T) {
	t.Parallel()
	fake := citest.New()
	fake.SetTrouble(citest.Trouble{PageSize: 2})
	for i := range 50 {
		fake.AddRun(citest.Run{Job: "other-" + strconv.Itoa(i)})
	}
	fake.AddRun(citest.Run{Job: "e2e-upgrade"})
	fake.AddRun(citest.Run{Job: "e2e-upgrade-fips"})
	fake.AddRun(citest.Run{Job: "pull-upgrade", Pull: ci.Pull{Number: 7}})

	got := must(bucket(t, fake, citest.Bucket).Jobs(t.Context(), must(literal.CompileJobs("(e2e|pull)-.*upgrade"))))
	if diff := cmp.Diff([]prow.JobFolder{{Name: "e2e-upgrade"}, {Name: "pull-upgrade", Presubmit: true}}, got); diff != "" {
		t.Error(diff)
	}
	if stats := fake.TakeStats(); stats.Requests != 4 {
		t.Errorf("it cost %+v, want a listing for each prefix and root", stats)
	}
}

func TestRunsCostsOnlyTheNewOnes(t *testing.T) {
	t.Parallel()
	fake := citest.New()
	fake.SetTrouble(citest.Trouble{PageSize: 5})
	fake.Put("logs/"+citest.MicroJob+"/latest-build.txt", "1")
	var all []ci.Location
	for day := range 40 {
		all = append(all, fake.AddRun(citest.Run{Start: june.AddDate(0, 0, day)}))
	}
	b, since := bucket(t, fake, citest.Bucket), june.AddDate(0, 0, 37)
	got := must(b.DropOlder(t.Context(), must(b.Runs(t.Context(), prow.JobFolder{Name: citest.MicroJob}, since)), since))
	if diff := cmp.Diff(all[37:], got); diff != "" {
		t.Error(diff)
	}
	if stats := fake.TakeStats(); stats.Requests != 1 {
		t.Errorf("it cost %+v, want one listing", stats)
	}
}

func TestRunsWithCounterIDs(t *testing.T) {
	t.Parallel()
	fake, april := citest.New(), time.Date(2019, 4, 1, 0, 0, 0, 0, time.UTC)
	var all []ci.Location
	for day, id := range []string{"8", "9", "10", "754", "1000", "1208"} {
		all = append(all, fake.AddRun(citest.Run{BuildID: id, Start: april.AddDate(0, 0, day)}))
	}
	all = append(all, fake.AddRun(citest.Run{Start: june}))
	b := bucket(t, fake, citest.Bucket)
	for day := range len(all) {
		since := april.AddDate(0, 0, day)
		got := must(b.DropOlder(t.Context(), must(b.Runs(t.Context(), prow.JobFolder{Name: citest.MicroJob}, since)), since))
		if diff := cmp.Diff(all[day:], got); diff != "" {
			t.Errorf("since %s: %s", since, diff)
		}
	}

	// As text, these sort before every id of the time asked for.
	low := fake.AddRun(citest.Run{Job: "young", BuildID: "1000", Start: april})
	if diff := cmp.Diff([]ci.Location{low}, must(b.Runs(t.Context(), prow.JobFolder{Name: "young"}, april.AddDate(0, 0, -1)))); diff != "" {
		t.Error(diff)
	}
}

func TestPresubmitLinks(t *testing.T) {
	t.Parallel()
	fake := citest.New()
	described := fake.AddRun(citest.Run{Pull: ci.Pull{Number: 7}, Start: june})
	bare := fake.AddRun(citest.Run{Pull: ci.Pull{Repo: "openshift/origin", Number: 8}, Start: june.Add(time.Hour)})
	links := "pr-logs/directory/" + citest.PresubmitJob + "/"
	fake.Put(links+bare.BuildID+".txt", " gs://"+citest.ClosedBucket+"/"+bare.Path+"\n") // without metadata
	fake.Put(links+prow.BuildIDAt(june.Add(2*time.Hour))+".txt", "gs://"+citest.Bucket+"/"+bare.Path)
	fake.Put(links+"latest-build.txt", "1")

	b := bucket(t, fake, citest.Bucket)
	runs := must(b.Runs(t.Context(), prow.JobFolder{Name: citest.PresubmitJob, Presubmit: true}, june))
	if len(runs) != 3 || runs[0] != described || fake.TakeStats().Downloads != 0 {
		t.Fatalf("got %+v", runs)
	}
	if run, _, err := b.Open(t.Context(), runs[1], june); err != nil || run.Location != bare {
		t.Errorf("got %+v, %v", run.Location, err)
	}
	if _, _, err := b.Open(t.Context(), runs[2], june); !errors.Is(err, ci.ErrInvalid) {
		t.Errorf("a link to another run gave %v", err)
	}
}

func TestClosedBucket(t *testing.T) {
	t.Parallel()
	fake := citest.New()
	at := fake.AddRun(citest.Run{})
	_, err := bucket(t, fake, citest.ClosedBucket).Jobs(t.Context(), must(literal.CompileJobs(".*")))
	if !errors.Is(err, ci.ErrNoAccess) || !strings.Contains(err.Error(), "no access to bucket "+citest.ClosedBucket) {
		t.Errorf("listing gave %v", err)
	}

	b, stale := bucket(t, fake, citest.Bucket), at
	stale.Bucket = citest.ClosedBucket
	if run, _, err := b.Open(t.Context(), stale, june); err != nil || run.Location != at {
		t.Errorf("a link with the old bucket's name gave %+v, %v", run.Location, err)
	}
	for name, want := range map[string]error{citest.ClosedBucket: ci.ErrNoAccess, citest.Bucket: ci.ErrNotFound} {
		if _, _, err := b.Open(t.Context(), must(prow.ParseRunURL("gs://"+name+"/logs/job/1")), june); !errors.Is(err, want) {
			t.Errorf("an absent run in %s gave %v, want %v", name, err, want)
		}
	}
}
