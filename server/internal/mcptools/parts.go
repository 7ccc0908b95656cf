package mcptools

import (
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web/view"
)

// An agent pays for every word, so an answer holds this much, counts the rest, and links to its page.
const (
	maxItems  = 5
	maxLines  = 3
	lineWidth = 300
)

// first returns the start of a list, and how many items that leaves out.
func first[T any](items []T) (kept []T, omitted int) {
	n := min(len(items), maxItems)
	return items[:n], len(items) - n
}

func clip(text string) string { return phrase.Clip(text, lineWidth) }

// quote returns the lines of an excerpt that state its failure.
func quote(test *string, excerpt string) []string {
	return view.Map(signature.TellingLines(view.Value(test), excerpt, maxLines), clip)
}

// refuseNUL does for a tool's arguments what the router does for an address.
func refuseNUL(arguments ...string) error {
	if slices.ContainsFunc(arguments, func(text string) bool { return strings.ContainsRune(text, 0) }) {
		return ci.Errorf(ci.ErrInvalid, "an argument holds a NUL")
	}
	return nil
}

// evidence is a quotation with its source.
type evidence struct {
	Lines []string `json:"lines" jsonschema:"Quoted from the artifact, with credentials redacted"`
	view.RunRef
	Artifact string  `json:"artifact"`
	URL      *string `json:"url" jsonschema:"Of the artifact; null for a run read from a folder"`
}

func cite(source view.Evidence, lines []string) evidence {
	return evidence{Lines: lines, RunRef: view.RunRef{Job: source.Job, BuildID: source.BuildID}, Artifact: source.Artifact, URL: source.URL}
}

type bug struct {
	Key         string  `json:"key"`
	URL         string  `json:"url"`
	Status      *string `json:"status" jsonschema:"Of the end of its chain of duplicates; null if the tracker did not say"`
	DuplicateOf *string `json:"duplicate_of,omitempty"`
	Fix         string  `json:"fix,omitempty" jsonschema:"How the fix stands in this payload"`
}

func shortBug(b view.Bug) bug {
	return bug{Key: b.Key, URL: b.URL, Status: b.End().Status, DuplicateOf: b.DuplicateOf, Fix: view.Value(b.Fix).Label}
}
