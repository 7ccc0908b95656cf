package tracker

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	maxHits        = 5 // from each tracker
	maxSearchWords = 6
	searchLifetime = 10 * time.Minute
)

// Query describes a fault to search for.
type Query struct {
	Text string // such as a signature's title
}

var (
	placeholder = regexp.MustCompile(`<[^<>\s]*>`)
	// Only letters get through, so that log text can never be an operator of a query language.
	searchWord = regexp.MustCompile(`[a-z]{3,40}`)
	stopWords  = strings.Fields("and are but error failed for from has have not that the this was were while with")
)

// words returns the first few words that tell one fault from another.
func (q Query) words() string {
	var words []string
	for _, word := range searchWord.FindAllString(strings.ToLower(placeholder.ReplaceAllString(q.Text, " ")), -1) {
		if len(words) < maxSearchWords && !slices.Contains(stopWords, word) && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// Hits are one tracker's answer to a search.
type Hits struct {
	Tracker ci.Tracker
	Bugs    []ci.Bug // public ones only
	Problem string   // why the tracker could not be searched
}

type searchKey struct {
	tracker ci.Tracker
	words   string
}

// Search asks every tracker for bugs that resemble a fault. Answers are kept for
// ten minutes, so that reloading a page spends no quota.
func (t *Trackers) Search(ctx context.Context, q Query) []Hits {
	if q.words() == "" {
		return nil
	}
	return inParallel(func(tracker ci.Tracker) []Hits {
		key := searchKey{tracker, q.words()}
		if bugs, ok := t.searches.Get(key); ok {
			return []Hits{{Tracker: tracker, Bugs: bugs}}
		}
		found, err := t.clients[tracker].search(ctx, q)
		if err != nil {
			return []Hits{{Tracker: tracker, Problem: faultOf(tracker, err).problem}}
		}
		var bugs []ci.Bug
		for _, b := range found {
			if b.Lookup == ci.LookupFound {
				bugs = append(bugs, t.finish(tracker, b))
			}
		}
		t.searches.Add(key, bugs)
		return []Hits{{Tracker: tracker, Bugs: bugs}}
	})
}
