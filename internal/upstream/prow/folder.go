package prow

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/gcs"
)

// LocalJob is the job of a local folder that names none.
const LocalJob = "local"

// OpenFolder reads a run that somebody downloaded, and returns its files. Job and
// build id come from prowjob.json, else from a path that ends in JOB/BUILD; else
// the job is LocalJob and the id follows from the content. The run has no Bucket
// and no Path, and is Settled.
func OpenFolder(ctx context.Context, dir string, now time.Time) (ci.Run, ci.Artifacts, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return ci.Run{}, nil, fmt.Errorf("find %s: %w", dir, err)
	}
	if info, err := os.Stat(absolute); err != nil {
		return ci.Run{}, nil, ci.Errorf(ci.ErrNotFound, "cannot read the folder: %w", err)
	} else if !info.IsDir() {
		return ci.Run{}, nil, ci.Errorf(ci.ErrInvalid, "%s is a file; give the run's folder, or use classify for one file", dir)
	}
	files := gcs.Folder(absolute)
	reader := &metadataReader{files: files}
	prowJob := readJSON[prowJobFile](ctx, reader, "prowjob.json")
	telling := reader.list(ctx, "", "{prowjob.json,started.json,finished.json,build-log.txt,*.xml,junit/*.xml,artifacts/**}")
	head := logHead(ctx, reader)
	if reader.err != nil {
		return ci.Run{}, nil, reader.err
	}
	if len(telling) == 0 {
		return ci.Run{}, nil, ci.Errorf(ci.ErrInvalid, "%s is not a run: it has no prowjob.json, started.json, finished.json, build-log.txt, JUnit file or artifacts folder", dir)
	}

	key := folderKey(absolute, &prowJob.value, telling, head)
	run, err := ReadRun(ctx, ci.Location{RunKey: key}, files, now)
	if logged := textTime(logTime.Find(head)).time(); run.StartedAt.Equal(now) && !logged.IsZero() {
		run.StartedAt = logged // nothing else told
	}
	if err == nil && (run.Outcome == ci.Running || run.Outcome == ci.Lost) {
		// People often leave finished.json behind, and the folder will not gain one.
		run.Outcome = cmp.Or(outcomeOf(prowJob.value.Status.State), reportedOutcome(ctx, reader), ci.Lost)
		if run.Outcome != ci.Lost {
			run.FinishedAt = cmp.Or(prowJob.value.Status.CompletionTime.time(), run.StartedAt)
		}
		if run.Kind == ci.Periodic || run.Kind == ci.Postsubmit {
			run.Payload, run.FromPayload = findPayloads(ctx, reader, run, &prowJob.value)
		}
		err = reader.err
	}
	run.Settled = true
	return run, files, err
}

func folderKey(dir string, job *prowJobFile, files []ci.Artifact, logHead []byte) ci.RunKey {
	key := ci.RunKey{Job: LocalJob}
	if id := filepath.Base(dir); validBuildID(id) {
		key.BuildID = id
		if parent := filepath.Base(filepath.Dir(dir)); jobLike.MatchString(parent) && validJob(parent) {
			key.Job = parent
		}
	}
	if validJob(job.Spec.Job) {
		key.Job = job.Spec.Job
	}
	if validBuildID(job.Status.BuildID) {
		key.BuildID = job.Status.BuildID
	}
	if _, unique := BuildTime(key.BuildID); key.BuildID == "" || (key.Job == LocalJob && !unique) {
		sum := fnv.New64a()
		fmt.Fprint(sum, files, job.Status.StartTime)
		sum.Write(logHead)
		key.BuildID = strconv.FormatUint(sum.Sum64()%1e12, 10) // too short to be read as a time
	}
	return key
}

var logTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// jobLike tells a job's name from that of a folder such as Downloads or my-runs.
var jobLike = regexp.MustCompile(`^(periodic|pull|branch|release|rehearse|aggregated|aggregator)-|-e2e-`)

// reportedOutcome is ci-operator's last word in the build log, if it had one.
func reportedOutcome(ctx context.Context, m *metadataReader) (outcome ci.Outcome) {
	const window = 64 << 10
	m.read(ctx, "build-log.txt", func(r io.Reader) error {
		var tail bytes.Buffer
		for {
			if _, err := io.CopyN(&tail, r, window); err != nil {
				break // what was read is all there is to judge by
			}
			tail.Next(max(tail.Len()-window, 0))
		}
		switch says := func(text string) bool { return bytes.Contains(tail.Bytes(), []byte(text)) }; {
		case says("Reporting job state 'succeeded'"):
			outcome = ci.Success
		case says("Entrypoint received interrupt"):
			outcome = ci.Aborted
		case says("Reporting job state 'failed'"), says("could not run steps"), says("Process did not finish before"):
			outcome = ci.Failed
		}
		return nil
	})
	return outcome
}
