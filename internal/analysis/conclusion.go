package analysis

import (
	"context"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
)

type conclusionReads interface {
	// Conclusions returns, oldest first, those drawn on some payloads and those about some signatures.
	// A conclusion's signatures include each of these that has since taken over their failures.
	Conclusions(ctx context.Context, tags, signatures []string) ([]ci.Conclusion, error)
	// HeldChange returns the change with a URL that a payload or an earlier one of its stream brought, or nil.
	HeldChange(ctx context.Context, tag, url string) (*ci.Suspect, error)
}

// Heed applies people's conclusions to regressions. Regressions are stored without them, so that undoing one leaves no trace.
func (a *Analyst) Heed(ctx context.Context, regressions []ci.Regression) error {
	if len(regressions) == 0 {
		return nil
	}
	signatures := make([]string, len(regressions))
	for i, g := range regressions {
		signatures[i] = g.Signature.ID
	}
	conclusions, err := a.db.Conclusions(ctx, nil, signatures)
	for i, g := range regressions {
		regressions[i] = advice.Heed(g, conclusions)
	}
	return err
}

// AdviceOn gathers the evidence on a payload and advises on it.
func (a *Analyst) AdviceOn(ctx context.Context, tag string) (e advice.Evidence, answer advice.Answer, err error) {
	if e, err = a.db.PayloadRuns(ctx, tag); err != nil {
		return e, answer, err
	}
	if err := a.Gather(ctx, &e); err != nil {
		return e, answer, err
	}
	answer, err = a.Advise(ctx, e)
	return e, answer, err
}

// Draw completes a person's conclusion on a payload with its suspect, given by URL or by name, and with
// the causes that it is about. The signature may be empty. It stores nothing.
func (a *Analyst) Draw(ctx context.Context, c ci.Conclusion, suspect, signature string) (ci.Conclusion, error) {
	e, answer, err := a.AdviceOn(ctx, c.Payload)
	if err != nil {
		return c, err
	}
	if len(answer.Causes)+len(answer.Unread) == 0 && c.Kind != ci.LeaveNote {
		return c, ci.Errorf(ci.ErrInvalid, "no failure of %s is known, so it can only take a note", c.Payload)
	}
	if c.Kind.NamesSuspect() {
		if c.Suspect, err = a.findSuspect(ctx, e, answer, suspect); err != nil {
			return c, err
		}
	}
	return e.Draw(c, answer, signature)
}

// findSuspect also takes a change that the ranking missed: the range itself may be wrong.
func (a *Analyst) findSuspect(ctx context.Context, e advice.Evidence, answer advice.Answer, ref string) (*ci.Suspect, error) {
	known := slices.Clone(answer.Suspects)
	for _, c := range answer.Causes {
		known = append(known, c.Suspects...)
	}
	for _, c := range e.ConclusionsFor(answer) {
		if c.Suspect != nil {
			known = append(known, *c.Suspect)
		}
	}
	for _, n := range e.Stream {
		for _, change := range n.Changes {
			if n.Tag == e.Payload.Tag {
				known = append(known, ci.Suspect{Change: change, Payload: n.Tag})
			}
		}
	}
	for _, s := range known {
		if strings.EqualFold(s.URL, ref) || strings.EqualFold(s.Name(), ref) {
			return &ci.Suspect{Change: s.Change, Payload: s.Payload, PullFacts: ci.PullFacts{Author: s.Author}}, nil
		}
	}
	held, err := a.db.HeldChange(ctx, e.Payload.Tag, ref)
	if err == nil && held == nil {
		err = ci.Errorf(ci.ErrInvalid, "%.120q is no suspect of this payload, and no stored changelog up to it lists such a change", ref)
	}
	return held, err
}
