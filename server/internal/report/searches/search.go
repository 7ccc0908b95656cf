package searches

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

const (
	// maxSpans is how many matches within one line are marked.
	maxSpans = 10
	// draftTitle is how much of a pasted line names the rule that is made of it.
	draftTitle = 120
	// markingTime bounds the second run of the patterns, which finds where in each line they match.
	markingTime = 3 * time.Second
)

// searched is a search that has been made.
type searched struct {
	search.Result
	query  search.Query
	syntax string // the reading that counted
	scope  store.Scope
	window view.Window
}

func (r Views) runSearch(ctx context.Context, q view.SearchQuery) (s searched, err error) {
	if q.MaxAge != "" {
		if q.Window, err = search.WindowOf(q.MaxAge); err != nil {
			return s, err
		}
	}
	if s.scope, s.window, err = r.Scope(ctx, q.Filter); err != nil {
		return s, err
	}
	terms := search.Terms(q.SearchTerms)
	for _, terms.Syntax = range terms.Syntaxes() {
		if s.query, err = search.Compile(terms); err != nil {
			continue
		}
		s.syntax, s.query.Context = terms.Syntax, q.Context
		s.query.MaxMatches, s.query.MaxBytes = cmp.Or(q.MaxMatches, s.query.MaxMatches), cmp.Or(q.MaxBytes, s.query.MaxBytes)
		s.Result, err = r.Store.Search(ctx, s.scope, s.query)
		if err != nil || len(s.Runs)+len(s.Bugs) > 0 || s.Partial != "" {
			break
		}
	}
	return s, err
}

// Search answers a search.
func (r Views) Search(ctx context.Context, q view.SearchQuery) (view.Search, error) {
	if _, err := q.Offset(); err != nil {
		return view.Search{}, err
	}
	if err := r.ExpandTags(ctx, q.Stream, &q.Payload); err != nil {
		return view.Search{}, err
	}
	s, err := r.runSearch(ctx, q)
	if err != nil {
		return view.Search{}, err
	}
	v := view.Search{Window: s.window, Syntax: s.syntax, Bugs: searchBugs(s.Bugs), Rule: draftRule(q, s)}
	if s.Partial != "" {
		v.Partial, v.SearchedFrom, s.scope.Since = new(string(s.Partial)), &s.From, s.From
	}
	jobs, payloads, err := r.Store.SearchTotals(ctx, s.scope, s.query)
	if err != nil {
		return view.Search{}, err
	}
	var all store.RunTally
	for _, job := range jobs {
		all.Runs, all.Failed, all.Whole = all.Runs+job.Runs, all.Failed+job.Failed, all.Whole+job.Whole
	}
	marking, cancel := context.WithTimeout(ctx, markingTime)
	defer cancel()
	runs := view.Map(s.Runs, func(run search.Run) view.SearchRun { return searchRun(marking, run) })
	v.SearchShare, v.Jobs = searchShare(runs, all), searchJobs(runs, jobs)
	v.Signatures, v.Payloads = searchSignatures(s.Runs, runsBySignature(runs), all), searchPayloads(s.Runs, payloads)
	if q.Payload != "" {
		runs = countedIn(q.Payload, s.Runs, runs)
	}
	if q.Signature != "" {
		runs = runsBySignature(runs)[q.Signature]
	}
	v.List, err = view.Paginate(runs, q.Paging)
	return v, err
}

// countedIn returns the views of those found runs that count in a payload's rates.
func countedIn(payload string, found []search.Run, views []view.SearchRun) (counted []view.SearchRun) {
	for i, run := range found {
		if run.Counts && run.Payload == payload {
			counted = append(counted, views[i])
		}
	}
	return counted
}

func searchRun(ctx context.Context, run search.Run) view.SearchRun {
	return view.SearchRun{
		Job: run.Job, BuildID: run.BuildID, Outcome: run.Outcome, StartedAt: run.StartedAt, Payload: view.OrNil(run.Payload),
		Matches: view.Map(run.Texts, func(text search.Text) view.SearchMatch {
			line := func(l search.Line) view.SearchLine {
				if !l.Matches {
					return view.SearchLine{Text: l.Text, Spans: [][]int{}}
				}
				spans := text.Pattern.Within(ctx).Spans(l.Text, maxSpans)
				if spans == nil {
					spans = [][]int{{0, 0}} // time ran out: the line matches, and nothing in it is marked
				}
				return view.SearchLine{Text: l.Text, Spans: spans}
			}
			return view.SearchMatch{
				Pattern: text.Pattern.String(), Type: string(text.Kind), Count: text.Count,
				Artifact: text.Artifact, URL: view.OrNil(prow.ArtifactURL(run.Location, text.Artifact)),
				Test: view.OrNil(text.Test), Role: view.OrNil(text.Role), Signature: view.OrNil(cmp.Or(text.Signature.ID, run.Cause.ID)),
				Blocks: view.Map(text.Blocks, func(block []search.Line) []view.SearchLine { return view.Map(block, line) }),
			}
		}),
	}
}

func searchShare(matching []view.SearchRun, of store.RunTally) view.SearchShare {
	share := view.SearchShare{Runs: of.Runs, SearchedWhole: of.Whole, Failed: of.Failed, MatchingRuns: len(matching)}
	for _, run := range matching {
		if run.Outcome == ci.Failed || run.Outcome == ci.Errored {
			share.MatchingFailed++
		}
	}
	share.ShareOfRuns = view.NewRate(share.MatchingRuns, share.Runs).Rate
	share.ShareOfFailures = view.NewRate(share.MatchingFailed, share.Failed).Rate
	return share
}

func searchJobs(runs []view.SearchRun, totals []store.RunTally) []view.SearchJob {
	byJob := map[string][]view.SearchRun{}
	for _, run := range runs {
		byJob[run.Job] = append(byJob[run.Job], run)
	}
	jobs := []view.SearchJob{}
	for _, job := range totals {
		if matching := byJob[job.Name]; matching != nil {
			jobs = append(jobs, view.SearchJob{Job: job.Name, SearchShare: searchShare(matching, job), Matches: matching})
		}
	}
	slices.SortStableFunc(jobs, func(a, b view.SearchJob) int { return b.MatchingRuns - a.MatchingRuns })
	return jobs
}

// runsBySignature lists a run under each signature of its matches, with only those matches.
func runsBySignature(runs []view.SearchRun) map[string][]view.SearchRun {
	groups := map[string][]view.SearchRun{}
	for _, run := range runs {
		matches := map[string][]view.SearchMatch{}
		for _, m := range run.Matches {
			matches[view.Value(m.Signature)] = append(matches[view.Value(m.Signature)], m)
		}
		for id, own := range matches {
			run.Matches = own
			groups[id] = append(groups[id], run)
		}
	}
	return groups
}

func searchSignatures(runs []search.Run, groups map[string][]view.SearchRun, all store.RunTally) []view.SearchSignature {
	titles := map[string]string{}
	for _, run := range runs {
		titles[run.Cause.ID] = run.Cause.Title
		for _, text := range run.Texts {
			titles[text.Signature.ID] = text.Signature.Title
		}
	}
	signatures := []view.SearchSignature{}
	for id, matching := range groups {
		signatures = append(signatures, view.SearchSignature{
			ID: view.OrNil(id), Title: view.OrNil(titles[id]), SearchShare: searchShare(matching, all), Matches: matching,
		})
	}
	slices.SortFunc(signatures, func(a, b view.SearchSignature) int {
		return cmp.Or(b.MatchingRuns-a.MatchingRuns, cmp.Compare(view.Value(a.ID), view.Value(b.ID)))
	})
	return signatures
}

func searchPayloads(runs []search.Run, totals []store.RunTally) []view.SearchPayload {
	matching, streams := map[string]int{}, map[string]bool{}
	for _, run := range runs {
		if run.Counts {
			matching[run.Payload]++
			streams[run.Stream] = true
		}
	}
	payloads := []view.SearchPayload{}
	for _, payload := range totals {
		if tag := ci.TagOf(payload.Name); streams[tag.Stream] {
			payloads = append(payloads, view.SearchPayload{
				Stream: tag.Stream, Tag: tag.Name, Runs: payload.Runs, SearchedWhole: payload.Whole, Matching: matching[tag.Name],
			})
		}
	}
	return payloads
}

func searchBugs(matches []search.BugMatch) []view.SearchBug {
	return slices.Compact(view.Map(matches, func(m search.BugMatch) view.SearchBug {
		return view.SearchBug{Key: m.Bug.Key, URL: m.Bug.URL, Title: m.Bug.Title, Status: m.Bug.Status}
	}))
}

// draftRule puts the patterns where the search found them: in the failures'
// text, in their tests' names, or in logs.
func draftRule(q view.SearchQuery, s searched) view.RuleFields {
	var patterns []string
	for _, p := range s.query.Patterns {
		patterns = append(patterns, p.Explicit())
	}
	draft := view.RuleFields{Title: phrase.Clip(s.query.Patterns[0].String(), draftTitle), Text: patterns[0], Job: q.Name, ExcludeJob: q.ExcludeName}
	if len(patterns) > 1 {
		draft.Text = "(?:" + strings.Join(patterns, ")|(?:") + ")"
	}
	var inText, inNames, inLogs int
	for _, run := range s.Runs {
		failures := slices.DeleteFunc(slices.Clone(run.Texts), func(text search.Text) bool { return text.Kind != search.JUnit })
		switch {
		case len(failures) == 0:
			inLogs++
		case slices.ContainsFunc(failures, func(text search.Text) bool { return text.Test == "" || !text.FirstLineOnly }):
			inText++
		default:
			inNames++
		}
	}
	if inNames > inText {
		draft.Text, draft.Test = "", draft.Text
	} else {
		draft.Logs = inLogs > 0
	}
	return draft
}
