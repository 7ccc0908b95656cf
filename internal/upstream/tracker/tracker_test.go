package tracker_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker/trackertest"
)

type bug = trackertest.Bug

func connect(t *testing.T, h http.Handler, token tracker.Token) *tracker.Trackers {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	trackers, err := tracker.New(tracker.Options{
		JiraURL: server.URL, JiraEmail: "bot@example.org", JiraToken: token,
		BugzillaURL: server.URL, BugzillaToken: token, GitHubURL: server.URL + "/", GitHubToken: token,
	})
	if err != nil {
		t.Fatal(err)
	}
	return trackers
}

func lookup(ctx context.Context, trackers *tracker.Trackers, keys ...string) map[string]ci.Bug {
	var refs []ci.BugRef
	for _, key := range keys {
		ref, _ := bugref.FromKey(key)
		refs = append(refs, ref)
	}
	bugs := map[string]ci.Bug{}
	for _, b := range trackers.Lookup(ctx, refs) {
		bugs[b.Key] = b
	}
	return bugs
}

// eachTracker runs a test for each tracker, with a function that gives its nth key.
func eachTracker(t *testing.T, test func(t *testing.T, key func(int) string)) {
	t.Parallel()
	for name, format := range map[string]string{"jira": "OCPBUGS-%d", "bugzilla": "BZ-%d", "github": "org/repo#%d"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(n int) string { return fmt.Sprintf(format, n) })
		})
	}
}

func duplicate(key, of string) bug {
	return bug{Key: key, Status: "Closed", Closed: true, Resolution: "Duplicate", DuplicateOf: of}
}

func TestDetails(t *testing.T) {
	eachTracker(t, func(t *testing.T, key func(int) string) {
		fake := trackertest.New(bug{Key: key(1), Title: "pods\x1b[31m do\nnot start", Status: "closed", Resolution: "completed", Closed: true})
		got := lookup(t.Context(), connect(t, fake, ""), key(1))[key(1)]
		want := ci.Bug{BugRef: got.BugRef, URL: got.URL, Lookup: ci.LookupFound, Title: "pods do not start", Status: "closed", Resolution: "completed", Closed: true}
		if diff := cmp.Diff(want, got); diff != "" || !strings.HasSuffix(got.URL, "1") {
			t.Errorf("URL %q; (-want +got):\n%s", got.URL, diff)
		}
	})
}

func TestBatchesAndPages(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"OCPBUGS-%d", "BZ-%d"} {
		fake := trackertest.New()
		var keys []string
		for n := 1; n <= 130; n++ {
			keys = append(keys, fmt.Sprintf(format, n))
			if n != 125 {
				fake.Set(bug{Key: keys[n-1], Title: "a title", Private: n == 7})
			}
		}
		counts := map[bool]int{}
		for _, b := range lookup(t.Context(), connect(t, fake, trackertest.Token), keys...) {
			counts[b.Title != ""]++
		}
		if counts[true] != 128 || counts[false] != 2 || fake.Requests() > 20 {
			t.Errorf("%s: %d bugs with details and %d without, in %d requests", format, counts[true], counts[false], fake.Requests())
		}
	}
}

func TestDuplicatesAreFollowedToTheEnd(t *testing.T) {
	eachTracker(t, func(t *testing.T, key func(int) string) {
		backwards := duplicate(key(2), key(3))
		backwards.InwardLink = true
		fake := trackertest.New(duplicate(key(1), key(2)), backwards, bug{Key: key(3), Title: "the original"},
			duplicate(key(4), key(5)), duplicate(key(5), key(6)), duplicate(key(6), key(5)), duplicate(key(7), key(7)))
		bugs := lookup(t.Context(), connect(t, fake, ""), key(1), key(4), key(7))
		for start, want := range map[int]struct {
			end   int
			cycle bool
		}{1: {3, false}, 4: {6, true}, 7: {7, true}} {
			if got := ci.FollowDuplicates(bugs[key(start)], bugs); got.End().Key != key(want.end) || got.Cycle != want.cycle {
				t.Errorf("%s ends at %s, cycle %t; want %+v", key(start), got.End().Key, got.Cycle, want)
			}
		}
	})
}

func TestJiraLinks(t *testing.T) {
	t.Parallel()
	fake := trackertest.New(
		bug{Key: "A1-1", Title: "it leaks", DuplicateOf: "A1-2", Blocks: []string{"A1-2", "A1-3"}},
		bug{Key: "A1-2", Title: "[release-4.20] it leaks"}, bug{Key: "A1-3", Title: "another matter"})
	got := lookup(t.Context(), connect(t, fake, ""), "A1-1")["A1-1"]
	if got.DuplicateOf != "" || !cmp.Equal(got.Backports, []string{"A1-2"}) {
		t.Errorf("an open bug with a duplicate link and one backport reads %+v", got)
	}
}

func TestMovedBugs(t *testing.T) {
	t.Parallel()
	fake := trackertest.New(bug{Key: "OLD-1", MovedTo: "NEW-9"}, bug{Key: "NEW-9"}, bug{Key: "OLD-2"},
		bug{Key: "org/old#1", MovedTo: "org/new#9"}, bug{Key: "org/new#9"})
	bugs := lookup(t.Context(), connect(t, fake, trackertest.Token), "OLD-1", "OLD-2", "org/old#1")
	if len(bugs) != 3 || bugs["NEW-9"].FormerKey != "OLD-1" || bugs["org/new#9"].FormerKey != "org/old#1" {
		t.Errorf("got %+v", bugs)
	}
}

func TestBugsWithoutDetailsSayWhy(t *testing.T) {
	eachTracker(t, func(t *testing.T, key func(int) string) {
		secret := duplicate(key(1), key(9))
		secret.Title, secret.Restricted = "embargoed", true
		fake := trackertest.New(secret, bug{Key: key(2), Title: "embargoed", Private: true})
		private := ci.LookupMissing
		if strings.HasPrefix(key(1), "BZ") {
			private = ci.LookupPrivate
		}
		for token, want := range map[tracker.Token][]ci.Lookup{
			"":                {private, private, ci.LookupMissing},
			trackertest.Token: {ci.LookupRestricted, private, ci.LookupMissing},
			"expired-token":   {ci.LookupBadCredentials, ci.LookupBadCredentials, ci.LookupBadCredentials},
		} {
			bugs := lookup(t.Context(), connect(t, fake, token), key(1), key(2), key(3))
			for i, lookup := range want {
				got := bugs[key(i+1)]
				bare := ci.Bug{BugRef: got.BugRef, URL: got.URL, Lookup: lookup, Problem: got.Problem}
				if diff := cmp.Diff(bare, got); diff != "" || got.Problem == "" || strings.Contains(got.Problem, "expired-token") {
					t.Errorf("%s with token %q: %q (-want +got):\n%s", key(i+1), string(token), got.Problem, diff)
				}
			}
		}
	})
}

func TestRateLimits(t *testing.T) {
	eachTracker(t, func(t *testing.T, key func(int) string) {
		for _, quota := range []bool{false, true} {
			fake := trackertest.New(bug{Key: key(1)}, bug{Key: key(2)})
			trackers := connect(t, fake, "")
			fake.SetLimit(trackertest.Limit{Requests: 1, Quota: quota})
			if got := lookup(t.Context(), trackers, key(1))[key(1)]; got.Lookup != ci.LookupFound {
				t.Errorf("a short limit was not waited out: %+v", got)
			}

			fake.SetLimit(trackertest.Limit{Requests: 1, RetryAfter: time.Hour, Quota: quota})
			before := fake.Requests()
			lookup(t.Context(), trackers, key(1), key(2))
			got := lookup(t.Context(), trackers, key(2))[key(2)]
			if got.Lookup != ci.LookupRateLimited || time.Until(got.RetryAt) < 50*time.Minute || fake.Requests() != before+1 {
				t.Errorf("under a long limit: %d requests, %+v", fake.Requests()-before, got)
			}
		}
	})
}

func TestBrokenTrackersAreUnreachable(t *testing.T) {
	eachTracker(t, func(t *testing.T, key func(int) string) {
		for want, handle := range map[string]http.HandlerFunc{
			"HTTP 503":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
			"other than": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") },
			"API's JSON": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
			"HTTP 404": func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "<html>Not Found</html>", http.StatusNotFound)
			},
			"with HTTP 404": func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, `{"message": "no route"}`, http.StatusNotFound)
			},
			"HTTP 410": func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, `{"message": "Issues are disabled"}`, http.StatusGone)
			},
			"broke off": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			"in time":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		} {
			patience := time.Minute
			if want == "in time" {
				patience = 50 * time.Millisecond
			}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			got := lookup(ctx, connect(t, handle, ""), key(1))[key(1)]
			cancel()
			if got.Lookup != ci.LookupUnreachable || !strings.Contains(got.Problem, want) {
				t.Errorf("got %+v; want unreachable, %q", got, want)
			}
		}
	})
}

func TestRedirectsNeverLeaveTheHost(t *testing.T) {
	eachTracker(t, func(t *testing.T, key func(int) string) {
		var visits atomic.Int32
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
		defer other.Close()
		got := lookup(t.Context(), connect(t, http.RedirectHandler(other.URL, http.StatusFound), trackertest.Token), key(1))[key(1)]
		if visits.Load() != 0 || !strings.Contains(got.Problem, "another host") {
			t.Errorf("%d requests reached the other host; got %+v", visits.Load(), got)
		}
	})
}

func TestSearch(t *testing.T) {
	eachTracker(t, func(t *testing.T, key func(int) string) {
		fake := trackertest.New(bug{Key: key(1), Title: "Lease renewal times out"}, bug{Key: key(2), Title: "Something else"},
			bug{Key: key(3), Title: "Lease renewal times out in secret", Restricted: true})
		trackers := connect(t, fake, trackertest.Token)
		query := tracker.Query{Text: `lease" OR <ip> renewal: the \ times out again`}
		var got []string
		for _, hits := range trackers.Search(t.Context(), query) {
			for _, b := range hits.Bugs {
				got = append(got, b.Key+hits.Problem)
			}
		}
		before := fake.Requests()
		trackers.Search(t.Context(), query)
		if !cmp.Equal(got, []string{key(1)}) || fake.Requests() != before {
			t.Errorf("found %q, and asked %d more times", got, fake.Requests()-before)
		}
	})
}

func TestFormsAndOwnURLs(t *testing.T) {
	t.Parallel()
	trackers := connect(t, trackertest.New(), "")
	link, err := trackers.JiraForm(t.Context(), tracker.Draft{Title: "a&pid=2", Body: "{noformat}\n" + strings.Repeat("één regel\n", 2000) + "{noformat}"})
	u, _ := url.Parse(link)
	if q := u.Query(); err != nil || len(link) > 7000 || q.Get("summary") != "a&pid=2" || q.Get("pid") != "10001" ||
		q.Get("issuetype") != "16" || !strings.HasSuffix(q.Get("description"), "regel\n{noformat}\n\n(cut to fit a link)") {
		t.Errorf("JiraForm = %.200s, %v", link, err)
	}
	if link, err := connect(t, http.NotFoundHandler(), "").JiraForm(t.Context(), tracker.Draft{}); link != "" || !errors.Is(err, ci.ErrUnavailable) {
		t.Errorf("without the project's id, JiraForm = %q, %v", link, err)
	}
	for _, want := range []ci.BugRef{{Tracker: ci.Jira, Key: "TRT-1"}, {Tracker: ci.Bugzilla, Key: "BZ-2"}, {Tracker: ci.GitHub, Key: "a/b#3"}} {
		if got, err := trackers.Parse(trackers.URL(want)); !cmp.Equal(got, []ci.BugRef{want}) {
			t.Errorf("Parse(%s) = %v, %v", trackers.URL(want), got, err)
		}
	}
}

func TestTokens(t *testing.T) {
	t.Parallel()
	env := func(name string) string { return map[string]string{"TOKEN": " s3cret\n"}[name] }
	for content, valid := range map[string]bool{
		"s3cret": true, "\ufeffs3cret\r\n": true, "\xff\xfes\x003\x00c\x00r\x00e\x00t\x00": true, "s3cret\nmore": false, "\n": false,
	} {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := tracker.ReadToken(env, "UNSET", path)
		if (got == "s3cret") != valid || errors.Is(err, ci.ErrInvalid) == valid || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("a file with %q gives %q, %v", content, string(got), err)
		}
	}
	token, _ := tracker.ReadToken(env, "TOKEN", "")
	_, noFile := tracker.ReadToken(env, "UNSET", "s3cret")
	_, inURL := tracker.New(tracker.Options{JiraURL: "https://me:s3cret@jira.invalid"})
	var out strings.Builder
	options := tracker.Options{JiraToken: token}
	fmt.Fprintf(&out, "%v %+v %#v %v %v", token, options, options, noFile, inURL)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("settings", "token", token, "options", options)
	if token != "s3cret" || noFile == nil || inURL == nil || strings.Contains(out.String(), "s3cret") {
		t.Errorf("token %q, output %s", string(token), &out)
	}
}

func TestPausesAndDatedResetsAreKept(t *testing.T) {
	t.Parallel()
	for _, limit := range []trackertest.Limit{{Pause: true}, {Dated: true}} {
		fake := trackertest.New(bug{Key: "A1-1"})
		limit.Requests, limit.RetryAfter = 1, time.Hour
		fake.SetLimit(limit)
		if got := lookup(t.Context(), connect(t, fake, ""), "A1-1")["A1-1"]; time.Until(got.RetryAt) < 50*time.Minute || fake.Requests() != 1 {
			t.Errorf("under %+v: %d requests, %+v", limit, fake.Requests(), got)
		}
	}
}

func TestJiraTokensAndTheirFaults(t *testing.T) {
	t.Parallel()
	fake := trackertest.New(bug{Key: "A1-1", Title: "found"})
	site, api := httptest.NewServer(fake), httptest.NewServer(fake)
	defer site.Close()
	defer api.Close()
	for want, o := range map[string]tracker.Options{
		"found":                       {JiraToken: trackertest.ScopedToken, JiraAPIURL: api.URL + trackertest.ScopedPath},
		"lacks a scope":               {JiraToken: trackertest.ScopelessToken, JiraAPIURL: api.URL + trackertest.ScopedPath},
		"wrong or has expired":        {JiraToken: "expired", JiraAPIURL: api.URL + trackertest.ScopedPath},
		"needs --jira-api-url":        {JiraToken: trackertest.ScopedToken, JiraEmail: "bot@example.org"},
		"without its owner's address": {JiraToken: trackertest.PersonalToken},
	} {
		o.JiraURL, o.BugzillaURL, o.GitHubURL = site.URL, site.URL, site.URL
		trackers, err := tracker.New(o)
		if err != nil {
			t.Fatal(err)
		}
		if got := lookup(t.Context(), trackers, "A1-1")["A1-1"]; !strings.Contains(got.Title+got.Problem, want) || got.URL != site.URL+"/browse/A1-1" {
			t.Errorf("got %+v; want %q and a page on the site", got, want)
		}
		if form, err := trackers.JiraForm(t.Context(), tracker.Draft{}); want == "found" && !strings.HasPrefix(form, site.URL+"/secure/") {
			t.Errorf("the form is at %q, %v", form, err)
		}
	}
}

func TestGitHubsOwnStates(t *testing.T) {
	t.Parallel()
	byReason, merged := duplicate("org/repo#2", "org/other#9"), time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC)
	byReason.NoComment = true
	fake := trackertest.New(bug{Key: "org/repo#1", DuplicateOf: "org/repo#9"}, byReason,
		bug{Key: "org/repo#3", Closed: true, MergedAt: merged}, bug{Key: "org/repo#4", Deleted: true})
	bugs := lookup(t.Context(), connect(t, fake, trackertest.Token), "org/repo#1", "org/repo#2", "org/repo#3", "org/repo#4")
	got := []string{bugs["org/repo#1"].DuplicateOf, bugs["org/repo#2"].DuplicateOf, bugs["org/repo#3"].Status, string(bugs["org/repo#4"].Lookup)}
	if want := []string{"org/repo#9", "org/other#9", "merged", "missing"}; !cmp.Equal(got, want) || !bugs["org/repo#3"].MergedAt.Equal(merged) {
		t.Errorf("got %q, merged at %s; want %q", got, bugs["org/repo#3"].MergedAt, want)
	}
	if got := lookup(t.Context(), connect(t, fake, ""), "org/repo#2")["org/repo#2"]; got.Lookup != ci.LookupFound || !strings.Contains(got.Problem, "with a token") {
		t.Errorf("without a token: %+v", got)
	}
}

func TestWordsWithDigitsAreSearchedWhole(t *testing.T) {
	t.Parallel()
	fake := trackertest.New(bug{Key: "A1-1", Title: "x509 fails over IPv6"}, bug{Key: "A1-2", Title: "it fails over IPv6"})
	hits := connect(t, fake, "").Search(t.Context(), tracker.Query{Text: "x509: 443 ipv6"})
	if bugs := hits[0].Bugs; len(bugs) != 1 || bugs[0].Key != "A1-1" {
		t.Errorf("found %+v", hits)
	}
}
