// Package trackertest fakes Jira, Bugzilla and GitHub at the HTTP level, with
// their paging, rate limits and ways of refusing. It serves the tests and the demo.
package trackertest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
)

// The tokens that the fake accepts.
const (
	Token = "fake-tracker-token-7f3a"
	// PersonalToken works in Jira only together with its owner's address.
	PersonalToken = "fake-personal-token-5d18"
	// ScopedToken may read Jira's bugs, but only under ScopedPath. ScopelessToken may read nothing there.
	ScopedToken    = "fake-scoped-token-91c2"
	ScopelessToken = "fake-scopeless-token-40be"
	ScopedPath     = "/ex/jira/fake-cloud-id"
)

const pageSize = 20

// Bug is a made-up bug. Its key decides which tracker holds it.
type Bug struct {
	Key        string
	Title      string
	Status     string // in the tracker's own words
	Resolution string
	Component  string
	Closed     bool

	DuplicateOf string
	InwardLink  bool      // in Jira, the duplicate was linked the wrong way round
	NoComment   bool      // in GitHub, only the reason for closing marks the duplicate
	IsPull      bool      // in GitHub
	MergedAt    time.Time // in GitHub, of a pull request
	Deleted     bool      // in GitHub
	Blocks      []string  // in Jira
	MovedTo     string    // in Jira and GitHub, the bug that answers for this key

	Restricted bool // Token may read it
	Private    bool // nobody may
}

// Limit is a rate limit that refuses the next requests.
type Limit struct {
	Requests   int
	RetryAfter time.Duration
	Quota      bool // GitHub's 403 with X-RateLimit headers, instead of a 429
	Dated      bool // Jira's 429 that names only the time of the reset
	Pause      bool // a 503 instead of a 429
}

// Fake is the three trackers on one address. It is safe for concurrent use.
type Fake struct {
	mux *http.ServeMux

	mu       sync.Mutex
	bugs     map[string]Bug
	steps    map[string][]ci.StepChange
	diffs    map[string]string
	open     []ci.Change
	limit    Limit
	requests int
}

// New returns a fake that holds the bugs.
func New(bugs ...Bug) *Fake {
	f := &Fake{mux: http.NewServeMux(), bugs: map[string]Bug{}}
	f.Set(bugs...)
	f.routeJira()
	f.routeBugzilla()
	f.routeGitHub()
	for _, page := range []string{"GET /browse/", "GET /show_bug.cgi", "GET /secure/"} {
		f.mux.HandleFunc(page, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			fmt.Fprintf(w, "This tracker is simulated, and has no pages.\n\n%s\n\n%s\n", r.FormValue("summary"), r.FormValue("description"))
		})
	}
	return f
}

// Holding returns a fake that holds public bugs with these details.
func Holding(bugs []ci.Bug) *Fake {
	f := New()
	for _, b := range bugs {
		f.Set(Bug{
			Key: b.Key, Title: b.Title, Status: b.Status, Resolution: b.Resolution, Component: b.Component,
			Closed: b.Closed, DuplicateOf: b.DuplicateOf, Blocks: b.Backports, IsPull: b.IsPull, MergedAt: b.MergedAt,
			Restricted: b.Lookup == ci.LookupRestricted, Private: b.Lookup == ci.LookupPrivate,
		})
	}
	return f
}

// Set adds bugs, or replaces those with the same keys.
func (f *Fake) Set(bugs ...Bug) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, b := range bugs {
		f.bugs[b.Key] = b
	}
}

// SetLimit starts a rate limit.
func (f *Fake) SetLimit(l Limit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.limit = l
}

// Requests returns how many requests the fake has had.
func (f *Fake) Requests() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests
}

func (f *Fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests++
	if f.limit.Requests == 0 {
		f.mux.ServeHTTP(w, r)
		return
	}
	f.limit.Requests--
	if f.limit.Quota {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(f.limit.RetryAfter).Unix(), 10))
		reply(w, http.StatusForbidden, object{"message": "API rate limit exceeded"})
		return
	}
	status := http.StatusTooManyRequests
	if f.limit.Pause {
		status = http.StatusServiceUnavailable
	}
	if f.limit.Dated {
		w.Header().Set("X-RateLimit-Reset", time.Now().Add(f.limit.RetryAfter).UTC().Format("2006-01-02T15:04Z"))
	} else {
		w.Header().Set("Retry-After", strconv.Itoa(int(f.limit.RetryAfter.Seconds())))
	}
	reply(w, status, object{"message": http.StatusText(status)})
}

// An object is JSON as a tracker writes it. The fake shares no types with the
// client, so that a wrong field name in one is not repeated in the other.
type object map[string]any

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func signedIn(r *http.Request) bool {
	return tokenOf(r) == Token || tokenOf(r) == PersonalToken || tokenOf(r) == ScopedToken && strings.HasPrefix(r.URL.Path, ScopedPath)
}

func badCredentials(r *http.Request) bool {
	return r.Header.Get("Authorization") != "" && !signedIn(r)
}

// visible returns the bug that answers for key, if the request may read it.
func (f *Fake) visible(r *http.Request, key string) (Bug, bool) {
	b, ok := f.bugs[key]
	if b.MovedTo != "" {
		b, ok = f.bugs[b.MovedTo]
	}
	return b, ok && !b.Private && (!b.Restricted || signedIn(r))
}

// matching returns the visible bugs of a tracker whose titles hold all the words, each whole.
func (f *Fake) matching(r *http.Request, tracker ci.Tracker, words []string) []Bug {
	var bugs []Bug
	for _, key := range slices.Sorted(maps.Keys(f.bugs)) {
		ref, _ := bugref.FromKey(key)
		b, ok := f.visible(r, key)
		title := strings.FieldsFunc(strings.ToLower(b.Title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		lacks := func(word string) bool { return !slices.Contains(title, word) }
		if ok && b.Key == key && ref.Tracker == tracker && !slices.ContainsFunc(words, lacks) {
			bugs = append(bugs, b)
		}
	}
	return bugs
}

// page cuts a page that may be shorter than was asked for, and returns where the next one starts.
func (f *Fake) page(bugs []Bug, offset, limit string) (page []Bug, next int) {
	from, _ := strconv.Atoi(offset)
	size, err := strconv.Atoi(limit)
	if err != nil || size < 1 || size > pageSize {
		size = pageSize
	}
	from = min(max(from, 0), len(bugs))
	next = min(from+size, len(bugs))
	return bugs[from:next], next
}
