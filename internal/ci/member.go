package ci

// Member is one of the runs that an aggregator judged.
type Member struct {
	Job     string `json:"job"`
	BuildID string `json:"build_id"`
	// Failed and Passed are of those tests for which the aggregator failed the payload.
	Failed []string `json:"failed,omitempty"`
	Passed []string `json:"passed,omitempty"`
}

// Key identifies the member's run.
func (m Member) Key() RunKey { return RunKey{Job: m.Job, BuildID: m.BuildID} }
