// Package ingest fills the store: it discovers payloads and runs, reads and
// classifies them, analyses what changed and refreshes bugs. A pass does all of
// that once. Its jobs wait in Postgres, so any number of processes can share them.
package ingest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/internal/upstream/gcs"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/internal/upstream/release"
	"github.com/flaketrail/flaketrail/internal/upstream/slack"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/store"
)

const defaultWorkers = 32

// Options say what to ingest, from where and into which store.
type Options struct {
	Store *store.Store
	// GCSEndpoint is required, so that no service is contacted unless it is named.
	GCSEndpoint string
	// Bucket defaults to OpenShift's public one.
	Bucket string
	// ReleaseControllers are base URLs. Without any, payloads are known only from their runs.
	ReleaseControllers []string
	// Jobs is a regex on the whole job name. It defaults to the AWS upgrade jobs and their aggregators.
	Jobs string
	// Blocking also reads the failures of every blocking job in the nightly and ci streams,
	// down to an aggregator's members. An empty Jobs implies it.
	Blocking bool
	// Streams are regexes on the whole name. Unless it is empty, only the payloads of those streams are asked for.
	Streams []string
	// Since and MaxAge bound how far back a pass looks. Zero sets no bound.
	Since  time.Time
	MaxAge time.Duration
	// Retain makes each pass drop the runs that are older, and look no further back. Zero keeps all.
	Retain time.Duration
	// WholeText is how far back from the newest run the uncut text of failures and logs is kept. Default 14 days.
	WholeText time.Duration
	// Memory is the bytes that the process is meant to stay within, of which the runs being read share a fifth. Default 256 MiB.
	Memory int64
	// Workers is the number of runs read at once. Default 32: most of a run's time is waiting.
	Workers int
	// RunBudget bounds the bytes fetched for one run. Zero takes a default that real runs stay well below.
	RunBudget int64
	// Fetch sets the connections, retries and timeouts of requests to the bucket and the release controllers.
	Fetch fetch.Options
	// Trackers refresh the linked bugs. Without them no tracker is contacted.
	Trackers *tracker.Trackers
	// Slack, if set, is told of each event, with a link under PublicURL.
	Slack     *slack.Webhook
	PublicURL string
	// AnnounceStreams are regexes on the whole name. Unless it is empty, only the rejections of those streams are announced.
	AnnounceStreams []string
	// StaleAfter is how long a source may fail before that is announced. Default 3 hours.
	StaleAfter time.Duration
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Ingester runs passes and jobs. It is safe for concurrent use.
type Ingester struct {
	opts        Options
	store       *store.Store
	log         *slog.Logger
	jobs        prow.JobPattern
	streams     []*regexp.Regexp
	announced   []*regexp.Regexp
	bucket      *prow.Bucket
	controllers []*release.Client
	queue       *river.Client[pgx.Tx] // only inserts; workAs makes the clients that work jobs
	runQueue    string
	passQueue   string
	memory      *memoryBudget
	wholeSince  atomic.Pointer[time.Time] // as wholeTextSince last found it
	watchQueue  string
	now         func() time.Time               // tells when results are due to be read again
	schedule    atomic.Pointer[sharedSchedule] // set while Run makes passes
}

// New checks the options. It contacts nothing.
func New(opts Options) (*Ingester, error) {
	if opts.Store == nil || opts.GCSEndpoint == "" {
		return nil, ci.Errorf(ci.ErrInvalid, "an ingester needs a store and a GCS endpoint")
	}
	opts.Bucket = cmp.Or(opts.Bucket, prow.DefaultBucket)
	opts.WholeText = cmp.Or(opts.WholeText, defaultWholeText)
	opts.Workers = cmp.Or(opts.Workers, defaultWorkers)
	if opts.Workers < 1 || opts.Workers > river.QueueNumWorkersMax {
		return nil, ci.Errorf(ci.ErrInvalid, "the number of workers must be from 1 to %d, not %d", river.QueueNumWorkersMax, opts.Workers)
	}
	jobs, err := literal.CompileJobs(cmp.Or(opts.Jobs, prow.DefaultJobs))
	if err != nil {
		return nil, err
	}
	opts.Blocking = opts.Blocking || opts.Jobs == ""
	in := &Ingester{now: time.Now, opts: opts, store: opts.Store, log: cmp.Or(opts.Logger, slog.Default()), jobs: jobs}
	if in.streams, err = compileStreams(opts.Streams); err != nil {
		return nil, err
	}
	if in.announced, err = compileStreams(opts.AnnounceStreams); err != nil {
		return nil, err
	}
	in.memory = newMemoryBudget(cmp.Or(opts.Memory, defaultMemory))
	if in.queue, err = river.NewClient(riverpgxv5.New(in.store.Pool()), &river.Config{Logger: in.queueLogger()}); err != nil {
		return nil, fmt.Errorf("open the job queue: %w", err)
	}

	client := fetch.New(opts.Fetch)
	in.bucket = prow.NewBucket(gcs.New(opts.GCSEndpoint, client), opts.Bucket)
	for _, base := range opts.ReleaseControllers {
		in.controllers = append(in.controllers, release.New(base, client))
	}
	// A process takes only the jobs that were discovered at its own endpoint. Elsewhere their runs would read as gone.
	endpoint := sha256.Sum256([]byte(strings.TrimRight(opts.GCSEndpoint, "/")))
	in.runQueue, in.passQueue = fmt.Sprintf("runs-%x", endpoint[:4]), fmt.Sprintf("passes-%x", endpoint[:4])
	in.watchQueue = fmt.Sprintf("watch-%x", endpoint[:4])
	return in, nil
}

func compileStreams(streams []string) (patterns []*regexp.Regexp, err error) {
	for _, stream := range streams {
		pattern, err := regexp.Compile("^(?:" + strings.TrimSpace(stream) + ")$")
		if err != nil {
			return nil, ci.Errorf(ci.ErrInvalid, "bad stream pattern %q: %w", stream, err)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// Follows reports whether passes look for the runs of a job.
func (in *Ingester) Follows(job string) bool { return in.jobs.Matches(job) }

// since returns the earliest time that a pass which starts now looks at.
func (in *Ingester) since() time.Time {
	since := in.opts.Since
	for _, age := range []time.Duration{in.opts.MaxAge, in.opts.Retain} {
		if age > 0 {
			since = ci.Later(since, time.Now().Add(-age))
		}
	}
	return since
}
