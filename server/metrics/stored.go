package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flaketrail/flaketrail/store"
)

const (
	scrapeTimeout = 5 * time.Second
	recentRuns    = 24 * time.Hour
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("flaketrail_"+name, help, labels, nil)
}

var (
	databaseUp      = gauge("database_up", "Whether the database answered this scrape.")
	sourceUp        = gauge("source_up", "Whether the last sync with a source succeeded.", "kind", "source")
	sourceSynced    = gauge("source_last_success_timestamp_seconds", "When a source was last synced; 0 if never.", "kind", "source")
	newestRun       = gauge("newest_run_timestamp_seconds", "When the newest stored run started.")
	backlogRuns     = gauge("backlog_runs", "Runs that were discovered and are not stored.", "state")
	failedRuns      = gauge("failed_runs", "Failed runs that started in the last 24 hours.")
	unexplainedRuns = gauge("unexplained_runs", "Failed runs of the last 24 hours that have no cause.")
	openRegressions = gauge("open_regressions", "Regressions that are not fixed.")
)

// stored reads its gauges from the database at each scrape, so every process reports the same.
type stored struct{ store *store.Store }

func (stored) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{databaseUp, sourceUp, sourceSynced, newestRun, backlogRuns, failedRuns, unexplainedRuns, openRegressions} {
		out <- desc
	}
}

func (s stored) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	sources, sourcesErr := s.store.Sources(ctx)
	backlog, backlogErr := s.store.Backlog(ctx)
	health, healthErr := s.store.Health(ctx, time.Now().Add(-recentRuns))
	if sourcesErr != nil || backlogErr != nil || healthErr != nil {
		set(databaseUp, 0)
		return
	}
	set(databaseUp, 1)
	for _, source := range sources {
		var up, synced int64
		if source.Error == "" {
			up = 1
		}
		if source.SucceededAt != nil {
			synced = source.SucceededAt.Unix()
		}
		set(sourceUp, up, string(source.Kind), source.Name)
		set(sourceSynced, synced, string(source.Kind), source.Name)
	}
	if health.NewestRun != nil {
		set(newestRun, health.NewestRun.Unix())
	}
	set(backlogRuns, int64(backlog.Queued), "queued")
	set(backlogRuns, int64(backlog.SetAside), "set-aside")
	set(failedRuns, int64(health.FailedRuns))
	set(unexplainedRuns, int64(health.UnexplainedRuns))
	set(openRegressions, int64(health.OpenRegressions))
}
