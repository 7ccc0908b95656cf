package searches

import (
	"cmp"
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// SearchCI answers a search with search.ci's matches, bugs first, and names the
// limit that it hit, if any.
func (r Views) SearchCI(ctx context.Context, q view.SearchQuery) (matches []view.SearchCIMatch, partial search.Limit, err error) {
	s, err := r.runSearch(ctx, q)
	if err != nil {
		return nil, "", err
	}
	for _, m := range s.Bugs {
		file := view.SearchCIMatch{
			Name: m.Bug.Key + ": " + m.Bug.Title, LastModified: m.Bug.ReadAt, Filename: string(m.Kind),
			URL: cmp.Or(m.Bug.URL, web.BugURL(m.Bug.Key)),
		}
		matches = append(matches, searchCIFile(file, []search.Match{m.Match}, s.query.MaxMatches)...)
	}
	for _, run := range s.Runs {
		for _, pattern := range s.query.Patterns {
			// For search.ci, all of a run's text of one kind is one file.
			for _, kind := range []search.Kind{search.JUnit, search.BuildLog, search.Journal} {
				var parts []search.Match
				for _, text := range run.Texts {
					if text.Pattern == pattern && text.Kind == kind {
						parts = append(parts, text.Match)
					}
				}
				file := view.SearchCIMatch{
					Name: run.Job, LastModified: run.LastActive, Filename: string(kind),
					URL: cmp.Or(prow.RunURL(run.Location), web.RunURL(run.Job, run.BuildID)),
				}
				matches = append(matches, searchCIFile(file, parts, s.query.MaxMatches)...)
			}
		}
	}
	return matches, s.Partial, nil
}

// searchCIFile returns a copy of file for each block, up to limit matching lines
// in all. The last one counts the matching lines that were left out.
func searchCIFile(file view.SearchCIMatch, parts []search.Match, limit int) []view.SearchCIMatch {
	if len(parts) == 0 {
		return nil
	}
	file.Pattern, file.Context, file.LastModified = parts[0].Pattern.String(), []string{}, file.LastModified.UTC().Truncate(time.Second)
	var matches []view.SearchCIMatch
	found, shown := 0, 0
	for _, part := range parts {
		found += part.Count
		for _, block := range part.Blocks {
			if shown == limit {
				break
			}
			match := file
			for _, line := range block {
				if line.Matches && shown == limit {
					break
				}
				if match.Context = append(match.Context, line.Text); line.Matches {
					shown++
				}
			}
			matches = append(matches, match)
		}
	}
	if len(matches) == 0 {
		matches = append(matches, file)
	}
	matches[len(matches)-1].MoreLines = found - shown
	return matches
}
