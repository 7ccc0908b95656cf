package view

import "time"

// Jump is a rise in a job's rate of failure, whatever the causes.
type Jump struct {
	Job     string      `json:"job"`
	BeganAt time.Time   `json:"began_at" doc:"Start of its first failed run"`
	EndedAt *time.Time  `json:"ended_at" doc:"Start of its last failed run; null while it is open"`
	Before  Rate        `json:"before" doc:"Failed runs since the job last recovered"`
	During  Rate        `json:"during"`
	Ranges  []Range     `json:"ranges"`
	Mixed   bool        `json:"mixed" doc:"No listed regression leads most of its failed runs"`
	Causes  []JumpCause `json:"causes" doc:"Its three commonest leading causes"`
}

// JumpCause is a leading cause of a jump's runs.
type JumpCause struct {
	RelatedSignature
	Runs int `json:"runs"`
}
