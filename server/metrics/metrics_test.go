package metrics_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/server/metrics"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

func get(handler http.Handler, path string) string {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Body.String()
}

func TestAScrapeHasWhatTheExampleAlertsUse(t *testing.T) {
	t.Parallel()
	db := storetest.New(t)
	unexplained := ci.Run{Location: ci.Location{RunKey: ci.RunKey{Job: "upgrade", BuildID: "1"}}, Outcome: ci.Failed, StartedAt: time.Now()}
	err := errors.Join(db.SaveRun(t.Context(), store.RunRecord{Run: unexplained}), db.RecordSource(t.Context(), store.BucketSource, "gs://b", ci.ErrNoAccess))
	if err != nil {
		t.Fatal(err)
	}
	m := metrics.New(metrics.Options{Store: db})
	m.ObserveFetch(fetch.Event{Host: "gcs", Failed: true})
	router := chi.NewRouter()
	router.Use(m.Middleware)
	router.Get("/runs/{id}", func(http.ResponseWriter, *http.Request) {})
	get(router, "/runs/1")
	get(router, "/made-up")

	alerts, err := os.ReadFile("../../deploy/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	scrape := get(m, "/metrics")
	for _, want := range append(regexp.MustCompile(`flaketrail_\w+`).FindAllString(string(alerts), -1),
		"flaketrail_unexplained_runs 1",
		`flaketrail_source_up{kind="bucket",source="gs://b"} 0`,
		`flaketrail_upstream_errors_total{host="gcs"} 1`,
		`flaketrail_http_request_duration_seconds_count{code="200",route="/runs/{id}"} 1`,
		`flaketrail_http_request_duration_seconds_count{code="404",route="none"} 1`,
	) {
		if !strings.Contains(scrape, "\n"+want) {
			t.Errorf("the scrape lacks %s", want)
		}
	}

	db.Close()
	if scrape := get(m, "/metrics"); !strings.Contains(scrape, "\nflaketrail_database_up 0") || strings.Contains(scrape, "flaketrail_backlog_runs") {
		t.Errorf("without a database, the scrape must say so and make up no zeros:\n%s", scrape)
	}
}

func TestAlertsCallDataStaleWhenThePagesDo(t *testing.T) {
	t.Parallel()
	alerts, err := os.ReadFile("../../deploy/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for gauge, after := range map[string]time.Duration{"source_last_success": ci.StaleAfter, "newest_run": ci.QuietAfter} {
		if want := fmt.Sprintf("flaketrail_%s_timestamp_seconds) > %.0f * 3600", gauge, after.Hours()); !strings.Contains(string(alerts), want) {
			t.Errorf("the alerts lack %q", want)
		}
	}
}
