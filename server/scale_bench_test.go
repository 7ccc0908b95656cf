package server_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
)

// BenchmarkRatioScale compares a history of a million runs with its newest 100,000.
// Both sides take turns, and the time is the clock's, so that Postgres's counts too.
func BenchmarkRatioScale(b *testing.B) {
	runsAnEra := (benchtest.Size(b) + smallEras - 1) / smallEras
	world := benchtest.NewSteadyCI(runsAnEra)
	upstream := world.Serve(b)
	smallURL, largeURL := twoHistories(b, world, upstream, runsAnEra)
	small, large := openScaled(b, smallURL, upstream), openScaled(b, largeURL, upstream)
	compareRoutes(b, small, large, readingRequests(b, small))
	compareSyncs(b, world, small, large)
}

// timings are the medians of some work on each history.
type timings struct {
	name         string
	small, large time.Duration
}

func (t timings) ratio() float64 { return float64(t.large) / float64(t.small) }

// inTurns times work on both sides, in changing order, for at least so many rounds and so long.
func inTurns(small, large scaledSite, rounds int, least time.Duration, work func(site scaledSite, first bool) time.Duration) timings {
	var times [2][]time.Duration
	for round, began := 0, time.Now(); round < rounds || time.Since(began) < least; round++ {
		for turn := range 2 {
			side := (round + turn) % 2
			times[side] = append(times[side], work([]scaledSite{small, large}[side], turn == 0))
		}
	}
	median := func(times []time.Duration) time.Duration { return slices.Sorted(slices.Values(times))[len(times)/2] }
	return timings{small: median(times[0]), large: median(times[1])}
}

func (s scaledSite) ask(r readingRequest) servertest.Reply {
	if r.body != "" {
		return s.Do(http.MethodPost, r.path, strings.NewReader(r.body), "Content-Type", "application/json")
	}
	return s.Get(r.path)
}

func compareRoutes(b *testing.B, small, large scaledSite, requests []readingRequest) {
	var windowed, unbounded []timings
	for _, request := range requests {
		smallReply, largeReply := small.ask(request).Want(http.StatusOK), large.ask(request).Want(http.StatusOK)
		rounds := 7
		if request.previewsRule() {
			rounds = 1 // it takes seconds
		}
		t := inTurns(small, large, rounds, time.Second/2, func(site scaledSite, _ bool) time.Duration {
			began := time.Now()
			site.ask(request)
			return time.Since(began)
		})
		if t.name = request.name; request.previewsRule() {
			unbounded = append(unbounded, t)
		} else {
			sameAnswer(b, request, smallReply, largeReply)
			windowed = append(windowed, t)
		}
	}
	byRatio := func(a, b timings) int { return cmp.Compare(b.ratio(), a.ratio()) }
	slices.SortFunc(windowed, byRatio)
	slices.SortFunc(unbounded, byRatio)
	if testing.Verbose() {
		for _, t := range slices.Concat(windowed, unbounded) {
			b.Logf("%5.2f %9s %9s  %s", t.ratio(), t.small.Round(10*time.Microsecond), t.large.Round(10*time.Microsecond), t.name)
		}
	}
	windowed[0].report(b, "routes-worst")
	windowed[len(windowed)/2].report(b, "routes-median")
	slices.MaxFunc(windowed, func(a, b timings) int { return cmp.Compare(a.large, b.large) }).report(b, "routes-slowest")
	for _, t := range unbounded {
		t.report(b, "all-history")
	}
}

// report gives figures that were measured already a line of their own.
func (t timings) report(b *testing.B, kind string) {
	b.Run(kind+":"+t.name, func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(t.ratio(), "ratio")
		b.ReportMetric(1000*t.small.Seconds(), "small-ms")
		b.ReportMetric(1000*t.large.Seconds(), "large-ms")
	})
}

// sameAnswer compares JSON, which every page has as its twin.
func sameAnswer(b *testing.B, request readingRequest, small, large servertest.Reply) {
	var smallJSON, largeJSON any
	if json.Unmarshal([]byte(small.Body), &smallJSON) != nil || json.Unmarshal([]byte(large.Body), &largeJSON) != nil {
		return
	}
	// Only what lies before the window may differ, when each side last synced, and the ids that it gave new runs.
	fields := cmpopts.IgnoreMapEntries(func(key string, _ any) bool {
		return slices.Contains([]string{"first_seen", "quiet_streams", "next_cursor", "synced_at", "attempted_at", "succeeded_at"}, key)
	})
	retiredStreams := cmpopts.IgnoreSliceElements(func(item any) bool {
		stream, _ := item.(map[string]any)
		recent, ok := stream["recent_payloads"].([]any)
		return ok && len(recent) == 0
	})
	if diff := gocmp.Diff(smallJSON, largeJSON, fields, retiredStreams); diff != "" {
		b.Errorf("%s answers differently (-small +large):\n%.900s", request.name, diff)
	}
}

func compareSyncs(b *testing.B, world *benchtest.SteadyCI, small, large scaledSite) {
	const newRuns = 100
	t := inTurns(small, large, 5, 0, func(site scaledSite, first bool) time.Duration {
		if first {
			world.Advance(newRuns)
		}
		began := time.Now()
		site.sync(b, newRuns)
		return time.Since(began)
	})
	for _, path := range []string{"/api/v1/runs?limit=500", "/api/v1/regressions?window=14d"} {
		sameAnswer(b, readingRequest{name: path}, small.Get(path).Want(http.StatusOK), large.Get(path).Want(http.StatusOK))
	}
	t.name = "100-runs"
	t.report(b, "sync")
}
