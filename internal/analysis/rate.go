package analysis

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// rateReads supplies the runs behind rates.
type rateReads interface {
	// RunGroups returns the runs that a query selects, in any order.
	RunGroups(ctx context.Context, q RateQuery) ([]RunGroup, error)
	// SightingsBetween returns the failures of some signatures in the runs that count and that started in a span.
	SightingsBetween(ctx context.Context, signatures []string, first, last time.Time) ([]SightingGroup, error)
	// CommonestCauses returns the signatures that are causes in the runs with the given ids, the one in most runs first.
	CommonestCauses(ctx context.Context, runs []int64) ([]string, error)
	// EachExecuted calls visit once for each test set and each list of tests that share a test.
	// All the calls for one set come together.
	EachExecuted(ctx context.Context, sets []int32, tests [][]int32, visit func(set int32, list int)) error
}

// Grouping is what a rate is broken down by.
type Grouping int

// The groupings.
const (
	ByJob     Grouping = iota
	ByPayload          // the payload upgraded to
	BySource           // the payload upgraded from
	ByStep             // the index in a Trend
)

// RateQuery selects runs that count in their payloads' rates. The runs in its scope
// tell where a signature can show, so every breakdown of one scope follows the same rule.
type RateQuery struct {
	Scope Scope
	By    Grouping
	// Payloads are those to count by payload or by source, each with all the runs
	// of the scope's jobs, whenever they ran.
	Payloads []string
	// OnlyPayloads narrows the scope to the runs of Payloads, which then stay within its times.
	OnlyPayloads bool
	// WithJobs keeps the runs of each job apart under any grouping.
	WithJobs bool
	// WithoutInfrastructure leaves out the runs that died in infrastructure.
	WithoutInfrastructure bool
}

// RunGroup is runs that the exposure rule cannot tell apart, so that each of
// thousands of signatures judges them once.
type RunGroup struct {
	exposure.Run
	Key         string // in the query's grouping; empty if the runs are not among those to count
	Job, Family string // of passing runs, empty unless the query is by job or with jobs
	InScope     bool
	LostTo      string // the signature that they were lost to, if any
	Runs        []int64
	First, Last time.Time // of their starts

	key int // an index into runTable.keys
}

// SightingGroup is the runs in which a signature showed in the same way.
type SightingGroup struct {
	Signature string
	Role      ci.Role
	Phase     ci.Phase
	Test      int32 // zero if no test reported it
	Runs      []int64
}

// Results counts the runs that could have shown a test, a signature or a job. A run
// is in at most one of Flaked and Failed, and otherwise passed.
type Results struct {
	Runs   int
	Flaked int
	Failed int
	Lost   int // runs lost to the signature, or to a failure that the test reported
}

// Plus returns the sum of two counts.
func (r Results) Plus(o Results) Results {
	return Results{r.Runs + o.Runs, r.Flaked + o.Flaked, r.Failed + o.Failed, r.Lost + o.Lost}
}

// Rate is how often a signature showed in the runs that could have shown it.
type Rate struct {
	Phase ci.Phase            // that a run must reach to show it; empty if no run did
	Parts map[string]ci.Count // by the query's grouping, without those that have no runs
}

// Total sums the parts.
func (r Rate) Total() (total ci.Count) {
	for _, part := range r.Parts {
		total = total.Plus(part)
	}
	return total
}

// Rate returns the rate of some signatures taken as one: a run counts once, however many of them it shows.
func (a *Analyst) Rate(ctx context.Context, q RateQuery, signatures ...string) (Rate, error) {
	t, err := a.readRuns(ctx, q)
	if err != nil {
		return Rate{}, err
	}
	subject, err := t.signature(ctx, signatures...)
	return subject.rate(), err
}
