package view

// ComparisonQuery asks how two payloads' runs differ.
type ComparisonQuery struct {
	Filter
	Good           string `query:"good" required:"true" doc:"The older payload"`
	Bad            string `query:"bad" required:"true" doc:"The newer payload"`
	Infrastructure string `query:"infrastructure" enum:"in,out" default:"in" doc:"With out, runs that died in infrastructure are not counted at all"`
}

// Comparison sets the runs of two payloads side by side, over the jobs that both ran.
type Comparison struct {
	Good       ComparedPayload `json:"good"`
	Bad        ComparedPayload `json:"bad"`
	Causes     []ComparedRow   `json:"causes" doc:"The commonest, the one that rose most first"`
	MoreCauses int             `json:"more_causes" doc:"How many rarer causes are left out"`
	Jobs       []ComparedRow   `json:"jobs" doc:"The one that rose most first"`
}

// ComparedPayload is one side of a comparison.
type ComparedPayload struct {
	Tag string `json:"tag"`
	Rate
}

// ComparedRow is a cause or a job on both payloads.
type ComparedRow struct {
	ID    string `json:"id" doc:"A signature's id or a job's name"`
	Title string `json:"title"`
	Good  Rate   `json:"good"`
	Bad   Rate   `json:"bad"`
}

// Rise is by how much the rate grew. A side without runs counts as no failures.
func (r ComparedRow) Rise() float64 { return Value(r.Bad.Rate) - Value(r.Good.Rate) }
