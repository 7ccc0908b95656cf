package server_test

import (
	"log/slog"
	"testing"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// The smaller history is 196 days, which is more than any page or analysis looks back.
const smallEras = 14

// A scaled site serves one history and syncs it.
type scaledSite struct {
	*servertest.Site
	ingester *ingest.Ingester
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func openScaled(tb testing.TB, database, upstream string) scaledSite {
	db := must(store.Open(tb.Context(), store.Options{URL: database}))
	tb.Cleanup(db.Close)
	ingester := must(ingest.New(ingest.Options{
		Store: db, GCSEndpoint: upstream, ReleaseControllers: []string{upstream}, Jobs: ".*", Logger: slog.New(slog.DiscardHandler),
	}))
	return scaledSite{servertest.New(tb, server.Options{Store: db, Queue: ingester}), ingester}
}

func (s scaledSite) sync(tb testing.TB, wantRuns int) {
	tb.Helper()
	summary, err := s.ingester.Sync(tb.Context(), ingest.SyncOptions{})
	if err != nil || !summary.Complete() || summary.NewRuns != wantRuns {
		tb.Fatalf("a sync that should find %d runs: %+v, %v", wantRuns, summary, err)
	}
}

// firstEra stores a fortnight through the real pipeline, and does what people would: links bugs and writes a rule.
func firstEra(tb testing.TB, world *benchtest.SteadyCI, upstream string, runs int) storetest.History {
	history, ctx := storetest.NewHistory(tb, benchtest.Fortnight), tb.Context()
	site := openScaled(tb, history.URL, upstream)
	defer site.Store.Close()
	world.Advance(runs)
	site.sync(tb, runs)

	link := func(signature ci.Signature, key string) {
		bug := ci.Bug{BugRef: ci.BugRef{Tracker: ci.Jira, Key: key}, Lookup: ci.LookupFound, Title: signature.Title, Status: "New"}
		must(site.Store.LinkBug(ctx, store.BugLink{SignatureID: signature.ID, Bug: bug.BugRef, Actor: "benchmark"}))
		must(0, site.Store.SaveBugs(ctx, []ci.Bug{bug}))
	}
	for _, regression := range must(site.Store.Regressions(ctx, store.RegressionFilter{})) {
		if key, ok := world.Bugs()[regression.Signature.Component]; ok {
			link(regression.Signature, key)
		}
	}
	link(commonestFlake(tb, site).Signature, "OCPBUGS-900100")
	must(site.Store.SaveRule(ctx, 0, rule.Rule{Title: "A fault that is yet to come", Text: "no such thing"}, "benchmark"))
	site.sync(tb, 0)
	return history
}

func commonestFlake(tb testing.TB, site scaledSite) (commonest store.SignatureTally) {
	since := must(site.Store.NewestRun(tb.Context(), store.Scope{})).Add(-benchtest.Fortnight)
	for _, tally := range must(site.Store.SignatureTallies(tb.Context(), store.SignatureSelection{Scope: store.Scope{Since: since}, Role: ci.Flake})) {
		if tally.Runs > commonest.Runs {
			commonest = tally
		}
	}
	return commonest
}

// twoHistories returns the databases of a history of some size, all of it
// analysed for real, and of one that goes ten times as far back.
func twoHistories(tb testing.TB, world *benchtest.SteadyCI, upstream string, runsAnEra int) (small, large string) {
	history := firstEra(tb, world, upstream, runsAnEra)
	history.Repeat(tb, smallEras)
	history.Settle(tb)
	site := openScaled(tb, history.URL, upstream)
	site.sync(tb, 0)
	site.Store.Close()
	history.Settle(tb)

	longer := storetest.History{URL: storetest.Copy(tb, history.URL), Era: history.Era}
	longer.RepeatAnalysed(tb, 10*smallEras)
	longer.Settle(tb)
	return history.URL, longer.URL
}
