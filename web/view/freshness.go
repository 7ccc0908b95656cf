package view

import "time"

// Freshness says how far the stored data can be trusted to be current.
type Freshness struct {
	SyncedAt  *time.Time `json:"synced_at" doc:"When a bucket last answered; null if none ever did"`
	NewestRun *time.Time `json:"newest_run" doc:"Start of the newest stored run; null in an empty database"`
	Queued    int        `json:"queued" doc:"Runs that were found and are not stored yet"`
	Found     int        `json:"found" doc:"Runs that the sync under way has found, the queued ones among them"`
	Failing   []string   `json:"failing" doc:"Buckets and release controllers whose last contact failed"`
}

// Evidence is a quotation from a run's artifact.
type Evidence struct {
	Job      string  `json:"job"`
	BuildID  string  `json:"build_id"`
	Artifact string  `json:"artifact" doc:"Relative to the run"`
	URL      *string `json:"url" doc:"The artifact upstream; null for a run read from a folder"`
	Excerpt  string  `json:"excerpt"`
}
