package exposure

import "github.com/flaketrail/flaketrail/internal/ci"

// Loss describes the runs that a fault can cost. Each is lost to its leading cause
// alone, so that the runs lost to all signatures add up.
type Loss struct {
	Outcome    ci.Outcome
	Kinds      []ci.RunKind
	Aggregator bool
}

// Lost is the definition of a lost run, from which the store writes its SQL. A run of
// unmerged code may have failed by its own change, and an aggregator repeats other runs.
func Lost() Loss {
	return Loss{Outcome: ci.Failed, Kinds: []ci.RunKind{ci.Periodic, ci.Postsubmit}, Aggregator: false}
}
