package ingest_test

import (
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/store"
)

func TestRetentionDropsOldRunsAndKeepsLinks(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.AddRun(citest.Run{Start: time.Now().Add(-24 * time.Hour), Fault: citest.LeaseFault()})
	r.sync()
	bugs, err := bugref.Parse("OCPBUGS-1")
	if err != nil {
		t.Fatal(err)
	}
	oldCause := r.column(`SELECT cause_id FROM runs WHERE phase = 'upgrade'`)[0]
	if _, err := r.opts.Store.LinkBug(t.Context(), store.BugLink{SignatureID: oldCause, Bug: bugs[0], Actor: "test"}); err != nil {
		t.Fatal(err)
	}

	r.opts.Retain = 30 * 24 * time.Hour
	if s := r.sync(); s.Dropped != 12 {
		t.Errorf("dropped %d runs, want 12", s.Dropped)
	}
	if s := r.sync(); s.NewRuns+s.Dropped != 0 {
		t.Errorf("the next sync found %d runs and dropped %d", s.NewRuns, s.Dropped)
	}
	r.want(`SELECT phase FROM runs`, "infrastructure")
	r.want(`SELECT count(*) FROM excerpts WHERE body LIKE '%no DNS pod%' UNION ALL SELECT count(*) FROM test_sets`, "0", "0")
	r.want(`SELECT signature_id || target FROM links`, oldCause+"OCPBUGS-1")

	r.opts.Retain = 0
	if s := r.sync(); s.NewRuns != 12 {
		t.Errorf("without retention %d runs came back, want 12", s.NewRuns)
	}
}

func TestRegressionsOutliveTheirRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.sync()
	db, cause := r.opts.Store, r.column(`SELECT cause_id FROM runs WHERE phase = 'upgrade'`)[0]
	save := func(regressions ...ci.Regression) {
		t.Helper()
		if err := db.SaveRegressions(t.Context(), []string{cause}, regressions); err != nil {
			t.Fatal(err)
		}
	}
	rise := func(began, ended time.Time, rng ci.Range) ci.Regression {
		return ci.Regression{Signature: ci.Signature{ID: cause}, BeganAt: began, EndedAt: ended, Streams: []string{""}, Ranges: []ci.Range{rng}}
	}
	const stored = `SELECT concat_ws(' ', ranges->0->>'first_bad', ranges->0->>'fixed_in', ended_at IS NULL) FROM regressions`
	save(rise(firstBuild, time.Time{}, ci.Range{FirstBad: "onset", FixedIn: "none"}))
	if _, err := db.DropRunsBefore(t.Context(), firstBuild.Add(10*time.Hour)); err != nil {
		t.Fatal(err)
	}

	save()
	r.want(stored, "onset none t")
	save(rise(firstBuild.Add(12*time.Hour), firstBuild.Add(20*time.Hour), ci.Range{FirstBad: "later", FixedIn: "fix"}))
	r.want(stored, "onset fix f")

	r.sync() // the runs are back, and may overrule it
	save()
	r.want(stored)
}

func TestAPassCorrectsStoredVariants(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.sync()
	if _, err := r.opts.Store.Pool().Exec(t.Context(), `UPDATE jobs SET platform = 'misread'`); err != nil {
		t.Fatal(err)
	}
	r.sync()
	r.want(`SELECT DISTINCT platform FROM jobs`, "aws")
}
