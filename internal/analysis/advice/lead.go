package advice

import (
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Blocking returns the causes that failed a blocking job, and those of them that are open.
func (a Answer) Blocking() (all, open []Cause) {
	all = slices.DeleteFunc(slices.Clone(a.Causes), func(c Cause) bool { return c.Weight == 0 })
	return all, slices.DeleteFunc(slices.Clone(all), func(c Cause) bool { return !c.Open() })
}

// Lead returns the cause that the advice is about. There is none if no blocking job has a known cause.
func (a Answer) Lead() (Cause, bool) {
	all, open := a.Blocking()
	if len(open) > 0 {
		return open[max(convicted(open, a.Suspects), 0)], true
	}
	if len(all) > 0 {
		return all[0], true
	}
	return Cause{}, false
}

// Blamed returns the open cause whose first suspect the advice names, if it names one. Convicts says
// that the evidence carries a revert, which a merged fix or an earlier revert can still hold back.
func (a Answer) Blamed() (c Cause, convicts, found bool) {
	_, open := a.Blocking()
	open = append(open, a.confirmedUnread()...)
	if at := convicted(open, a.Suspects); at >= 0 {
		return open[at], true, true
	}
	if at := likeliest(open); at >= 0 {
		return open[at], false, true
	}
	return Cause{}, false, false
}

// convicted returns the place of the first cause that carries the revert of the payload's first suspect, or -1.
func convicted(open []Cause, suspects []ci.Suspect) int {
	return slices.IndexFunc(open, func(c Cause) bool {
		return c.convicts() && len(suspects) > 0 && c.Suspects[0].URL == suspects[0].URL
	})
}

// likeliest returns the place of the cause whose named suspect bears the most blame, or -1. The suspect of a
// lesser cause must stand out even at that cause's share of the first one's weight, or it would only distract.
func likeliest(open []Cause) int {
	best, most := -1, 0.0
	for i, c := range open {
		s, _ := ci.FirstSuspect(c.Suspects)
		s.Probability *= c.Weight / open[0].Weight
		if s.StandsOut() && s.Probability > most {
			best, most = i, s.Probability
		}
	}
	return best
}

// NamedSuspect is a suspect with the one probability that is told of it on a payload.
type NamedSuspect struct {
	ci.Suspect
	// Cause is the signature for which the probability holds. It is empty if only an effect or an unread job points at the suspect.
	Cause string
	// Open says that the cause failed a blocking job and still calls for action.
	Open bool
	// Blocked are the blocking jobs of all causes that name the suspect.
	Blocked []string
}

// Named returns each suspect that stands out once, for the weightiest cause that names it. The advice's own comes first.
func (a Answer) Named() (named []NamedSuspect) {
	add := func(s ci.Suspect, c Cause) {
		at := slices.IndexFunc(named, func(n NamedSuspect) bool { return suspect.Key(n.Change) == suspect.Key(s.Change) })
		if at < 0 {
			at, named = len(named), append(named, NamedSuspect{Suspect: s, Cause: c.Signature.ID, Open: c.Weight > 0 && c.Open()})
		}
		for _, job := range c.Blocked {
			named[at].Blocked = with(named[at].Blocked, job)
		}
	}
	if c, _, found := a.Blamed(); found {
		add(c.Suspects[0], c)
	}
	_, open := a.Blocking()
	for _, c := range slices.Concat(open, a.Causes, []Cause{{Suspects: a.Suspects}}) {
		for _, s := range c.Suspects {
			if s.StandsOut() {
				add(s, c)
			}
		}
	}
	return named
}

// Excuse says why a cause that is not open calls for no revert.
func (c Cause) Excuse() string {
	if c.FixedIn != "" {
		return "was a regression, and is already fixed in " + c.FixedIn
	}
	return "is " + excuseOf[c.Standing]
}
