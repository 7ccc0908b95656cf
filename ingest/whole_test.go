package ingest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/store"
)

// addLongRun adds a run with a line in the middle of a failure, a flake and its log, where no excerpt reaches.
func addLongRun(c *citest.CI, start time.Time, line string) string {
	filler := strings.Repeat("the pods are being counted\n", 2000)
	long := func(place string) string { return filler + place + " " + line + "\n" + filler }
	return c.AddRun(citest.Run{
		Start: start, Fault: citest.TestFault("[sig-node] pods start", long("test")),
		Flakes: []citest.Test{{Name: "[sig-node] pods stop", Message: long("flake")}}, Files: map[string]string{"build-log.txt": long("log")},
	}).BuildID
}

// found returns each run and line that a search finds, in text order.
func (r *rig) found(pattern string) (lines []string) {
	r.t.Helper()
	q, err := search.Compile(search.Terms{Patterns: []string{pattern}})
	if err != nil {
		r.t.Fatal(err)
	}
	q.Context, q.TimeLimit = 0, time.Hour
	result, err := r.opts.Store.Search(r.t.Context(), store.Scope{}, q)
	if err != nil {
		r.t.Fatal(err)
	}
	for _, run := range result.Runs {
		for _, text := range run.Texts {
			lines = append(lines, run.BuildID+" "+text.Blocks[0][0].Text)
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestWholeTextIsKeptBackFromTheNewestRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.opts.WholeText = 10 * ci.Day
	const line = "moon rises with password=Zk3VqLx8mW2p"
	want := func(build string) {
		t.Helper()
		var lines []string
		for _, place := range []string{"flake", "log", "test"} {
			lines = append(lines, fmt.Sprintf("%s %s moon rises with password=[REDACTED]", build, place))
		}
		if got := r.found("moon rises"); !slices.Equal(got, lines) {
			t.Errorf("found %q, want %q", got, lines)
		}
	}
	first := addLongRun(r.CI, firstBuild, line)
	r.sync()
	want(first)

	second := addLongRun(r.CI, firstBuild.Add(11*ci.Day), line)
	r.sync()
	want(second)
	if got := r.found("^the pods are being counted$"); len(got) != 2 {
		t.Errorf("found %q, want the excerpts of both runs", got)
	}
	r.want(`SELECT count(*) FROM whole_runs WHERE complete`, "1")
}

func TestRunsThatDoNotFitInMemoryTogetherAreAllStored(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	const runs = 12
	r.opts.Memory, r.opts.Fetch.Connections = 6<<20, 2
	for n := range runs {
		addLongRun(r.CI, firstBuild.Add(time.Duration(n)*time.Hour), "moon rises")
	}
	if s := r.sync(); !s.Complete() {
		t.Errorf("sync: %+v", s)
	}
	if got := r.found("moon rises"); len(got) != 3*runs {
		t.Errorf("found %d lines, want %d", len(got), 3*runs)
	}
	r.want(`SELECT count(*) FROM run_details WHERE gaps::text LIKE '%cancel%'`, "0")
}

func TestARunThatKeepsKillingItsWorkerIsSetAsideAndItsNeighboursAreNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	killer := r.AddRun(citest.Run{Payload: nightly(2), Fault: citest.LeaseFault()})
	// The triggers leave what dead workers do: every job was begun 15 times, and one run was twice read alone.
	exec := func(statements string) {
		if _, err := r.opts.Store.Pool().Exec(t.Context(), statements); err != nil {
			t.Fatal(err)
		}
	}
	exec(`
		CREATE FUNCTION begun() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.attempt = 15; RETURN NEW; END';
		CREATE FUNCTION died() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.lone_readings = 2; RETURN NEW; END';
		CREATE TRIGGER begun BEFORE INSERT ON river_job FOR EACH ROW EXECUTE FUNCTION begun();
		CREATE TRIGGER died BEFORE INSERT ON backlog FOR EACH ROW WHEN (NEW.build_id = '` + killer.BuildID + `') EXECUTE FUNCTION died()`)
	for range 2 {
		if s := r.sync(); len(s.SetAside) != 1 || s.SetAside[0].RunKey != killer.RunKey || !strings.Contains(s.SetAside[0].Error, "read alone") {
			t.Errorf("sync: %+v; want one run set aside", s)
		}
		r.want(`SELECT count(*) FROM runs`, "12")
		exec(`DROP FUNCTION IF EXISTS begun, died CASCADE`)
	}
	if err := r.ingester().Retry(t.Context(), killer.RunKey); err != nil {
		t.Fatal(err)
	}
	r.sync()
	r.want(`SELECT count(*) FROM runs UNION ALL SELECT count(*) FROM backlog`, "13", "0")
}
