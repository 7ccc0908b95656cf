package prow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/gcs"
)

const (
	runsRoot  = "logs/"              // a folder for each periodic and postsubmit run
	linksRoot = "pr-logs/directory/" // a link for each presubmit run
)

// lastCounterID is a time by which OpenShift's Prow had changed to snowflake ids.
var lastCounterID = time.Date(2020, 8, 1, 0, 0, 0, 0, time.UTC)

// Bucket is the bucket that Prow writes.
type Bucket struct {
	client *gcs.Client
	name   string
}

// NewBucket returns the named bucket.
func NewBucket(client *gcs.Client, name string) *Bucket { return &Bucket{client: client, name: name} }

// PeriodicRun returns where a run of a periodic job lies in a bucket.
func PeriodicRun(bucket string, run ci.RunKey) ci.Location {
	return ci.Location{RunKey: run, Bucket: bucket, Path: runsRoot + run.String()}
}

// JobFolder is where a job's runs are listed.
type JobFolder struct {
	Name      string
	Presubmit bool // the folder holds links to runs
}

// JobPattern selects jobs. Every name that it matches starts with one of its prefixes.
type JobPattern interface {
	Matches(job string) bool
	Prefixes() []string
}

// Jobs returns the jobs that the pattern selects, by name. It lists only names,
// and only those that start as the pattern does.
func (b *Bucket) Jobs(ctx context.Context, pattern JobPattern) ([]JobFolder, error) {
	roots := []string{runsRoot, linksRoot}
	found := make([][]JobFolder, len(pattern.Prefixes())*len(roots))
	group, ctx := errgroup.WithContext(ctx)
	for i := range found {
		root, prefix := roots[i%len(roots)], pattern.Prefixes()[i/len(roots)]
		if root == linksRoot && strings.HasPrefix(prefix, "periodic-") {
			continue // no presubmit is named so
		}
		group.Go(func() error {
			listing, err := b.client.List(ctx, b.name, gcs.Query{Prefix: root + prefix, Shallow: true})
			for _, folder := range listing.Folders {
				if name := path.Base(folder); folder == root+name+"/" && validJob(name) && pattern.Matches(name) {
					found[i] = append(found[i], JobFolder{Name: name, Presubmit: root == linksRoot})
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, b.explain(err)
	}
	jobs := slices.Concat(found...)
	slices.SortStableFunc(jobs, func(a, b JobFolder) int { return strings.Compare(a.Name, b.Name) })
	return jobs, nil
}

func (b *Bucket) explain(err error) error {
	if errors.Is(err, ci.ErrNoAccess) {
		return ci.Errorf(ci.ErrNoAccess, "no access to bucket %s: it is closed to anonymous readers", b.name)
	}
	return err
}

// Runs returns a job's runs since a time, oldest first, and downloads nothing.
// So a presubmit's Path may be empty, which Open mends, and runs with counter ids
// are all included, which DropOlder mends.
func (b *Bucket) Runs(ctx context.Context, job JobFolder, since time.Time) ([]ci.Location, error) {
	// Counters sort as text, on both sides of any offset, so where there may be some the whole job is listed.
	lowest, offset := BuildIDAt(since), ""
	if since.After(lastCounterID) {
		offset = lowest
	}
	runs, err := b.listRuns(ctx, job, offset)
	if err == nil && offset != "" && len(runs) > 0 && isCounter(runs[0]) {
		runs, err = b.listRuns(ctx, job, "")
	}
	if err != nil {
		return nil, b.explain(err)
	}
	return slices.DeleteFunc(runs, func(run ci.Location) bool { return !isCounter(run) && run.BuildID < lowest }), nil
}

func isCounter(run ci.Location) bool {
	_, timed := BuildTime(run.BuildID)
	return !timed
}

func (b *Bucket) listRuns(ctx context.Context, job JobFolder, lowest string) ([]ci.Location, error) {
	query := gcs.Query{Prefix: runsRoot + job.Name + "/", Shallow: true}
	if job.Presubmit {
		query.Prefix, query.Links = linksRoot+job.Name+"/", true
	}
	if lowest != "" {
		query.From = query.Prefix + lowest
	}
	listing, err := b.client.List(ctx, b.name, query)
	if err != nil {
		return nil, err
	}
	var runs []ci.Location
	add := func(id, runPath string) {
		if validBuildID(id) {
			runs = append(runs, ci.Location{RunKey: ci.RunKey{Job: job.Name, BuildID: id}, Bucket: b.name, Path: runPath})
		}
	}
	if job.Presubmit {
		for _, link := range listing.Objects {
			target, _ := ParseRunURL(link.Link) // without one, the link itself is read later
			add(strings.TrimSuffix(path.Base(link.Name), ".txt"), target.Path)
		}
	} else {
		for _, folder := range listing.Folders {
			add(path.Base(folder), strings.TrimSuffix(folder, "/"))
		}
	}
	slices.SortFunc(runs, func(a, b ci.Location) int { return CompareBuildIDs(a.BuildID, b.BuildID) })
	return runs, nil
}

// DropOlder removes from one job's runs, oldest first, those with counter ids that
// began before since. It bisects on their started.json, so pass only runs that are
// not stored yet. Without counter ids it makes no request.
func (b *Bucket) DropOlder(ctx context.Context, runs []ci.Location, since time.Time) ([]ci.Location, error) {
	low, high := 0, 0
	for high < len(runs) && isCounter(runs[high]) {
		high++
	}
	for probe := high - 1; low < high; probe = (low + high) / 2 { // the newest usually settles it
		began, err := b.startOf(ctx, runs[probe])
		if err != nil {
			return nil, err
		}
		if !began.IsZero() && began.Before(since) {
			low = probe + 1
		} else {
			high = probe
		}
	}
	return runs[low:], nil
}

// startOf is zero for a run that does not say.
func (b *Bucket) startOf(ctx context.Context, run ci.Location) (time.Time, error) {
	run, err := b.locate(ctx, run)
	if errors.Is(err, ci.ErrNotFound) || errors.Is(err, ci.ErrInvalid) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	reader := metadataReader{files: b.client.Artifacts(run.Bucket, run.Path)}
	started := readJSON[startedFile](ctx, &reader, "started.json")
	return started.value.Timestamp.time(), reader.err
}

// Open reads the metadata of a run that Runs or ParseRunURL gave, and returns its
// files. A run that another bucket refuses or lacks is looked for in this one,
// because links kept naming the closed bucket after the move.
func (b *Bucket) Open(ctx context.Context, at ci.Location, now time.Time) (ci.Run, ci.Artifacts, error) {
	at.Bucket = cmp.Or(at.Bucket, b.name)
	run, files, err := b.open(ctx, at, now)
	if at.Bucket != b.name && (errors.Is(err, ci.ErrNoAccess) || errors.Is(err, ci.ErrNotFound) || errors.Is(err, gcs.ErrNoBucket)) {
		here := at
		here.Bucket = b.name
		if run, files, err := b.open(ctx, here, now); !errors.Is(err, ci.ErrNotFound) {
			return run, files, err
		}
	}
	return run, files, err
}

func (b *Bucket) open(ctx context.Context, at ci.Location, now time.Time) (run ci.Run, files ci.Artifacts, err error) {
	if at, err = b.locate(ctx, at); err == nil {
		files = b.client.Artifacts(at.Bucket, at.Path)
		run, err = ReadRun(ctx, at, files, now)
	}
	if errors.Is(err, ci.ErrNoAccess) {
		err = ci.Errorf(ci.ErrNoAccess, "no access to run %s: bucket %s is closed to anonymous readers", at.RunKey, at.Bucket)
	}
	return run, files, err
}

// locate follows a presubmit's link.
func (b *Bucket) locate(ctx context.Context, at ci.Location) (ci.Location, error) {
	if at.Path != "" {
		return at, nil
	}
	var link []byte
	err := b.client.Artifacts(at.Bucket, linksRoot+at.Job).Read(ctx, at.BuildID+".txt", func(r io.Reader) (err error) {
		link, err = io.ReadAll(io.LimitReader(r, 4096))
		return err
	})
	if err != nil && !errors.As(err, new(*ci.FileError)) {
		return at, fmt.Errorf("follow the link to run %s: %w", at.RunKey, err)
	}
	target, err := ParseRunURL(string(link))
	if err != nil || target.RunKey != at.RunKey || target.Path == "" {
		return at, ci.Errorf(ci.ErrInvalid, "%s%s.txt does not point to that run", linksRoot, at.RunKey)
	}
	at.Path = target.Path
	return at, nil
}
