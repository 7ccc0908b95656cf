package prow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/gcs"
)

type files map[string]string

const (
	upgradeJob = periodic + "ci-4.22-e2e-aws-ovn-upgrade"
	newTag     = "4.22.0-0.nightly-2026-06-01-000000"
	oldTag     = "4.22.0-0.nightly-2026-05-31-000000"
	registry   = "registry.example:5000/ocp/release:"
)

var began = time.Date(2026, 6, 1, 1, 0, 0, 0, time.UTC)

func (f files) write(t *testing.T, dir string) string {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// read reads a run at path, some time after it began.
func (f files) read(t *testing.T, path string, after time.Duration) ci.Run {
	t.Helper()
	at, err := ParseRunURL("gs://bucket/" + path + "/" + BuildIDAt(began))
	if err != nil {
		t.Fatal(err)
	}
	run, err := ReadRun(t.Context(), at, gcs.Folder(f.write(t, t.TempDir())), began.Add(after))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// endedWith is a finished.json written two hours into the run.
func endedWith(fields string) string {
	return fmt.Sprintf(`{"timestamp": %d, %s}`, began.Add(2*time.Hour).Unix(), fields)
}

func TestOutcome(t *testing.T) {
	t.Parallel()
	state := func(word string) string {
		return fmt.Sprintf(`{"status": {"state": %q, "completionTime": "2026-06-01T03:00:00Z"}}`, word)
	}
	const soon, later, days = 130 * time.Minute, 5 * time.Hour, 49 * time.Hour
	for name, c := range map[string]struct {
		finished, prowJob string
		after             time.Duration
		want              ci.Outcome
		settled           bool
		gaps              int
	}{
		"by the sidecar":          {finished: endedWith(`"passed": false, "result": "ABORTED"`), after: soon, want: ci.Aborted, settled: true},
		"passed alone":            {finished: endedWith(`"passed": true`), after: soon, want: ci.Success, settled: true},
		"result alone":            {finished: `{"passed": null, "result": "FAILURE"}`, after: soon, want: ci.Failed, settled: true},
		"not passed, and aborted": {finished: endedWith(`"passed": false`), prowJob: state("aborted"), after: later, want: ci.Aborted, settled: true},
		"by crier just now":       {finished: endedWith(`"result": "aborted"`), after: soon, want: ci.Aborted},
		"by crier long ago":       {finished: endedWith(`"result": "error"`), after: later, want: ci.Errored, settled: true},
		"odd metadata":            {finished: endedWith(`"metadata": {"uploader": {"a": 1}}, "result": "SUCCESS"`), after: soon, want: ci.Success, settled: true},
		"running":                 {prowJob: `{"status": {"state": "pending"}}`, after: later, want: ci.Running},
		"silent for two days":     {prowJob: `{"status": {"state": "pending"}}`, after: days, want: ci.Lost, settled: true},
		"just ended, no file yet": {prowJob: state("failure"), after: soon, want: ci.Lost},
		"ended, never a file":     {prowJob: state("error"), after: later, want: ci.Lost, settled: true},
		"removed":                 {finished: gcs.RemovalNotice, prowJob: state("failure"), after: later, want: ci.Failed, settled: true, gaps: 1},
		"all damaged":             {finished: `{"result": "SUCC`, prowJob: "[]", after: days, want: ci.Lost, settled: true, gaps: 2},
	} {
		f := files{"finished.json": c.finished, "prowjob.json": c.prowJob}
		for name, content := range f {
			if content == "" {
				delete(f, name)
			}
		}
		run := f.read(t, "logs/"+upgradeJob, c.after)
		ended := c.want != ci.Running && c.want != ci.Lost
		if run.Outcome != c.want || run.Settled != c.settled || len(run.Gaps) != c.gaps || !run.StartedAt.Equal(began) || run.FinishedAt.IsZero() == ended {
			t.Errorf("%s: got %+v", name, run)
		}
	}
}

func TestPayloads(t *testing.T) {
	t.Parallel()
	env := func(prefix, latest, initial string) string {
		return fmt.Sprintf(`{"spec": {"pod_spec": {"containers": [{"env": [{"name": "%[1]sLATEST", "value": %[2]q}, {"name": "%[1]sINITIAL", "value": %[3]q}]}]}}}`, prefix, latest, initial)
	}
	const (
		annotated = `{"metadata": {"annotations": {"release.openshift.io/tag": "` + newTag + `", "release.openshift.io/source": "ocp/4.22"}}}`
		resolved  = "\x1b[36mINFO\x1b[0m[2026-06-01T01:00:00Z] Resolved release latest to " + registry + newTag + "   \r\nResolved release initial to " + registry + oldTag
		history   = "artifacts/e2e/gather-extra/artifacts/clusterversion.json"
		data      = "artifacts/e2e/test/artifacts/junit/cluster-data_1.json"
	)
	for name, c := range map[string]struct {
		files    files
		to, from string
	}{
		"annotation":            {files{"prowjob.json": annotated}, newTag, ""},
		"annotation, then log":  {files{"prowjob.json": annotated, "build-log.txt": strings.Replace(resolved, newTag, "4.22.9", 1)}, newTag, oldTag},
		"label of a member":     {files{"prowjob.json": `{"metadata": {"labels": {"release.openshift.io/analysis": "` + newTag + `"}}}`}, newTag, ""},
		"env":                   {files{"prowjob.json": env("RELEASE_IMAGE_", "proxy.example/ci:rc_payload__"+newTag, "quay.example/release:4.21.8-x86_64")}, newTag, "4.21.8"},
		"env of arm64":          {files{"prowjob.json": env("RELEASE_IMAGE_ARM64_", registry+newTag, registry+"4.21.8-aarch64")}, newTag, "4.21.8"},
		"env without upgrade":   {files{"prowjob.json": env("RELEASE_IMAGE_", registry+newTag, registry+newTag)}, newTag, ""},
		"digest, then log":      {files{"prowjob.json": env("RELEASE_IMAGE_", "r.example/release@sha256:ab", ""), "build-log.txt": resolved}, newTag, oldTag},
		"throwaway in env":      {files{"prowjob.json": env("RELEASE_IMAGE_", registry+"4.22.0-0.test-2026-06-01-000000", ""), "build-log.txt": resolved}, "", oldTag},
		"explicit pull spec":    {files{"build-log.txt": "Using explicitly provided pull-spec for release latest (" + registry + newTag + ")"}, newTag, ""},
		"imported after digest": {files{"build-log.txt": "Resolved release latest to r.example/release@sha256:ab\nImported release " + newTag + " created at 2026-06-01 00:03:00 +0000 UTC with 190 images to tag release:latest"}, newTag, ""},
		"snapshot":              {files{"build-log.txt": "Building release latest from a snapshot of ocp/4.22", data: `{"ClusterVersionHistory": ["` + newTag + `", "x"]}`}, "", ""},
		"image stream":          {files{"artifacts/release/artifacts/release-images-latest": `{"metadata": {"name": "` + newTag + `"}}`}, newTag, ""},
		"cluster version":       {files{history: `{"items": [{"status": {"history": [{"version": "` + newTag + `"}, {"version": "` + oldTag + `"}]}}]}`}, newTag, oldTag},
		"upgrade never began":   {files{history: `{"status": {"history": [{"version": "` + oldTag + `"}]}}`}, "", oldTag},
		"rolled back":           {files{data: `{"ClusterVersionHistory": ["` + oldTag + `", "` + newTag + `", "` + oldTag + `"]}`}, newTag, oldTag},
		"nothing":               {files{"build-log.txt": gcs.RemovalNotice}, "", ""},
	} {
		c.files["finished.json"] = endedWith(`"passed": true`)
		if run := c.files.read(t, "logs/"+upgradeJob, time.Hour); run.Payload != c.to || run.FromPayload != c.from {
			t.Errorf("%s: got %q from %q, want %q from %q", name, run.Payload, run.FromPayload, c.to, c.from)
		}
	}

	const arm = "4.22.0-0.nightly-arm64-2026-06-01-000000"
	both := files{"finished.json": endedWith(`"passed": true`), "build-log.txt": resolved + "\nResolved release arm64-latest to " + registry + arm}
	if run := both.read(t, "logs/"+upgradeJob+"-arm64", time.Hour); run.Payload != arm {
		t.Errorf("an arm64 job tested %q", run.Payload)
	}
}

func TestKinds(t *testing.T) {
	t.Parallel()
	const pulls = `"org": "openshift", "repo": "oc", "pulls": [{"number": 7, "title": "a\u0000b"}]`
	for _, c := range []struct {
		path, prowJob, started string
		kind                   ci.RunKind
		pulls                  string
		aggregator             bool
	}{
		{path: "logs/" + upgradeJob, kind: ci.Periodic},
		{path: "logs/branch-ci-openshift-oc-main-images", kind: ci.Postsubmit},
		{path: "logs/aggregated-aws-4.22-release-openshift-release-analysis-aggregator", kind: ci.Periodic, aggregator: true},
		{path: "logs/" + periodic + "nightly-4.22-install-analysis-all", kind: ci.Periodic, aggregator: true},
		{path: "logs/judge", prowJob: `{"metadata": {"labels": {"release.openshift.io/aggregator": "x"}}}`, kind: ci.Periodic, aggregator: true},
		{path: "logs/aggregator-" + upgradeJob, kind: ci.PayloadTest, aggregator: true},
		{path: "logs/openshift-origin-12345-ci-4.22-e2e-aws-ovn-upgrade", kind: ci.PayloadTest},
		{path: "logs/no-included-prs-ci-4.22-e2e-aws", kind: ci.PayloadTest},
		{path: "logs/job", prowJob: `{"metadata": {"annotations": {"releaseJobName": "x"}}}`, kind: ci.PayloadTest},
		{path: "logs/" + upgradeJob, prowJob: `{"spec": {"type": "periodic", "extra_refs": [{` + pulls + `}]}}`, kind: ci.PayloadTest, pulls: "openshift/oc#7 a b"},
		{path: "pr-logs/pull/openshift_oc/7/job", prowJob: `{"spec": {"refs": {` + pulls + `}}}`, kind: ci.Presubmit, pulls: "openshift/oc#7 a b"},
		{path: "pr-logs/pull/8/job", kind: ci.Presubmit, pulls: "openshift/origin#8 "},
		{path: "pr-logs/pull/openshift_release/9/rehearse-9-" + upgradeJob, kind: ci.Rehearsal, pulls: "openshift/release#9 "},
		{path: "pr-logs/pull/batch/job", started: `"repos": {"a/b": "main:0f,1:ab,2:cd"}`, kind: ci.Batch, pulls: "a/b#1 a/b#2 "},
	} {
		f := files{"started.json": "{" + c.started + "}", "finished.json": endedWith(`"passed": true`), "build-log.txt": "Resolved release latest to " + registry + newTag}
		if c.prowJob != "" {
			f["prowjob.json"] = c.prowJob
		}
		run, pulls := f.read(t, c.path, time.Hour), ""
		for _, pull := range run.Pulls {
			pulls += fmt.Sprintf("%s#%d %s", pull.Repo, pull.Number, pull.Title)
		}
		counts := (c.kind == ci.Periodic || c.kind == ci.Postsubmit) && !c.aggregator
		if run.Kind != c.kind || pulls != c.pulls || run.Aggregator != c.aggregator || run.Counts() != counts {
			t.Errorf("%s: got %+v", c.path, run)
		}
	}
}

// flaky fails to read one file, as a bucket that is down would.
type flaky struct {
	ci.Artifacts
	name string
}

func (f flaky) Read(ctx context.Context, name string, parse func(io.Reader) error) error {
	if name == f.name {
		return ci.ErrUnavailable
	}
	return f.Artifacts.Read(ctx, name, parse)
}

func TestUnreadFileIsNotTakenForMissing(t *testing.T) {
	t.Parallel()
	folder := gcs.Folder(files{"finished.json": endedWith(`"passed": true`)}.write(t, t.TempDir()))
	for _, name := range []string{"prowjob.json", "started.json", "finished.json", "build-log.txt"} {
		if _, err := ReadRun(t.Context(), ci.Location{}, flaky{folder, name}, began); !errors.Is(err, ci.ErrUnavailable) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOpenFolder(t *testing.T) {
	t.Parallel()
	open := func(dir string, f files) ci.Run {
		t.Helper()
		run, _, err := OpenFolder(t.Context(), f.write(t, filepath.Join(t.TempDir(), dir)), began)
		if err != nil || !run.Settled {
			t.Fatalf("got %+v, %v", run, err)
		}
		return run
	}
	log := files{"build-log.txt": "INFO[2026-05-01T10:00:00Z] Resolved release latest to " + registry + newTag + strings.Repeat("\nfiller", 30000) + "\nReporting job state 'failed' with reason 'x'"}

	named := open("download", files{"prowjob.json": "\ufeff" + `{"spec": {"job": "job"}, "status": {"build_id": "12", "state": "aborted"}}`})
	byPath, bare := open(upgradeJob+"/754", log), open("my-runs/754", log)
	got := []string{named.String(), string(named.Outcome), byPath.String(), bare.Job, string(bare.Outcome), bare.Payload, bare.StartedAt.Format(time.DateOnly)}
	if diff := cmp.Diff([]string{"job/12", "aborted", upgradeJob + "/754", LocalJob, "failure", newTag, "2026-05-01"}, got); diff != "" {
		t.Error(diff)
	}
	if moved, other := open("elsewhere", log), open("my-runs/754", files{"build-log.txt": "other"}); moved.RunKey != bare.RunKey || other.RunKey == bare.RunKey {
		t.Errorf("ids do not follow the content: %s, moved %s, other %s", bare.RunKey, moved.RunKey, other.RunKey)
	}

	dir := files{"notes.md": "x"}.write(t, t.TempDir())
	for path, want := range map[string]error{dir: ci.ErrInvalid, dir + "/notes.md": ci.ErrInvalid, dir + "/absent": ci.ErrNotFound} {
		if _, _, err := OpenFolder(t.Context(), path, began); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

// inMemory keeps the disk out of fuzzing.
type inMemory map[string]string

func (inMemory) List(context.Context, string, string) ([]ci.Artifact, error) { return nil, nil }

func (m inMemory) Read(_ context.Context, name string, parse func(io.Reader) error) error {
	content, ok := m[name]
	if !ok {
		return ci.ErrNotFound
	}
	if err := parse(strings.NewReader(content)); err != nil {
		return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: ci.Unparsable, Detail: err.Error()}}
	}
	return nil
}

// No content makes a run unreadable, or unfit to store.
func FuzzReadRun(f *testing.F) {
	f.Add(`{"spec": {"type": "periodic", "cluster": "b"}, "status": {"state": "error", "description": "x"}}`,
		`{"timestamp": 1780000000, "repos": {"a/b": "main,1:c"}}`, endedWith(`"passed": true`), "Resolved release latest to "+registry+newTag)
	f.Fuzz(func(t *testing.T, prowJob, started, finished, log string) {
		held := inMemory{"prowjob.json": prowJob, "started.json": started, "finished.json": finished, "build-log.txt": log}
		run, err := ReadRun(t.Context(), ci.Location{RunKey: ci.RunKey{Job: upgradeJob, BuildID: "1"}}, held, began)
		_, isTag := ci.ParseTag(run.Payload)
		if err != nil || run.Outcome == "" || run.StartedAt.IsZero() || (run.Payload != "" && (!isTag || len(run.Pulls) > 0)) || strings.ContainsRune(fmt.Sprint(run), 0) {
			t.Errorf("got %+v, %v", run, err)
		}
	})
}
