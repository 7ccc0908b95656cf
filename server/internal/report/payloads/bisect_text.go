package payloads

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web/view"
)

// The text is pasted into bugs, so its lists are short.
const (
	textSuspects = 5
	textPayloads = 14
)

type text struct{ strings.Builder }

// line adds one line, whatever line breaks its arguments hold.
func (t *text) line(format string, args ...any) {
	t.WriteString(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " "))
	t.WriteByte('\n')
}

func bisectionText(b view.Bisection) string {
	var t text
	t.line("%s", b.Title)
	if b.Uncounted != nil {
		t.line("%s", b.Uncounted.Why)
	} else {
		t.line("Bisection of %s over %s: %d of %s showed it.", strings.TrimSpace("the "+string(b.Kind)+" "+view.Value(b.SignatureID)),
			b.Window.Label, b.Rate.Failures, phrase.Count(b.Rate.Runs, "run"))
	}
	if b.Good != nil {
		t.line("Marked as good: %s", *b.Good)
	}
	if b.Bad != nil {
		t.line("Marked as bad: %s", *b.Bad)
	}
	for _, conflict := range b.Conflicts {
		t.line("%s", conflict)
	}
	if c := b.Comparison; c != nil {
		t.line("In the jobs that both ran, %d of %d runs failed on the good payload, and %d of %d on the bad one.",
			c.Good.Failures, c.Good.Runs, c.Bad.Failures, c.Bad.Runs)
	}
	if b.OnPayload != nil {
		t.line("%s", *b.OnPayload)
	}
	for _, cause := range b.EffectOf {
		t.line("It rose as an effect of %s (%s).", cause.SignatureID, cause.Title)
	}
	if len(b.Rises) == 0 && b.Uncounted == nil {
		t.line("")
		t.line("%s", b.Answer)
	}
	for _, rise := range b.Rises {
		t.line("")
		if rise.Title != b.Title {
			t.line("%s", rise.Title)
		}
		t.rise(rise)
	}
	for _, history := range b.Histories {
		t.history(history)
	}
	return t.String()
}

func (t *text) rise(r view.Rise) {
	t.line("%s", r.Summary)
	if r.Overall != nil {
		t.line("All runs together say otherwise. %s", *r.Overall)
	}
	for _, rng := range r.Ranges {
		t.line("")
		t.line("Range in %s (%s sure):", rng.Stream, phrase.Probability(rng.Confidence))
		t.line("  last good  %s", cmp.Or(view.Value(rng.LastGood), "none known"))
		t.line("  first bad  %s", rng.FirstBad)
		if best := rng.Likeliest(); rng.LastGood != nil && len(rng.Candidates) > 1 {
			t.line("  likeliest  %s (%s)", best.Payload, phrase.Probability(best.Probability))
		}
		if rng.FixedIn != nil {
			t.line("  fixed in   %s", *rng.FixedIn)
		}
		t.line("  %s", rng.URL)
	}
	if len(r.Suspects) > 0 {
		t.line("")
		t.line("Suspects:")
		for _, line := range suspectLines(r.Suspects, r.Diffs) {
			t.line("%s", line)
		}
	}
	if len(r.Earlier) > 0 {
		t.line("")
		t.line("Seen before this range:")
		for _, s := range r.Earlier {
			t.line("  %s UTC  %s  %s", s.StartedAt.Format("2006-01-02 15:04"), s.Kind, cmp.Or(view.Value(s.URL), s.Job+"/"+s.BuildID))
			for _, pull := range s.Pulls {
				t.line("    held %s %s", pull.URL, pull.Title)
			}
		}
	}
	for _, rerun := range r.Reruns {
		t.line("")
		t.line("Run next: %s", rerun.Payload)
		t.line("  %s", rerun.Why)
		t.line("  %s", instruction(rerun))
	}
}

// history lists the payloads around the likeliest onset, or else the newest.
func (t *text) history(h view.History) {
	end := len(h.Payloads)
	best := slices.MaxFunc(h.Payloads, func(a, b view.HistoryPayload) int { return cmp.Compare(a.Probability, b.Probability) })
	if best.Probability > 0 {
		at := slices.IndexFunc(h.Payloads, func(p view.HistoryPayload) bool { return p.Tag == best.Tag })
		end = min(end, at+textPayloads/2)
	}
	shown := h.Payloads[max(end-textPayloads, 0):end]
	t.line("")
	if h.BySource {
		t.line("Runs that showed it, by the payload upgraded from (%d of %d payloads):", len(shown), len(h.Payloads))
	} else {
		t.line("Runs that showed it in %s (%d of %d payloads):", h.Stream, len(shown), len(h.Payloads))
	}
	for _, p := range shown {
		row := fmt.Sprintf("  %s  %3d of %-3d", p.Tag, p.Failures, p.Runs)
		if p.Runs == 0 {
			row = fmt.Sprintf("  %s  %-10s", p.Tag, "  no runs")
		}
		if p.Probability >= 0.01 {
			row += "  onset " + phrase.Probability(p.Probability)
		}
		t.line("%s", strings.TrimRight(row, " "))
	}
}
