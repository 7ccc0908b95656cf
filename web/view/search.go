package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// SearchTerms say what a search looks for, under search.ci's names.
type SearchTerms struct {
	Patterns    []string `query:"search,explode" doc:"A regex in Go's syntax, matched within a line; repeatable. It ignores case unless it holds a capital"`
	Type        string   `query:"type" doc:"all, the default, or some of bug, issue, junit, build-log and journal, joined by +"`
	Name        string   `query:"name" doc:"Only jobs whose name matches this regex"`
	ExcludeName string   `query:"excludeName" doc:"No jobs whose name matches this regex"`
	Syntax      string   `query:"syntax" enum:"regex,literal,auto" doc:"How search is read: regex, the default; literal, as text; or auto, as the search page does"`
}

// SearchQuery asks for a search.
type SearchQuery struct {
	SearchTerms
	Filter
	Paging
	MaxAge     string `query:"maxAge" doc:"A Go duration back from the newest run; it takes the place of window"`
	Signature  string `query:"signature" doc:"List only the matches that are grouped under this signature"`
	Payload    string `query:"payload" doc:"List only the runs that count in this payload's rates"`
	Context    int    `query:"context" minimum:"-1" maximum:"15" default:"1" doc:"Lines around a match; -1 returns no lines"`
	MaxMatches int    `query:"maxMatches" minimum:"0" maximum:"500" doc:"Matching lines to return of each failure or log; 0 means 5"`
	MaxBytes   int    `query:"maxBytes" minimum:"0" maximum:"104857600" doc:"Stop once the matches are this large; 0 means 20 MiB"`
}

// Search is what a search found.
type Search struct {
	Window       Window     `json:"window"`
	Partial      *string    `json:"partial" doc:"Null if all was searched; otherwise the limit that was hit, time or size"`
	SearchedFrom *time.Time `json:"searched_from" doc:"Of a partial search: matches and shares cover the runs from this time on"`
	Syntax       string     `json:"syntax" enum:"regex,literal" doc:"How the patterns were read"`
	SearchShare
	Jobs       []SearchJob       `json:"jobs" doc:"Those with a match, the most first"`
	Signatures []SearchSignature `json:"signatures" doc:"A failure counts under its signature, and a log under its run's cause"`
	Payloads   []SearchPayload   `json:"payloads" doc:"Of the streams with a match, oldest first in each"`
	Bugs       []SearchBug       `json:"bugs"`
	List[SearchRun]
	// Rule is a draft of the rule that takes what the search found.
	Rule RuleFields `json:"-"`
}

// SearchShare says how much of some runs a search matches.
type SearchShare struct {
	Runs            int      `json:"runs" doc:"All that were searched"`
	SearchedWhole   int      `json:"searched_whole" doc:"Those whose failures and logs were searched uncut; of the others, only excerpts were"`
	Failed          int      `json:"failed" doc:"Those that ended in failure or error"`
	MatchingRuns    int      `json:"matching_runs"`
	MatchingFailed  int      `json:"matching_failed"`
	ShareOfRuns     *float64 `json:"share_of_runs" doc:"matching_runs of runs; null without runs"`
	ShareOfFailures *float64 `json:"share_of_failures" doc:"matching_failed of failed; null without failed runs"`
}

// SearchJob is a job with a match.
type SearchJob struct {
	Job string `json:"job"`
	SearchShare
	Matches []SearchRun `json:"-"`
}

// SearchSignature is a signature with a match. Its shares are of all runs that were searched.
type SearchSignature struct {
	ID    *string `json:"id" doc:"Null for matches in the logs of runs without a cause"`
	Title *string `json:"title"`
	SearchShare
	Matches []SearchRun `json:"-"`
}

// SearchPayload is how many of a payload's counted runs match.
type SearchPayload struct {
	Stream        string `json:"stream"`
	Tag           string `json:"tag"`
	Runs          int    `json:"runs"`
	SearchedWhole int    `json:"searched_whole"`
	Matching      int    `json:"matching_runs"`
}

// SearchBug is a bug whose key, title or component matches.
type SearchBug struct {
	Key    string `json:"key"`
	URL    string `json:"url"`
	Title  string `json:"title"`
	Status string `json:"status"`
}

// SearchRun is a run with its matches.
type SearchRun struct {
	Job       string        `json:"job"`
	BuildID   string        `json:"build_id"`
	Outcome   ci.Outcome    `json:"outcome"`
	StartedAt time.Time     `json:"started_at"`
	Payload   *string       `json:"payload"`
	Matches   []SearchMatch `json:"matches"`
}

// SearchMatch is what one pattern matches in one failure or log.
type SearchMatch struct {
	Pattern   string         `json:"pattern"`
	Type      string         `json:"type" enum:"junit,build-log,journal" doc:"junit is any failure's text, under its test's name"`
	Artifact  string         `json:"artifact"`
	URL       *string        `json:"url" doc:"Of the artifact"`
	Test      *string        `json:"test"`
	Role      *ci.Role       `json:"role"`
	Signature *string        `json:"signature_id" doc:"The one that it is grouped under"`
	Count     int            `json:"count" doc:"Matching lines, returned or not"`
	Blocks    [][]SearchLine `json:"blocks" doc:"Stretches of lines"`
}

// Omitted is the number of matching lines that Blocks leaves out.
func (m SearchMatch) Omitted() int {
	omitted := m.Count
	for _, block := range m.Blocks {
		for _, line := range block {
			if len(line.Spans) > 0 {
				omitted--
			}
		}
	}
	return omitted
}

// SearchLine is a line that matches, or one of its context.
type SearchLine struct {
	Text  string  `json:"text"`
	Spans [][]int `json:"spans" doc:"Start and end, in bytes, of the first matches; empty on a line of context"`
}

// SearchCIMatch is a match as search.ci gives it.
type SearchCIMatch struct {
	Name         string    `json:"name"`
	LastModified time.Time `json:"lastModified"`
	Filename     string    `json:"filename"`
	Context      []string  `json:"context"`
	MoreLines    int       `json:"moreLines"`
	URL          string    `json:"url"`
	Pattern      string    `json:"-"`
}
