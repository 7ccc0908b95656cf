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
	maxHits          = 5 // from each tracker
	maxSearchWords   = 6
	broadSearchWords = 3
	searchLifetime   = 10 * time.Minute
)

// Query describes a fault to search for.
type Query struct {
	Text string // such as a signature's title
}

var (
	placeholder = regexp.MustCompile(`<[^<>\s]*>`)
	// Only letters and digits get through, so that log text can never be an operator of a query language.
	wholeWord = regexp.MustCompile(`[a-z0-9]+`)
	// Trackers match whole words, so x509 and s3 stay as they are. A number tells nothing.
	searchWord = regexp.MustCompile(`^(?:[a-z][a-z0-9]{2,39}|[a-z]\d)$`)
	stopWords  = strings.Fields("and are but error failed for from has have not that the this was were while with")
)

// wordings returns what to search for: the first few words that tell one fault
// from another, and then, since people word a bug their own way, only the longest.
func (q Query) wordings() []string {
	var words []string
	for _, word := range wholeWord.FindAllString(strings.ToLower(placeholder.ReplaceAllString(q.Text, " ")), -1) {
		telling := searchWord.MatchString(word) && !slices.Contains(stopWords, word)
		if len(words) < maxSearchWords && telling && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return nil
	}
	wordings := []string{strings.Join(words, " ")}
	if len(words) > broadSearchWords {
		slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
		wordings = append(wordings, strings.Join(words[:broadSearchWords], " "))
	}
	return wordings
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
	return inParallel(func(tracker ci.Tracker) []Hits {
		hits := Hits{Tracker: tracker}
		for _, words := range q.wordings() {
			var err error
			if hits.Bugs, err = t.search(ctx, searchKey{tracker, words}); err != nil {
				hits.Problem = faultOf(tracker, err).problem
			}
			if err != nil || len(hits.Bugs) > 0 {
				break
			}
		}
		return []Hits{hits}
	})
}

func (t *Trackers) search(ctx context.Context, key searchKey) ([]ci.Bug, error) {
	if bugs, ok := t.searches.Get(key); ok {
		return bugs, nil
	}
	found, err := t.clients[key.tracker].search(ctx, key.words)
	if err != nil {
		return nil, err
	}
	var bugs []ci.Bug
	for _, b := range found {
		if b.Lookup == ci.LookupFound {
			bugs = append(bugs, t.finish(key.tracker, b))
		}
	}
	t.searches.Add(key, bugs)
	return bugs, nil
}
