// Package analysis is the only place that turns stored runs into claims: rates,
// ranges, verdicts, suspects, advice and the states of fixes. Pages, drafts and
// commands only word what it returns, so they cannot disagree.
//
// The packages beneath it are pure: evidence in, claim out. This one gathers the
// evidence, through reads that it declares and that package store supplies.
package analysis

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
)

// Reads is all that an Analyst asks of the database. Each subject declares its
// part in its own file, and embeds it here.
type Reads interface {
	conclusionReads
	diffReads
	fixReads
	flakeReads
	rateReads
	historyReads
	jumpReads
	payloadReads
	refreshReads
	regressionReads
	stepReads
	suspectReads
	testRiseReads
	trackReads
}

// Analyst makes claims from what is stored. It is safe for concurrent use.
type Analyst struct {
	db       Reads
	overlaps *lru.Cache[string, map[string]suspect.Overlap]
}

// New returns an Analyst that reads from db.
func New(db Reads) *Analyst {
	overlaps, _ := lru.New[string, map[string]suspect.Overlap](keptOverlaps) // it fails only for a size below one
	return &Analyst{db: db, overlaps: overlaps}
}
