package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Bug is as much of a bug as other pages show beside a signature.
type Bug struct {
	Key        string     `json:"key"`
	URL        string     `json:"url"`
	Tracker    ci.Tracker `json:"tracker"`
	Title      *string    `json:"title"`
	Status     *string    `json:"status" doc:"Null when the tracker gave no details"`
	Resolution *string    `json:"resolution"`
	Component  *string    `json:"component"`
	Closed     *bool      `json:"closed" doc:"Of the end of its chain of duplicates; closed need not mean fixed"`

	Lookup  ci.Lookup  `json:"lookup" enum:"pending,found,restricted,private,missing,unreachable,rate-limited,bad-credentials" doc:"How the last attempt to read it ended"`
	Problem *string    `json:"problem" doc:"Why it has no details, or only old ones"`
	ReadAt  *time.Time `json:"read_at" doc:"When its tracker last answered about it"`

	DuplicateOf *string `json:"duplicate_of" doc:"The key at the end of the chain of duplicates"`
	Chain       []Bug   `json:"chain" doc:"What it duplicates, from the next bug to the end"`
	Cycle       bool    `json:"cycle" doc:"The end of the chain points back into it"`

	LinkedBy *string    `json:"linked_by"`
	LinkedAt *time.Time `json:"linked_at"`
	// Fix is set beside a run or a payload.
	Fix *FixState `json:"fix" doc:"How the fix stands in the payload at hand; null where there is no such payload"`
}

// End returns the bug at the end of the chain of duplicates, where the work is tracked.
func (b Bug) End() Bug {
	if len(b.Chain) == 0 {
		return b
	}
	return b.Chain[len(b.Chain)-1]
}

// FixState is how a fix stands in a stream or in one of its payloads.
type FixState struct {
	Stream string    `json:"stream"`
	State  fix.State `json:"state" enum:"no-fix,not-in-payload,cannot-tell,waiting,fixed,still-failing,came-back"`
	Label  string    `json:"label" doc:"The state in words"`
}
