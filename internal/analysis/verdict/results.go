package verdict

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// Result is how the jobs that show a signature did on one payload. Unlike a Window's
// runs, it takes in aggregators, and the release controller's word on runs that are not stored.
type Result struct {
	Payload
	Count
	Unread      int // failures for which nothing says why
	Aggregators int // among the runs that showed it
	Lost        int // those of them that were lost to it; see exposure.Loss
	FirstSeen   time.Time
}

// aggregatedRuns is how many failed runs an aggregator's verdict stands for.
const aggregatedRuns = 3

// Witnesses is how many runs stand behind Shown.
func (r Result) Witnesses() int { return r.Shown + r.Aggregators*(aggregatedRuns-1) }

// shownBy counts the runs and the aggregators that showed the signature apart, since one aggregator is more evidence than one run.
func (r Result) shownBy() string {
	runs, aggregators := phrase.Count(r.Shown-r.Aggregators, "run"), phrase.Count(r.Aggregators, "aggregated job")
	switch r.Aggregators {
	case 0:
		return runs
	case r.Shown:
		return aggregators
	}
	return runs + " and " + aggregators
}

// Results are those of one stream's payloads, oldest first.
type Results []Result

// history returns the results for bisection. Unread failures are taken as the signature's, or left out.
func (rs Results) history(withUnread bool) []bisect.Payload {
	history := make([]bisect.Payload, len(rs))
	for i, r := range rs {
		if withUnread {
			r.Count = r.Plus(Count{Runs: r.Unread, Shown: r.Unread})
		}
		history[i] = bisect.Payload{Runs: r.Runs, Failures: r.Shown, Changes: float64(r.Pulls)}
	}
	return history
}

// Steady reports whether a payload lies in no rise, and the jobs mostly passed before it.
func (rs Results) Steady(at int) bool {
	var before Count
	for _, r := range rs[:at] {
		before = before.Plus(r.Count)
	}
	return before.Rate() <= 0.5 && !rs.Raised(at)
}

// Raised reports whether a payload lies in a rise.
func (rs Results) Raised(at int) bool { return inEpisode(rs.history(false), at) }

func inEpisode(history []bisect.Payload, at int) bool {
	return slices.ContainsFunc(bisect.Find(history), func(e bisect.Episode) bool { return e.LastGood < at && at < e.End() })
}

// historyAt returns the history in which a payload's failure is located. It takes all unread failures as the signature's if
// they make a rise that covers the payload. Scattered ones are anybody's, so otherwise it takes those that no clean result parts from it.
func (rs Results) historyAt(at int) []bisect.Payload {
	all, history := rs.history(true), rs.history(false)
	if slices.Equal(all, history) || inEpisode(all, at) {
		return all
	}
	history[at] = all[at]
	for _, step := range []int{-1, 1} {
		for i := at + step; 0 <= i && i < len(rs) && rs[i].Runs == rs[i].Shown; i += step {
			history[i] = all[i]
		}
	}
	return history
}

// Locate returns the tentative regression that covers a payload: where the signature came in, if it is
// more than chance. All payloads of one episode give the same. Alone says that no other payload showed it.
func (rs Results) Locate(signature ci.Signature, at int) (g ci.Regression, alone bool) {
	history := rs.historyAt(at)
	history[at].Known = bisect.Bad
	episode := bisect.Locate(history, []int{at})

	g = ci.Regression{Signature: signature, Verdict: ci.VerdictRegression, Streams: []string{rs[at].Stream}}
	w := &Window{}
	var episodeTotal Result
	first, last, alone := at, at, true
	for i, r := range rs {
		w.Payloads = append(w.Payloads, r.Payload)
		switch inside := i == at || episode.LastGood < i && i < episode.End(); {
		case r.Shown == 0:
		case !inside:
			alone = false
		default:
			history[i].Known = bisect.Bad
			first, last = min(first, i), max(last, i)
			episodeTotal.Shown, episodeTotal.Aggregators = episodeTotal.Shown+r.Shown, episodeTotal.Aggregators+r.Aggregators
			g.RunsLost += r.Lost
		}
	}
	// The history ends with the last sighting, since so few runs cannot show a fix.
	history = history[:last+1]
	g.Ranges = []ci.Range{w.rangeOf(&span{series{history: history}, bisect.Locate(history, []int{first})})}
	g.BeganAt = rs[first].FirstSeen
	// Half of the failures that one run shows are chance, a quarter of those that two show, and so on.
	g.Chance = math.Pow(0.5, float64(min(max(episodeTotal.Witnesses(), 1), 20)))
	g.Summary = fmt.Sprintf("Possibly a regression, %s: %s showed it, which does not yet establish a rise.", origin(g.Ranges), episodeTotal.shownBy())
	if good := slices.IndexFunc(rs, func(r Result) bool { return r.Tag == g.Ranges[0].LastGood }); good >= 0 && rs[good].Runs+rs[good].Unread == 0 {
		g.Summary += fmt.Sprintf(" The range starts after %s, which has no result of its own and is judged by its neighbours.", rs[good].Tag)
	}
	if unread := rs[:first].takenAfter(g.Ranges[0].LastGood, history); unread > 0 {
		g.Summary += fmt.Sprintf(" The range takes %s of its jobs for the same fault.", phrase.Count(unread, "earlier unexplained failure"))
	}
	return g, alone
}

// takenAfter counts the unread failures, on the payloads after a tag, that a history takes as the signature's.
func (rs Results) takenAfter(tag string, history []bisect.Payload) (n int) {
	for i, r := range rs {
		if ci.TagOrder(r.Tag) > ci.TagOrder(tag) {
			n += history[i].Failures - r.Shown
		}
	}
	return n
}
