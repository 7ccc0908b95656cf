// Package citest is a made-up CI, served over HTTP the way GCS and the release
// controller serve the real one. Tests build their own from payloads and runs;
// Demo builds the one that the demo shows. All of its text is invented.
package citest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// Buckets by name. Any other name reads like Bucket.
const (
	Bucket       = prow.DefaultBucket
	ClosedBucket = "test-platform-results"
)

// CI is an http.Handler that answers for both services. It may be changed while it is served.
type CI struct {
	mu       sync.Mutex
	entries  []entry               // by name
	streams  map[string][]*Payload // oldest first
	verifies map[string][]*Run     // by payload: the runs that the release controller reports
	horizon  time.Time
	trouble  Trouble
	dice     *rand.Rand
	stats    Stats
	// A run's files are made when they are asked for, so that a large CI is cheap to build and to hold.
	rendered *lru.Cache[*Run, []object]
}

// entry is one object, or the folder of a run.
type entry struct {
	object
	run     *Run
	appears time.Time
}

// Trouble makes the services misbehave.
type Trouble struct {
	// Faults is the share of replies that are a 429, a 503, a cut body, an empty
	// page with a token or an empty changelog.
	Faults float64
	// Delay is added to every request.
	Delay time.Duration
	// Down answers every request with this status.
	Down int
	// EmptyChangelogs answers every changelog with the document that means "ask again".
	EmptyChangelogs bool
	// PageSize bounds a listing's pages below the usual 1,000.
	PageSize int
}

// Stats count what has been asked for.
type Stats struct {
	Requests  int
	Downloads int // requests for an object, found or not
}

// New returns a CI with nothing in it.
func New() *CI {
	rendered, _ := lru.New[*Run, []object](256) // only a size below one fails
	return &CI{
		streams: map[string][]*Payload{}, verifies: map[string][]*Run{},
		dice: rand.New(rand.NewPCG(1, 1)), rendered: rendered,
	}
}

// Serve serves the CI on loopback until the test ends, and returns the URL of both services.
func (c *CI) Serve(t interface{ Cleanup(func()) }) string {
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	return server.URL
}

// Payload is a payload that the release controller lists.
type Payload struct {
	Tag string
	// Phase follows from the blocking runs if it is empty.
	Phase ci.PayloadPhase
	// Changes are those since the payload before it.
	Changes []ci.Change
	// Results are reported besides those of its runs, for jobs that the bucket does not hold.
	Results []ci.JobResult

	tag ci.Tag
}

// Tag names the payload of a stream that was built at a time.
func Tag(stream string, builtAt time.Time) string {
	return stream + builtAt.UTC().Format("-2006-01-02-150405")
}

// PullRequest is a merged pull request of a repository of openshift, whose image has the repository's name.
func PullRequest(repo string, number int, subject string, bugs ...string) ci.Change {
	return ci.Change{
		Kind: ci.PullRequest, URL: fmt.Sprintf("https://github.com/openshift/%s/pull/%d", repo, number),
		Repo: "openshift/" + repo, Number: number, Subject: subject, Images: []string{repo}, Bugs: bugs,
	}
}

// AddPayload adds a payload, or replaces the one with its tag. It panics on a tag that is in no stream.
func (c *CI) AddPayload(p Payload) {
	var ok bool
	if p.tag, ok = ci.ParseTag(p.Tag); !ok {
		panic(fmt.Sprintf("citest: %q is not a payload's tag", p.Tag))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.streams[p.tag.Stream] = upsert(c.streams[p.tag.Stream], &p, func(a, b *Payload) int { return strings.Compare(a.tag.Order, b.tag.Order) })
}

// Prune makes the release controller forget a payload. Its runs stay.
func (c *CI) Prune(tag string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, payloads := range c.streams {
		c.streams[name] = slices.DeleteFunc(payloads, func(p *Payload) bool { return p.Tag == tag })
	}
}

// AddRun adds a run and returns where it lies. A run with the BuildID of an
// earlier one replaces it, which is how a running one ends.
func (c *CI) AddRun(r Run) ci.Location {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.fillDefaults()
	if r.BuildID == "" {
		for {
			r.BuildID = prow.BuildIDAt(r.Start)
			if _, taken := c.search(r.path() + "/"); !taken {
				break
			}
			r.Start = r.Start.Add(time.Second)
		}
	}
	c.put(entry{object: object{name: r.path() + "/"}, run: &r, appears: r.end()})
	if r.Pull.Number != 0 {
		link := "gs://" + Bucket + "/" + r.path()
		c.put(entry{object: object{name: "pr-logs/directory/" + r.key().String() + ".txt", body: []byte(link), link: link}, appears: r.end()})
	}
	if r.Gate != "" {
		c.verifies[r.Payload] = upsert(c.verifies[r.Payload], &r, func(a, b *Run) int {
			return cmp.Or(prow.CompareBuildIDs(a.BuildID, b.BuildID), strings.Compare(a.Job, b.Job))
		})
	}
	return ci.Location{RunKey: r.key(), Bucket: Bucket, Path: r.path()}
}

// Put stores one object outside any run that AddRun made; Run.Files does so inside one.
func (c *CI) Put(name, content string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(entry{object: store(name, content)})
}

// HideAfter shows the CI as it stood at a time: without the payloads built and
// the runs ended later. The zero time shows everything again.
func (c *CI) HideAfter(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.horizon = t
}

// SetTrouble replaces the ways in which the services misbehave.
func (c *CI) SetTrouble(t Trouble) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trouble = t
}

// TakeStats returns the counts since the last call.
func (c *CI) TakeStats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.stats
	c.stats = Stats{}
	return stats
}

func (c *CI) hidden(at time.Time) bool { return !c.horizon.IsZero() && at.After(c.horizon) }

func (c *CI) put(e entry) {
	c.entries = upsert(c.entries, e, func(a, b entry) int { return strings.Compare(a.name, b.name) })
}

func (c *CI) search(name string) (int, bool) {
	return slices.BinarySearchFunc(c.entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
}

func upsert[T any](sorted []T, item T, compare func(a, b T) int) []T {
	i, found := slices.BinarySearchFunc(sorted, item, compare)
	if found {
		sorted[i] = item
		return sorted
	}
	return slices.Insert(sorted, i, item)
}
