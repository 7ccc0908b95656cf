package view

import "time"

// Status is the state of the ingester.
type Status struct {
	Freshness   Freshness           `json:"freshness"`
	Sources     []Source            `json:"sources"`
	NextPass    *time.Time          `json:"next_pass" doc:"When the sources are tried next; null if this server makes no passes"`
	Changelogs  []TroubledChangelog `json:"troubled_changelogs" doc:"The newest 200 that could not be read or stored"`
	SetAside    int                 `json:"set_aside" doc:"Runs that kept failing to be read"`
	Troubled    []TroubledRun       `json:"troubled_runs" doc:"The newest 200 whose last reading failed"`
	Window      Window              `json:"window" doc:"Of the next three counts"`
	Runs        int                 `json:"runs"`
	Failed      int                 `json:"failed_runs"`
	Unexplained int                 `json:"unexplained_runs" doc:"Failed runs in which no cause was found"`
}

// StatusQuery asks for the status.
type StatusQuery struct{ Filter }

// Source is the last contact with a bucket, a release controller or a tracker.
type Source struct {
	Name        string     `json:"name"`
	Kind        string     `json:"kind" enum:"bucket,release-controller,tracker"`
	AttemptedAt time.Time  `json:"attempted_at"`
	SucceededAt *time.Time `json:"succeeded_at"`
	Error       *string    `json:"error" doc:"Of the last attempt; null if it succeeded"`
}

// TroubledChangelog is a payload's changelog that could not be read or stored.
type TroubledChangelog struct {
	Payload string    `json:"payload"`
	Error   string    `json:"error"`
	RetryAt time.Time `json:"retry_at" doc:"The first pass from then on asks again"`
}

// TroubledRun is a run that could not be read.
type TroubledRun struct {
	RunRef
	URL      *string   `json:"url" doc:"Its page in Prow"`
	SetAside bool      `json:"set_aside" doc:"Otherwise it is about to be tried again"`
	Error    string    `json:"error"`
	At       time.Time `json:"at"`
}
