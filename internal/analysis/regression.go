package analysis

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

type regressionReads interface {
	Regressions(ctx context.Context, f RegressionFilter) ([]ci.Regression, error)
}

// RegressionFilter narrows a list of regressions. The zero filter matches all.
type RegressionFilter struct {
	// Signatures keeps the regressions of these signatures.
	Signatures []string
	// WithEffects also keeps those that have one of Signatures among their effects.
	WithEffects bool
	Stream      string
	Verdict     ci.Verdict
	Open        bool // only those that have not ended
	// Since and Until keep those that lasted into the span between them.
	Since, Until time.Time
	// BeganBefore and BeforeID continue a list after the regression that has them.
	BeganBefore time.Time
	BeforeID    int64
	Limit       int // zero for all
}
