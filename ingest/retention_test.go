package ingest_test

import (
	"testing"
	"time"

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
}
