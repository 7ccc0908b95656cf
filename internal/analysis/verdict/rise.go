package verdict

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Rise is one rise of a subject's rate, as one window shows it. It is stored as JSON.
type Rise struct {
	Verdict ci.Verdict `json:"verdict"`
	// Rival is another verdict that fits nearly as well, if there is one.
	Rival      ci.Verdict       `json:"rival,omitempty"`
	Release    string           `json:"release,omitempty"` // of its ranges
	Ranges     []ci.Range       `json:"ranges,omitempty"`  // an outage has none
	ConfinedTo ci.VariantFilter `json:"confined_to,omitempty"`
	Streams    []string         `json:"streams"` // of its ranges and its runs
	// OpenLeft says that it may have begun before the window's first runs.
	OpenLeft   bool      `json:"open_left,omitempty"`
	BeganAt    time.Time `json:"began_at"`
	LastSeenAt time.Time `json:"last_seen_at"`
	Ended      bool      `json:"ended,omitempty"`
	Before     Count     `json:"before"`
	During     Count     `json:"during"`
	// Evidence is the log of the odds against chance, allowing for the histories that were searched.
	Evidence float64 `json:"evidence"`

	// Lost counts the runs that it failed, by period, since windows overlap.
	Lost map[int]int `json:"lost,omitempty"`
	// LedBy counts its failed runs by their leading cause.
	LedBy    map[string]int `json:"led_by,omitempty"`
	AsEffect int            `json:"as_effect,omitempty"` // runs in which it was only an effect

	Families []string `json:"families,omitempty"` // of the jobs that showed it
	// OnlyJob is the one family whose runs are counted, if its variant has others.
	OnlyJob string `json:"only_job,omitempty"`

	Minor     ci.Minor `json:"minor,omitempty"`
	ShiftFrom string   `json:"shift_from,omitempty"` // the signature whose place it took
	// Test is set if the counts are of that test's failures, and Wordings are then its other signatures.
	Test     string   `json:"test,omitempty"`
	Wordings []string `json:"-"`
	// Explained says, of a job's rise, that one listed regression leads most of its runs.
	Explained bool `json:"explained,omitempty"`
	// Untested says that it ended because no run could show it any more. A window never sets it.
	Untested bool `json:"-"`
	// Subsided says that it ended because the runs after its windows are back at the former rate. A window never sets it.
	Subsided bool `json:"-"`

	// Listed, Beneath and Effects are set by List.
	Beneath bool     `json:"beneath,omitempty"` // it is among another's effects
	Listed  bool     `json:"listed,omitempty"`
	Effects []string `json:"effects,omitempty"`

	Reruns []Rerun `json:"-"` // the most useful first

	runs      []int             // that showed it, as ascending indexes into the window's
	tests     []int32           // that reported it in many of them
	troubled  [during + 1][]int // by side, the runs in which to look for a shift
	continues *Rise             // of a shift: the rise of its former wording
	standing  bool              // it is a standing flake that was reworded
}

var verdicts = [...]ci.Verdict{byPayload: ci.VerdictRegression, bySource: ci.VerdictSourceVersion, byClock: ci.VerdictOutage}

// rises turns an explanation into one rise for each release, since each has its own changes.
func (t *trial) rises(e, rival *explanation, evidence float64) []Rise {
	byRelease := map[string][]*span{}
	for _, s := range e.spans {
		byRelease[t.release(s)] = append(byRelease[t.release(s)], s)
	}
	var rises []Rise
	for _, release := range slices.Sorted(maps.Keys(byRelease)) {
		spans := byRelease[release]
		r := Rise{
			Verdict: verdicts[e.axis], Release: release, ConfinedTo: e.reach.variant,
			Evidence: round(evidence), OpenLeft: true, Ended: true,
		}
		if rival != nil {
			r.Rival = verdicts[rival.axis]
		}
		for _, s := range spans {
			s.openIfUnseen()
			r.OpenLeft = r.OpenLeft && s.LastGood == bisect.None
			r.Ended = r.Ended && s.FixedIn != bisect.None
			r.Before = r.Before.Plus(s.count(0, s.Likeliest))
			r.During = r.During.Plus(s.count(s.Likeliest, s.End()))
			if s.axis != byClock {
				r.Ranges = append(r.Ranges, t.rangeOf(s))
				r.Streams = append(r.Streams, t.Payloads[s.first].Stream)
			}
		}
		t.describeRuns(&r, spans, e.reach.scope)
		// A rise needs two sightings, or one if a person has marked one of its payloads as bad.
		if r.BeganAt.IsZero() || r.During.Shown < 2 && !slices.ContainsFunc(spans, (*span).pinned) {
			continue
		}
		sides := t.sides(spans, e.reach.scope)
		if !t.showsDespiteHidden(&r, sides) && !slices.ContainsFunc(spans, (*span).pinned) {
			continue
		}
		if c := contrast(r.Before, r.During); !r.OpenLeft && c < leastContrast {
			// The model can see much in counts that say little, such as 86 of 86 against 117 of 121.
			r.Evidence = min(r.Evidence, round(c-leastContrast+math.Log(convincingOdds)))
		}
		t.weigh(&r, t.exposed(sides))
		if e.reach.scope.size() == 1 && t.matching(r.ConfinedTo).size() > 1 {
			r.OnlyJob = r.Families[0]
		}
		r.Reruns = t.reruns(spans, e, rival)
		r.tidy()
		rises = append(rises, r)
	}
	return rises
}

// openIfUnseen opens the span on the left if the runs before it are too few to show that the fault was absent.
func (s *span) openIfUnseen() {
	earlier, later := s.count(0, s.Likeliest), s.count(s.Likeliest, s.End())
	tooFew := 5*earlier.Runs <= later.Runs && later.Rate() >= 0.5 && contrast(earlier, later) < leastContrast
	marked := slices.ContainsFunc(s.history, func(p bisect.Payload) bool { return p.Known == bisect.Good })
	first := slices.IndexFunc(s.history, func(p bisect.Payload) bool { return p.Failures > 0 })
	noneBefore := earlier.Runs == 0 && s.LastGood != bisect.None
	if marked || first < 0 || !tooFew && !noneBefore {
		return
	}
	s.Episode = bisect.Episode{
		LastGood: bisect.None, FirstBad: first, FixedIn: s.FixedIn, Confidence: 1, RateDuring: s.RateDuring, Evidence: s.Evidence,
		Onset: make([]float64, len(s.history)),
	}
	s.Onset[0] = 1
}

// sides tells, for each run in scope, whether it came before the spans or during them.
func (t *trial) sides(spans []*span, in scope) []side {
	sides := make([]side, len(t.Runs))
	for i, run := range t.Runs {
		if !in[t.familyOf[run.Job]] {
			continue
		}
		for _, s := range spans {
			if step := t.step(s.axis, i); s.covers(step) {
				sides[i] = during
			} else if s.stretch.from <= step && step < s.first+s.Likeliest {
				sides[i] = before
			}
		}
	}
	return sides
}

// exposed returns the sides without the runs that say nothing about the subject.
func (t *trial) exposed(sides []side) []side {
	for i, m := range t.marks {
		if m == silent {
			sides[i] = apart
		}
	}
	return sides
}

// showsDespiteHidden reports whether a rise is still one if the runs in which another fault hid it count as clean, and
// holds its evidence to that. A flake that strikes before a break does would otherwise seem to fail every run that is left.
func (t *trial) showsDespiteHidden(r *Rise, sides []side) bool {
	var hidden [during + 1]Count
	for _, run := range t.hidden {
		hidden[sides[run]].Runs++
	}
	later := r.During.Plus(hidden[during])
	switch {
	case 4*hidden[during].Runs < r.During.Runs:
		return true
	case r.OpenLeft:
		return later.Rate() >= 0.25 || r.Ended && r.During.Rate() < 0.5
	}
	c := contrast(r.Before.Plus(hidden[before]), later)
	r.Evidence = min(r.Evidence, round(c))
	return c >= possibleRise
}

// round keeps the last digits of a sum from making a stored result look changed.
func round(v float64) float64 { return math.Round(v*1e4) / 1e4 }

func (w *Window) rangeOf(s *span) ci.Range {
	// Less likely onsets are left out, unless they are inside the range.
	const leastOnset = 0.002
	tag := func(i int) string {
		if i == bisect.None {
			return ""
		}
		return w.Payloads[s.first+i].Tag
	}
	r := ci.Range{
		Stream: w.Payloads[s.first].Stream, LastGood: tag(s.LastGood), FirstBad: tag(s.FirstBad), FixedIn: tag(s.FixedIn),
		Confidence: round(s.Confidence),
		RateBefore: round(s.count(0, s.Likeliest).Rate()), RateDuring: round(s.count(s.Likeliest, s.End()).Rate()),
	}
	for i, p := range s.Onset {
		if p >= leastOnset || s.LastGood < i && i <= s.FirstBad {
			r.Onset = append(r.Onset, ci.Onset{Payload: tag(i), Probability: round(p)})
		}
	}
	return r
}

func (t *trial) describeRuns(r *Rise, spans []*span, in scope) {
	r.Lost, r.LedBy = map[int]int{}, map[string]int{}
	for _, sighting := range t.subject.Sightings {
		run, step := t.Runs[sighting.Run], t.step(spans[0].axis, sighting.Run)
		if t.marks[sighting.Run] != shown || !in[t.familyOf[run.Job]] ||
			!slices.ContainsFunc(spans, func(s *span) bool { return s.covers(step) }) {
			continue
		}
		if r.BeganAt.IsZero() || run.StartedAt.Before(r.BeganAt) {
			r.BeganAt = run.StartedAt
		}
		r.LastSeenAt = ci.Later(r.LastSeenAt, run.StartedAt)
		r.runs, r.Families = append(r.runs, sighting.Run), append(r.Families, t.families[t.familyOf[run.Job]].name)
		r.Streams = append(r.Streams, t.Payloads[run.Payload].Stream)
		// A failed run is lost to its leading cause alone; see exposure.Loss.
		leads := t.subject.Signature == "" || t.subject.Signature == run.Cause
		if run.Failed && sighting.Role.Fails() && leads {
			r.Lost[PeriodOf(run.StartedAt)]++
		}
		if run.Cause != "" {
			r.LedBy[run.Cause]++
		}
		if sighting.Role == ci.Effect {
			r.AsEffect++
		}
	}
}

func (r *Rise) tidy() {
	slices.Sort(r.Streams)
	slices.Sort(r.Families)
	slices.Sort(r.runs)
	r.Streams, r.Families = slices.Compact(r.Streams), slices.Compact(r.Families)
	slices.SortFunc(r.Ranges, func(a, b ci.Range) int { return strings.Compare(a.Stream, b.Stream) })
}

// overlaps reports whether two rises lasted at the same time.
func (r *Rise) overlaps(o *Rise) bool {
	return (!r.Ended || !o.BeganAt.After(r.LastSeenAt)) && (!o.Ended || !r.BeganAt.After(o.LastSeenAt))
}

func (r *Rise) rangeIn(stream string) int {
	return slices.IndexFunc(r.Ranges, func(x ci.Range) bool { return x.Stream == stream })
}

// joinStreams makes one rise of those that reached a release's streams far apart, and orders all by time.
func joinStreams(rises []Rise) []Rise {
	var joined []Rise
	for _, r := range rises {
		at := slices.IndexFunc(joined, func(o Rise) bool {
			return o.Verdict == r.Verdict && o.Release == r.Release && len(r.Ranges) > 0 && o.overlaps(&r) &&
				!slices.ContainsFunc(r.Ranges, func(x ci.Range) bool { return o.rangeIn(x.Stream) >= 0 })
		})
		if at < 0 {
			joined = append(joined, r)
			continue
		}
		o := &joined[at]
		o.Ranges, o.Streams, o.Reruns = append(o.Ranges, r.Ranges...), append(o.Streams, r.Streams...), append(o.Reruns, r.Reruns...)
		o.OpenLeft, o.Ended, o.LastSeenAt = o.OpenLeft && r.OpenLeft, o.Ended && r.Ended, ci.Later(o.LastSeenAt, r.LastSeenAt)
		if r.BeganAt.Before(o.BeganAt) {
			o.BeganAt = r.BeganAt
		}
		o.Before, o.During, o.AsEffect = o.Before.Plus(r.Before), o.During.Plus(r.During), o.AsEffect+r.AsEffect
		o.runs, o.Families = append(o.runs, r.runs...), append(o.Families, r.Families...)
		if o.OnlyJob != r.OnlyJob {
			o.OnlyJob = ""
		}
		if r.Minor == "" {
			o.Minor, o.troubled = "", r.troubled
		}
		for period, n := range r.Lost {
			o.Lost[period] += n
		}
		for cause, n := range r.LedBy {
			o.LedBy[cause] += n
		}
		o.tidy()
	}
	slices.SortStableFunc(joined, func(a, b Rise) int {
		return cmp.Or(a.BeganAt.Compare(b.BeganAt), strings.Compare(a.Release, b.Release))
	})
	return joined
}

// Regression returns the rise as a regression of a signature, without suspects.
func (r *Rise) Regression(signature ci.Signature) ci.Regression {
	g := ci.Regression{
		Signature: signature, Verdict: r.Verdict, Summary: r.sentence(), Ranges: r.Ranges,
		ConfinedTo: r.ConfinedTo, BeganAt: r.BeganAt, Streams: r.Streams,
		Minor: r.Minor, ShiftFrom: ci.Signature{ID: r.ShiftFrom}, Untested: r.Untested,
	}
	if r.Ended {
		g.EndedAt = r.LastSeenAt
	}
	for _, n := range r.Lost {
		g.RunsLost += n
	}
	for _, id := range r.Effects {
		g.Effects = append(g.Effects, ci.Signature{ID: id})
	}
	return g
}
