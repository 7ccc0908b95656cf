# Example alerts. Add this file to kustomization.yaml on a cluster that has the Prometheus operator.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: flaketrail
spec:
  groups:
    - name: flaketrail
      rules:
        - alert: FlaketrailDatabaseDown
          expr: max(flaketrail_database_up) == 0
          for: 5m
          annotations:
            summary: No flaketrail process reaches its database.
        - alert: FlaketrailSourceStale
          expr: time() - max by (kind, source) (flaketrail_source_last_success_timestamp_seconds) > 3 * 3600
          for: 15m
          annotations:
            summary: "{{ $labels.source }} has not been synced for three hours. /status says why."
        - alert: FlaketrailNoNewRuns
          expr: time() - max(flaketrail_newest_run_timestamp_seconds) > 48 * 3600
          for: 1h
          annotations:
            summary: No run has arrived for two days. The jobs may have been renamed, or the bucket moved.
        - alert: FlaketrailBacklog
          expr: max(flaketrail_backlog_runs{state="queued"}) > 500
          for: 2h
          annotations:
            summary: Runs are discovered faster than they are read. Add a worker.
        - alert: FlaketrailRunsSetAside
          expr: max(flaketrail_backlog_runs{state="set-aside"}) > 0
          for: 6h
          annotations:
            summary: Some runs keep failing to be read. /status lists them.
        - alert: FlaketrailUpstreamErrors
          expr: >-
            sum by (host) (rate(flaketrail_upstream_errors_total[30m]))
            / sum by (host) (rate(flaketrail_upstream_request_duration_seconds_count[30m])) > 0.2
          for: 30m
          annotations:
            summary: "Over a fifth of the requests to {{ $labels.host }} fail."
        - alert: FlaketrailUnexplainedFailures
          expr: max(flaketrail_unexplained_runs) > 10 and max(flaketrail_unexplained_runs) / max(flaketrail_failed_runs) > 0.25
          for: 2h
          annotations:
            summary: Over a quarter of failed runs have no cause. The layout of artifacts may have changed.
        - alert: FlaketrailSlowPages
          expr: histogram_quantile(0.95, sum by (le) (rate(flaketrail_http_request_duration_seconds_bucket[10m]))) > 2
          for: 30m
          annotations:
            summary: One request in twenty takes over two seconds.
