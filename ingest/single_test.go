package ingest_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

func TestIngestURLStoresARunOfAnyJobWithItsPayload(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.opts.Jobs = "another-job"
	at := r.AddRun(citest.Run{Payload: nightly(2), Fault: citest.OperatorFault("etcd", "NoQuorum", "quorum was lost")})
	// Old links name the closed bucket, and a file in the run.
	got, err := r.ingester().IngestURL(t.Context(), "https://prow.ci.openshift.org/view/gs/"+citest.ClosedBucket+"/"+at.Path+"/build-log.txt#1")
	if err != nil || got.Run.RunKey != at.RunKey || !strings.Contains(got.Cause, "etcd") {
		t.Fatalf("IngestURL = %+v, %v", got, err)
	}
	r.want(`SELECT tag || ' ' || changelog FROM payloads WHERE phase <> 'Unknown'`, nightly(2)+" stored")

	_, err = r.ingester().IngestURL(t.Context(), "gs://"+citest.Bucket+"/logs/"+at.Job+"/2000000000000000000")
	if !errors.Is(err, ci.ErrNotFound) {
		t.Errorf("a run that does not exist: %v; want ErrNotFound", err)
	}
}

func TestIngestFolderKeepsWhatItCanReadAndContactsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "artifacts"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"started.json":            `{"timestamp": 1780300000}`,
		"finished.json":           `{"timestamp": 1780303600, "passed": false}`,
		"artifacts/junit_cut.xml": `<testsuite name="s"><testcase name="a"><failure>cut of`,
		"artifacts/junit_ok.xml":  `<testsuite name="s"><testcase name="b"><failure>route has no endpoints</failure></testcase></testsuite>`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		if got, err := r.ingester().IngestFolder(t.Context(), dir); err != nil || !strings.Contains(got.Cause, "no endpoints") {
			t.Fatalf("IngestFolder = %+v, %v", got, err)
		}
	}
	r.want(`SELECT gaps @> '[{"artifact": "artifacts/junit_cut.xml", "kind": "unparsable"}]' FROM run_details`, "true")
	if stats := r.TakeStats(); stats.Requests != 0 {
		t.Errorf("made %d requests", stats.Requests)
	}
}

func TestTheBucketsCopyOfARunWinsOverAFolders(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	at := r.AddRun(citest.Run{Payload: nightly(0), Fault: citest.OperatorFault("etcd", "NoQuorum", "quorum was lost")})
	dir := filepath.Join(t.TempDir(), at.Job, at.BuildID)
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "finished.json"), []byte(`{"passed": false}`), 0o644)); err != nil {
		t.Fatal(err)
	}
	const stored = `SELECT concat_ws(' ', bucket, payload, cause_id IS NOT NULL) FROM runs`
	whole := citest.Bucket + " " + nightly(0) + " t"
	for _, afterFolder := range []string{" f", whole} {
		if _, err := r.ingester().IngestFolder(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
		r.want(stored, afterFolder)
		r.sync()
		r.want(stored, whole)
	}
}
