package verdict

import "slices"

// leastCrossing is how much likelier, in nats, the clock must make the runs of the payloads that ran
// both during an outage and outside it.
const leastCrossing = 3.0

// ignoresPayloads reports whether the runs show that an explanation by the clock holds whatever the payload.
// Fitting better is not enough, since payloads follow the clock too: either it struck two releases, which
// share no payload, or the same payloads showed the fault while it lasted and not at other times.
func (t *trial) ignoresPayloads(e *explanation) bool {
	s := e.spans[0]
	if s.count(0, s.Likeliest).Runs+s.count(s.End(), len(s.history)).Runs == 0 {
		return false // it has neither a beginning nor an end
	}
	var releases []string
	for _, run := range t.sightingsIn(s, e.reach.scope) {
		if release := t.Payloads[t.Runs[run].Payload].Release; !slices.Contains(releases, release) {
			releases = append(releases, release)
		}
	}
	if len(releases) > 1 {
		return true
	}

	inside, outside := make([]Count, len(t.Payloads)), make([]Count, len(t.Payloads))
	for i, run := range t.Runs {
		switch {
		case !e.reach.scope[t.familyOf[run.Job]]:
		case s.covers(t.step(byClock, i)):
			t.marks[i].addTo(&inside[run.Payload])
		default:
			t.marks[i].addTo(&outside[run.Payload])
		}
	}
	var during, otherwise Count
	for p := range inside {
		if inside[p].Runs > 0 && outside[p].Runs > 0 {
			during, otherwise = during.Plus(inside[p]), otherwise.Plus(outside[p])
		}
	}
	return contrast(otherwise, during) >= leastCrossing
}
