package storetest

import (
	"context"
	_ "embed"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed history.sql
var historySQL string

// Copy returns the URL of a copy of a test's database, to which nobody may be connected.
func Copy(t testing.TB, address string) string {
	t.Helper()
	return newDatabase(t, func(context.Context, *url.URL) (string, error) {
		source, err := url.Parse(address)
		if err != nil {
			return "", err
		}
		return strings.TrimPrefix(source.Path, "/"), nil
	})
}

// History is a database whose runs can be repeated into the past, which fills it
// hundreds of times faster than storing each run. What it holds when it is first
// repeated is era 0, and each further era lies one Era earlier.
type History struct {
	URL string
	Era time.Duration
}

// NewHistory returns an empty database that leaves the low ids to earlier eras.
func NewHistory(t testing.TB, era time.Duration) History {
	t.Helper()
	h := History{URL: URL(t), Era: era}
	h.execute(t, historySQL)
	return h
}

// Repeat adds eras until there are so many. They have yet to be analysed.
func (h History) Repeat(t testing.TB, eras int) {
	t.Helper()
	h.execute(t, `CALL history.repeat($1, $2, false)`, h.Era, eras)
}

// RepeatAnalysed is Repeat with copies of era 0's findings and regressions, which spares minutes of analysis.
func (h History) RepeatAnalysed(t testing.TB, eras int) {
	t.Helper()
	h.execute(t, `CALL history.repeat($1, $2, true)`, h.Era, eras)
}

// Settle does at once what autovacuum would do in time.
func (h History) Settle(t testing.TB) {
	t.Helper()
	h.execute(t, `VACUUM ANALYZE`)
}

func (h History) execute(t testing.TB, statement string, args ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), h.URL)
	if err == nil {
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), statement, args...)
	}
	if err != nil {
		t.Fatalf("storetest: make a history: %v", err)
	}
}
