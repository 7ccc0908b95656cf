// Package fix finds the fix of a fault in changelogs, and judges whether it
// worked. It goes by what each payload holds and never by the clock: a payload
// built after a fix merged may still lack it. It is pure.
package fix

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// State is how a fix stands in a stream or a payload.
type State string

// The states.
const (
	NoFix        State = "no-fix"
	NotInPayload State = "not-in-payload"
	CannotTell   State = "cannot-tell"
	Waiting      State = "waiting"
	Fixed        State = "fixed"
	StillFailing State = "still-failing"
	CameBack     State = "came-back"
)

// Label returns the state in words. Remaining is the number of clean runs that Waiting waits for.
func (s State) Label(remaining int) string {
	switch s {
	case NotInPayload:
		return "fix not in this payload"
	case CannotTell:
		return "cannot tell if it has the fix"
	case Waiting:
		if remaining == 1 {
			return "waiting for 1 more clean run"
		}
		return fmt.Sprintf("waiting for %d more clean runs", remaining)
	case Fixed:
		return "fixed"
	case StillFailing:
		return "still failing with the fix"
	case CameBack:
		return "came back"
	}
	return "no fix yet"
}

// Payload is one payload's runs, as far as they could have shown the signature.
type Payload struct {
	Tag string
	Tally
	ChangesUnknown bool
	ChangesFrom    string    // the payload that its changelog starts from
	LastRun        time.Time // the start of its newest run; Judge does not use it
}

// History is what is known of one signature in one stream.
type History struct {
	Stream   string
	Payloads []Payload // oldest first
	Fixes    []Fix     // in all streams
}

// Reading is the state of one payload.
type Reading struct {
	Payload
	State State
}

// Judgement is how a fix stands in one stream.
type Judgement struct {
	Stream string
	State  State // that of the newest payload
	// Since is the payload from which the state holds; empty while the stream is not known to hold a fix.
	Since string
	// FixedIn is the payload from which the stream last read Fixed, if it ever did.
	FixedIn  string
	Fix      *Fix  // the one that is judged; nil if the stream holds none
	Before   Tally // the rate from which Needed follows
	Needed   int
	Clean    int // runs with the fix since the last failure
	Readings []Reading
	// Unknown counts the payloads, from the last failure on, that could hold the fix unseen.
	Unknown int
}

// Remaining returns how many more clean runs would verify the fix.
func (j Judgement) Remaining() int { return max(0, j.Needed-j.Clean) }

// At returns the state of a payload of the stream.
func (j Judgement) At(payload string) State {
	if j.State == NoFix {
		return NoFix
	}
	at := ci.TagOrder(payload)
	later := sort.Search(len(j.Readings), func(i int) bool { return ci.TagOrder(j.Readings[i].Tag) > at })
	if later == 0 && len(j.Readings) > 0 && j.Readings[0].State == CannotTell {
		return CannotTell
	}
	if later == 0 {
		return NotInPayload
	}
	return j.Readings[later-1].State
}

// LastFailing returns the newest payload that showed the signature, or the zero Reading.
func (j Judgement) LastFailing() Reading {
	for _, r := range slices.Backward(j.Readings) {
		if r.Failures > 0 {
			return r
		}
	}
	return Reading{}
}

// Gone reports whether the signature has stopped, with a known fix or without.
func (j Judgement) Gone() bool {
	var payloads []Payload
	failing, clean := 0, 0 // the payloads up to the last failure, and the runs after it
	for i, r := range j.Readings {
		payloads, clean = append(payloads, r.Payload), clean+r.Runs
		if r.Failures > 0 {
			failing, clean = i+1, 0
		}
	}
	return j.State == Fixed || failing > 0 && clean >= runsNeeded(recentRate(payloads[:failing]), retryRisk)
}

// DecidedAt returns when the run started that gave a stream its state: the first to fail since, or
// the last of the clean runs that verified the fix. The judgement must have a Fix.
func DecidedAt(j Judgement) time.Time {
	clean := 0
	for _, r := range j.Readings[slices.IndexFunc(j.Readings, func(r Reading) bool { return r.Tag == j.Since }):] {
		if clean += r.Runs; r.Failures > 0 || j.State == Fixed && clean >= j.Needed {
			return r.LastRun
		}
	}
	return time.Time{}
}

// CameBackWith reports whether a fault came back after its fix with this rise, and not long before it.
func CameBackWith(j Judgement, g ci.Regression) bool {
	return j.State == CameBack && slices.Contains(g.Streams, j.Stream) &&
		slices.ContainsFunc(j.Readings, func(at Reading) bool { return at.Tag == j.Since && !at.LastRun.Before(g.BeganAt) })
}

// Judge walks a stream from its oldest payload to its newest.
func Judge(h History) Judgement {
	w := walk{Judgement: Judgement{Stream: h.Stream, State: NoFix}, payloads: h.Payloads}
	if len(h.Fixes) > 0 {
		w.State = NotInPayload
	}
	for _, f := range h.Fixes {
		if ci.TagOf(f.Payload).Stream == h.Stream {
			w.ahead = append(w.ahead, f)
		}
	}
	for i, p := range h.Payloads {
		if len(w.ahead)+len(w.held) > 0 {
			w.takeChanges(i)
		}
		w.Readings = append(w.Readings, Reading{Payload: p, State: w.State})
		w.takeRuns(i)
	}
	if w.State != NotInPayload {
		w.Unknown = 0
	}
	w.admitDoubt(h)
	return w.Judgement
}

type walk struct {
	Judgement
	payloads []Payload
	ahead    []Fix // not reached yet
	held     []Fix
	stretch  int // the first payload whose state is still to be settled
}

// takeChanges applies the fixes and reverts that payload i is the first to hold.
func (w *walk) takeChanges(i int) {
	at := ci.TagOrder(w.payloads[i].Tag)
	fresh := false
	w.ahead = slices.DeleteFunc(w.ahead, func(f Fix) bool {
		reached := ci.TagOrder(f.Payload) <= at
		if reached {
			w.held, fresh = append(w.held, f), true
		}
		return reached
	})
	w.held = slices.DeleteFunc(w.held, func(f Fix) bool { return f.RevertedIn != "" && ci.TagOrder(f.RevertedIn) <= at })

	switch {
	case len(w.held) == 0 && (w.State == Waiting || w.State == StillFailing):
		w.State, w.Since, w.Fix, w.Needed, w.Clean = NotInPayload, "", nil, 0, 0
	case len(w.held) > 0 && fresh && w.State != Waiting && w.State != Fixed:
		newest := w.held[len(w.held)-1]
		w.Fix, w.Clean = &newest, 0
		w.enter(Waiting, i)
		w.setBar(i, verifyRisk)
	}
}

func (w *walk) takeRuns(i int) {
	p := w.payloads[i]
	if p.Failures > 0 {
		w.Unknown = 0
	}
	if p.ChangesUnknown {
		w.Unknown++
	}
	switch {
	case w.Fix == nil:
	case p.Failures == 0:
		if w.Clean += p.Runs; w.State != Fixed && w.Clean >= w.Needed {
			w.settle(Fixed, i)
			w.FixedIn = w.Since
		}
	default:
		switch w.State {
		case Waiting:
			w.settle(StillFailing, i)
		case Fixed:
			w.enter(CameBack, i)
			w.Readings[i].State = CameBack
		}
		w.Clean, w.stretch = 0, i+1
		w.setBar(i+1, retryRisk)
	}
}

func (w *walk) enter(state State, i int) { w.State, w.Since, w.stretch = state, w.payloads[i].Tag, i }

// settle gives a state to the whole stretch that ends at payload i: the
// payload that brought a fix reads "fixed" even if later ones supplied the runs.
func (w *walk) settle(state State, i int) {
	w.enter(state, w.stretch)
	for k := w.stretch; k <= i; k++ {
		w.Readings[k].State = state
	}
}

// setBar works out the clean runs needed from the payloads before end. If the
// history starts after the fix, the later failures are all there is to go by.
func (w *walk) setBar(end int, risk float64) {
	before := recentRate(w.payloads[:end])
	if before.Shown == 0 {
		before = recentRate(w.payloads)
	}
	w.Before, w.Needed = Tally{before.Runs, before.Shown}, runsNeeded(before, risk)
}
