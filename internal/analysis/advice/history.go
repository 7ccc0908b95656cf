package advice

import (
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// A history is how a fault's jobs did on each payload of the stream.
type history struct {
	stream string
	steps  []step
	self   int // the place of the payload that is advised on
}

type step struct {
	Neighbour
	shown, clean int
	unread       int // failures for which nothing says why
}

func (e Evidence) history(f Fault) history {
	h := history{stream: e.Payload.Stream, self: -1}
	families := map[string]bool{}
	for _, run := range f.Runs {
		families[run.Family] = true
	}
	for i, n := range e.Stream {
		s := step{Neighbour: n}
		for _, run := range n.Runs {
			if families[run.Family] {
				s.add(run, f)
			}
		}
		if s.shown+s.clean+s.unread == 0 {
			s.addResults(f.Blocked)
		}
		if n.Tag == e.Payload.Tag {
			h.self, s.shown = i, max(s.shown, len(f.Runs))
		}
		h.steps = append(h.steps, s)
	}
	if h.self < 0 {
		h.self, h.steps = 0, []step{{Neighbour: Neighbour{Tag: e.Payload.Tag, Pulls: -1}, shown: len(f.Runs)}}
	}
	return h
}

func (s *step) add(run Run, f Fault) {
	switch {
	case run.Outcome == ci.Success:
		s.clean++
	case slices.ContainsFunc(run.Failures, func(x Failure) bool { return x.Signature.ID == f.Signature.ID }):
		s.shown++
	case run.Outcome != ci.Failed:
	case run.Cause == "":
		s.unread++
	case run.Phase.Reached(f.phase):
		s.clean++
	}
}

// addResults stands in for runs that are not stored.
func (s *step) addResults(names []string) {
	for _, result := range s.Results {
		switch {
		case !slices.Contains(names, result.Name):
		case result.State == ci.ResultSucceeded:
			s.clean++
		case result.State == ci.ResultFailed:
			s.unread++
		}
	}
}

// series returns the history for bisection, with the unread failures as this fault's or left out.
func (h history) series(withUnread bool) []bisect.Payload {
	series := make([]bisect.Payload, len(h.steps))
	for i, s := range h.steps {
		if withUnread {
			s.shown += s.unread
		}
		series[i] = bisect.Payload{Runs: s.shown + s.clean, Failures: s.shown, Changes: float64(s.Pulls)}
	}
	return series
}

// steady reports whether the payload lies in no rise, and the fault's jobs mostly passed before it.
func (h history) steady() bool {
	shown, clean := 0, 0
	for _, s := range h.steps[:h.self] {
		shown, clean = shown+s.shown, clean+s.clean
	}
	return shown <= clean && !slices.ContainsFunc(bisect.Find(h.series(false)), func(e bisect.Episode) bool {
		return e.LastGood < h.self && h.self < e.End()
	})
}

func (h history) payloadsShown() (n int) {
	for _, s := range h.steps {
		n += min(s.shown, 1)
	}
	return n
}

// shownSince reports whether a payload after the given one, and before this one, showed the fault.
func (h history) shownSince(tag string) bool {
	return slices.ContainsFunc(h.steps[:h.self], func(s step) bool { return s.shown > 0 && order(s.Tag) > order(tag) })
}

// previous returns the last earlier payload on which the fault's jobs ran, and whether they mostly failed unread.
func (h history) previous() (tag string, failedUnread bool) {
	for _, s := range slices.Backward(h.steps[:h.self]) {
		if s.shown+s.clean+s.unread > 0 {
			return s.Tag, s.unread > s.clean
		}
	}
	return "", false
}

// onset returns where the fault came in, supposing that it is more than chance.
func (h history) onset() (ci.Range, suspect.Stream) {
	series := h.series(true)[:h.self+1]
	series[h.self].Known = bisect.Bad
	episode := bisect.Locate(series, []int{h.self})
	rng := ci.Range{
		Stream: h.stream, FirstBad: h.steps[episode.FirstBad].Tag, Confidence: episode.Confidence,
		RateBefore: episode.RateBefore, RateDuring: episode.RateDuring,
	}
	if episode.LastGood != bisect.None {
		rng.LastGood = h.steps[episode.LastGood].Tag
	}
	stream := suspect.Stream{Name: h.stream}
	for i, p := range episode.Onset {
		s := h.steps[i]
		rng.Onset = append(rng.Onset, ci.Onset{Payload: s.Tag, Probability: p})
		// The first of several stands for all before it. Alone, its changes are all that there is to look at.
		known := s.Known && (i > 0 || h.self == 0)
		if h.self == 0 {
			p = 0.5
			stream.Payloads = append(stream.Payloads, suspect.Payload{Probability: 1 - p})
		}
		stream.Payloads = append(stream.Payloads, suspect.Payload{Tag: s.Tag, Probability: p, Known: known, Changes: s.Changes})
	}
	return rng, stream
}
