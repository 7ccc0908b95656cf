package analysis

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

type diffReads interface {
	// Pulls returns a row for each of the pull requests that GitHub was asked about.
	Pulls(ctx context.Context, urls []string) ([]StoredPull, error)
	Diffs(ctx context.Context, urls []string) (map[string]ci.Diff, error)
	// Printed returns a run's stored logs and, if the signature leads the run, its first effects. It leaves out
	// an aggregator's log, where the lines around a verdict are about other tests.
	Printed(ctx context.Context, run int64, signature string) (logs, effects []string, err error)
	// TroubledPayloads returns each stream's newest payloads that were not accepted and failed a run, the newest first.
	// It leaves out those built before since.
	TroubledPayloads(ctx context.Context, perStream int, since time.Time) ([]string, error)
}

// StoredPull is what is stored of a pull request, without its diff.
type StoredPull struct {
	URL string
	ci.PullFacts
	DiffBytes int    // zero while it is unread
	Problem   string // why it is unread
	Paused    bool   // it is not to be asked for yet
}

const (
	// troubledPayloads is how many of each stream's failed payloads have their diffs read.
	troubledPayloads = 5
	// keptOverlaps is for how many failures an Analyst remembers what the diffs share with them.
	keptOverlaps = 500
)

// A diffReader reads what one request needs of pull requests, each thing once.
type diffReader struct {
	*Analyst
	pulls   map[string]StoredPull
	indexed map[string]*suspect.Diffs // by the key of a set of diffs
}

func (a *Analyst) diffReader() diffReader {
	return diffReader{a, map[string]StoredPull{}, map[string]*suspect.Diffs{}}
}

// pullsIn returns each pull request of some streams once.
func pullsIn(streams []suspect.Stream) (pulls []ci.Change) {
	seen := map[string]bool{}
	for _, stream := range streams {
		for _, payload := range stream.Payloads {
			for _, c := range payload.Changes {
				if c.Kind == ci.PullRequest && !seen[c.URL] {
					seen[c.URL], pulls = true, append(pulls, c)
				}
			}
		}
	}
	return pulls
}

func (r diffReader) load(ctx context.Context, changes []ci.Change) error {
	var urls []string
	for _, c := range changes {
		if _, loaded := r.pulls[c.URL]; !loaded {
			urls, r.pulls[c.URL] = append(urls, c.URL), StoredPull{}
		}
	}
	if len(urls) == 0 {
		return nil
	}
	found, err := r.db.Pulls(ctx, urls)
	for _, pull := range found {
		r.pulls[pull.URL] = pull
	}
	return err
}

// addDiffs gives evidence what is stored of some pull requests. Matching takes longer than
// the rest of a page, so its result is kept for as long as the text and the diffs stay the same.
func (r diffReader) addDiffs(ctx context.Context, e *suspect.Evidence, changes []ci.Change) error {
	if err := r.load(ctx, changes); err != nil {
		return err
	}
	var urls []string
	hash := sha256.New()
	e.Pulls = make(map[string]ci.PullFacts, len(changes))
	for _, c := range changes {
		pull := r.pulls[c.URL]
		if e.Pulls[c.URL] = pull.PullFacts; pull.DiffBytes > 0 {
			urls = append(urls, c.URL)
			fmt.Fprintln(hash, c.URL, pull.DiffBytes)
		}
	}
	if len(urls) == 0 {
		return nil
	}
	set := string(hash.Sum(nil))
	fmt.Fprintln(hash, e.RunID, e.Text())
	key := string(hash.Sum(nil))
	var kept bool
	if e.Overlaps, kept = r.overlaps.Get(key); kept {
		return nil
	}
	if r.indexed[set] == nil {
		diffs, err := r.db.Diffs(ctx, urls)
		if err != nil {
			return err
		}
		clear(r.indexed) // one analysis ranks many ranges, and all their diffs would not fit in memory
		r.indexed[set] = suspect.NewDiffs(changes, diffs)
	}
	logs, effects, err := r.db.Printed(ctx, e.RunID, e.Signature.ID)
	if err != nil {
		return err
	}
	e.Overlaps = r.indexed[set].Match(e.Text(), suspect.Around(e.Excerpt, logs, effects))
	r.overlaps.Add(key, e.Overlaps)
	return nil
}

// UnreadDiffs counts the pull requests in some ranges, and those of them whose diffs are unread.
func (a *Analyst) UnreadDiffs(ctx context.Context, ranges []ci.Range) (count ci.UnreadDiffs, err error) {
	logs, reader := changelogs{}, a.diffReader()
	ranges = slices.Clone(ranges)
	for i, rng := range ranges {
		ranges[i].Onset = rng.Candidates()
	}
	if err := a.readChangelogs(ctx, logs, ranges); err != nil {
		return count, err
	}
	var streams []suspect.Stream
	for _, rng := range ranges {
		streams = append(streams, suspect.Stream{Payloads: logs.onsets(rng, true)})
	}
	if err := reader.load(ctx, pullsIn(streams)); err != nil {
		return count, err
	}
	problems := map[string]int{}
	for _, url := range slices.Sorted(maps.Keys(reader.pulls)) {
		count.Pulls++
		if pull := reader.pulls[url]; pull.DiffBytes == 0 {
			count.Unread++
			if problems[pull.Problem]++; problems[pull.Problem] > problems[count.Why] {
				count.Why = pull.Problem
			}
		}
	}
	return count, nil
}

// Wanted is what the open causes need from GitHub.
type Wanted struct {
	// Diffs are the unread pull requests in their ranges, the most useful first.
	Diffs []ci.Change
	// Steps are the searches for changes to CI, for the causes that no change of a payload explains.
	Steps []ci.StepSearch
	// Leading are the first suspects that stand out, each once.
	Leading []ci.Suspect
}

// WantedPulls looks at the open regressions, and at the open causes of each stream's newest failed payloads.
// It leaves out payloads built before since, or every pass would assess each retired stream again.
func (a *Analyst) WantedPulls(ctx context.Context, since time.Time) (Wanted, error) {
	w := wantList{ranking: a.newRanking(), worth: map[string]ci.Suspect{}, leading: map[string]ci.Suspect{}, steps: new([]ci.StepSearch)}
	tags, err := a.db.TroubledPayloads(ctx, troubledPayloads, since)
	if err != nil {
		return Wanted{}, err
	}
	for age, tag := range tags {
		// Somebody is waiting for the newest payload's answer.
		if err := w.addPayload(ctx, tag, 1/float64(1+age)); err != nil {
			return Wanted{}, err
		}
	}
	open, err := a.db.Regressions(ctx, RegressionFilter{Open: true})
	if err != nil {
		return Wanted{}, err
	}
	for _, g := range open {
		if err := w.add(ctx, g, suspect.Evidence{}, 1/float64(1+len(tags))); err != nil {
			return Wanted{}, err
		}
	}
	wanted := Wanted{Steps: *w.steps}
	for _, s := range likeliestFirst(w.worth) {
		wanted.Diffs = append(wanted.Diffs, s.Change)
	}
	wanted.Leading = likeliestFirst(w.leading)
	return wanted, nil
}

func likeliestFirst(byURL map[string]ci.Suspect) []ci.Suspect {
	return slices.SortedFunc(maps.Values(byURL), func(a, b ci.Suspect) int {
		return cmp.Or(cmp.Compare(b.Probability, a.Probability), cmp.Compare(a.URL, b.URL))
	})
}

// A wantList sums, for each unread pull request, how likely it is for each cause times how much that cause matters.
type wantList struct {
	ranking
	worth, leading map[string]ci.Suspect
	steps          *[]ci.StepSearch
}

func (w wantList) addPayload(ctx context.Context, tag string, weight float64) error {
	e, err := w.db.PayloadRuns(ctx, tag)
	if err == nil {
		err = w.Gather(ctx, &e)
	}
	if err != nil {
		return err
	}
	seen := map[string]suspect.Evidence{}
	answer, err := advice.Give(e, func(g ci.Regression, own suspect.Evidence) ([]ci.Suspect, error) {
		seen[g.Signature.ID] = own
		if g.Signature.ID == "" { // a blocking job without a cause, which the answer does not list as one
			if err := w.add(ctx, g, own, weight); err != nil {
				return nil, err
			}
		}
		e, err := w.evidence(ctx, g, own)
		return suspect.Rank(e), err
	})
	for _, c := range answer.Causes {
		g := cmp.Or(c.StepOnset, c.Regression, c.Tentative)
		if err == nil && g != nil && (c.Open() || c.StepOnset != nil) {
			err = w.add(ctx, *g, seen[c.Signature.ID], weight*max(c.Weight, 0.1))
		}
	}
	return err
}

func (w wantList) add(ctx context.Context, g ci.Regression, seen suspect.Evidence, weight float64) error {
	e, err := w.evidence(ctx, g, seen)
	if err != nil {
		return err
	}
	suspects := suspect.RankAll(e)
	if !slices.ContainsFunc(suspects, func(s ci.Suspect) bool { return s.StandsOut() && s.Clues > 0 }) {
		*w.steps = withSearch(*w.steps, e.Step)
	}
	for _, s := range suspects {
		if pull := w.pulls[s.URL]; s.Kind == ci.PullRequest && s.Repo != "" && pull.DiffBytes == 0 && !pull.Paused {
			s.Probability = s.Probability*weight + w.worth[s.URL].Probability
			w.worth[s.URL] = s
		}
	}
	first, named := ci.FirstSuspect(suspect.Shortlist(suspects))
	if named && first.Kind == ci.PullRequest && !w.pulls[first.URL].Paused && first.Probability > w.leading[first.URL].Probability {
		w.leading[first.URL] = first
	}
	return nil
}
