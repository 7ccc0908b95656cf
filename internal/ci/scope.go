package ci

import "time"

// Scope selects runs. The zero value selects all of them. It converts to and from store.Scope.
type Scope struct {
	Release string // of the job
	Stream  string
	// Job is a job's name, which stands for its whole family, or else part of a name.
	Job     string
	Variant VariantFilter
	Since   time.Time
	Until   time.Time // exclusive
}
