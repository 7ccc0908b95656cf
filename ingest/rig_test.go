package ingest_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/store/storetest"
)

var firstBuild = time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC)

// nightly names the payload that was built n times eight hours after the first.
func nightly(n int) string {
	return citest.Tag("4.22.0-0.nightly", firstBuild.Add(time.Duration(n)*8*time.Hour))
}

// rig is a made-up CI, a database, and the options of an ingester between them.
type rig struct {
	*citest.CI
	t    *testing.T
	opts ingest.Options
}

func newRig(t *testing.T, c *citest.CI) *rig {
	t.Helper()
	url := c.Serve(t)
	return &rig{CI: c, t: t, opts: ingest.Options{
		Store: storetest.New(t), GCSEndpoint: url, ReleaseControllers: []string{url}, Jobs: ".*",
		Fetch: fetch.Options{Backoff: time.Millisecond}, Logger: slog.New(slog.DiscardHandler),
	}}
}

func (r *rig) ingester() *ingest.Ingester {
	r.t.Helper()
	in, err := ingest.New(r.opts)
	if err != nil {
		r.t.Fatal(err)
	}
	return in
}

func (r *rig) sync() ingest.Summary {
	r.t.Helper()
	summary, err := r.ingester().Sync(r.t.Context(), ingest.SyncOptions{})
	if err != nil {
		r.t.Fatal(err)
	}
	return summary
}

// column returns the one column of a query, as text.
func (r *rig) column(query string) []string {
	r.t.Helper()
	rows, _ := r.opts.Store.Pool().Query(r.t.Context(), `SELECT coalesce(v::text, 'null') FROM (`+query+`) AS q (v)`)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		r.t.Fatal(err)
	}
	return values
}

func (r *rig) want(query string, want ...string) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.column(query), cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

// await waits until a query yields true. The test's own timeout bounds it.
func (r *rig) await(query string) {
	r.t.Helper()
	for r.column(query)[0] != "true" {
		time.Sleep(20 * time.Millisecond)
	}
}
