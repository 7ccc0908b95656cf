package analysis

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Scope selects runs. The zero value selects all of them.
type Scope struct {
	Release string // of the job
	Stream  string
	// Job is a job's name, which stands for its whole family, or else part of a name.
	Job string
	// Families, unless it is nil, keeps the jobs of these families.
	Families []string
	Variant  ci.VariantFilter
	Since    time.Time
	Until    time.Time // exclusive
}
