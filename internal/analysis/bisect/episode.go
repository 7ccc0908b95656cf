package bisect

import (
	"math"
	"slices"
)

// A core is a stretch of payloads that are probably all in one episode. Its ends
// are the first and the last payload that are about as surely bad as any in it.
type core struct{ first, last int }

// cores returns one core for each stretch of payloads that are likelier bad than good.
func (m *model) cores() []core {
	const nearPeak = 0.99
	var cores []core
	for from := 0; from < len(m.bad); from++ {
		if m.bad[from] < 0.5 {
			continue
		}
		to := from
		for to < len(m.bad) && m.bad[to] >= 0.5 {
			to++
		}
		sure := nearPeak * slices.Max(m.bad[from:to])
		c := core{from, to - 1}
		for m.bad[c.first] < sure {
			c.first++
		}
		for m.bad[c.last] < sure {
			c.last--
		}
		cores, from = append(cores, c), to
	}
	return cores
}

// evidence returns the log of the odds that some payload of the core is bad.
func (m *model) evidence(at core) float64 {
	allGood := 0.0
	for _, c := range m.chains {
		b := c.background
		p := c.weight * c.forward[at.first][b]
		for i := at.first + 1; i <= at.last; i++ {
			p *= (1 - m.chances[i]) * c.emit[i][b]
		}
		allGood += p * c.backward[at.last][b]
	}
	// The dropped chains may have held this much.
	allGood = min(max(allGood, math.Exp(negligible)), 1-1e-12)
	return math.Log((1 - allGood) / allGood)
}

func (m *model) episode(at core, evidence float64) Episode {
	e := Episode{Evidence: evidence, FixedIn: m.fix(at.last)}
	m.onset(&e, at.first)
	e.Likeliest = slices.Index(e.Onset, slices.Max(e.Onset))
	e.LastGood, e.FirstBad, e.Confidence = shortestRange(e.Onset)
	for i, p := range e.Onset {
		e.RateBefore += p * e.before[i]
		e.RateDuring += p * e.during[i]
	}
	return e
}

// onset sets the posterior over the start of the episode that holds payload at.
func (m *model) onset(e *Episode, at int) {
	n := len(m.history)
	e.Onset, e.before, e.during = make([]float64, n), make([]float64, n), make([]float64, n)
	for _, c := range m.chains {
		b, rise := c.background, &riseFrom[c.background]
		later := c.backward[at] // the likelihood of all that follows, if the episode lasts until at
		for i := at; i >= 0; i-- {
			begin := c.weight * m.chances[i]
			if i > 0 {
				begin *= c.forward[i-1][b]
			}
			for d := b + 1; d < gridSize; d++ {
				if rise[d] == 0 {
					continue
				}
				later[d] *= c.emit[i][d]
				p := begin * rise[d] * later[d]
				later[d] *= 1 - fixChance
				e.Onset[i] += p
				e.before[i] += p * rates[b]
				e.during[i] += p * rates[d]
			}
		}
	}
	total := 0.0
	for _, p := range e.Onset {
		total += p
	}
	for i, p := range e.Onset {
		if p > 0 {
			e.Onset[i], e.before[i], e.during[i] = p/total, e.before[i]/p, e.during[i]/p
		}
	}
}

// fix returns the payload likeliest to have ended the episode that holds payload at, or None.
func (m *model) fix(at int) int {
	n := len(m.history)
	ends, open := make([]float64, n), 0.0
	for _, c := range m.chains {
		b, lasting := c.background, c.forward[at]
		for i := at + 1; i < n; i++ {
			bad := 0.0
			for d := b + 1; d < gridSize; d++ {
				bad += lasting[d]
				lasting[d] *= (1 - fixChance) * c.emit[i][d]
			}
			ends[i] += c.weight * bad * fixChance * c.emit[i][b] * c.backward[i][b]
		}
		for _, p := range lasting[b+1:] {
			open += c.weight * p
		}
	}
	fixed := 0.0
	for _, p := range ends {
		fixed += p
	}
	if fixed <= fixProbability*(fixed+open) {
		return None
	}
	// Payloads without runs are all equally likely; name the first that was seen to pass.
	best := slices.Index(ends, slices.Max(ends))
	for best < n-1 && m.history[best].Runs == 0 && m.history[best].Known != Good {
		best++
	}
	return best
}

// shortestRange returns the fewest adjacent payloads that hold the onset with
// probability rangeMass, and of those the likeliest.
func shortestRange(onset []float64) (lastGood, firstBad int, confidence float64) {
	lastGood, firstBad = None, len(onset)
	from, mass := 0, 0.0
	for to, p := range onset {
		mass += p
		for mass-onset[from] >= rangeMass {
			mass -= onset[from]
			from++
		}
		width, best := to-from+1, firstBad-lastGood
		if mass >= rangeMass && (width < best || width == best && mass > confidence) {
			lastGood, firstBad, confidence = from-1, to, min(mass, 1)
		}
	}
	return lastGood, firstBad, confidence
}
