package bisect

import (
	"math"
	"slices"
	"sync"
)

// states has a value for each rate. In a chain, the background's entry is the
// good state, and each higher one is an episode at that rate.
type states = [gridSize]float64

// A chain is the model at one background rate and one dispersion.
type chain struct {
	background, dispersion int
	weight                 float64 // its posterior probability
	// Both passes are scaled, so that forward[i][s] * backward[i][s] is the
	// probability of state s at payload i.
	forward, backward []states
	// emit[i][s] is the likelihood of payload i in state s, scaled likewise.
	emit []states
}

// A model is the posterior for one history.
type model struct {
	history []Payload
	chances []float64 // that an episode begins at each payload
	chains  []chain
	bad     []float64 // the probability that each payload is in an episode
	memory  *[]states
}

// negligible is the log of the relative weight below which a chain is dropped.
const negligible = -40

var memories = sync.Pool{New: func() any { return new([]states) }}

// fit runs the forward passes and weighs the chains.
func fit(history []Payload) *model {
	n := len(history)
	m := &model{history: history, chances: make([]float64, n), bad: make([]float64, n), memory: memories.Get().(*[]states)}
	onsetChances(history, m.chances)
	observed := make([]*likelihoods, n)
	for i, p := range history {
		observed[i] = likelihoodsOf(p)
	}
	free := slices.Grow((*m.memory)[:0], 3*n*gridSize*len(dispersions))
	*m.memory = free
	take := func() []states {
		taken := free[:n]
		free = free[n:n]
		return taken
	}

	best := math.Inf(-1)
	for k, dispersion := range dispersions {
		for b, prior := range backgroundPrior {
			if prior == 0 {
				continue
			}
			c := chain{background: b, dispersion: k, forward: take(), backward: take(), emit: take()}
			c.weight = math.Log(prior*dispersion.prior) + m.forward(&c, observed)
			best = max(best, c.weight)
			m.chains = append(m.chains, c)
		}
	}
	m.chains = slices.DeleteFunc(m.chains, func(c chain) bool { return c.weight-best < negligible })
	total := 0.0
	for i := range m.chains {
		m.chains[i].weight = math.Exp(m.chains[i].weight - best)
		total += m.chains[i].weight
	}
	for i := range m.chains {
		m.chains[i].weight /= total
	}
	return m
}

// smooth runs the backward passes, which all but steady histories need.
func (m *model) smooth() {
	for i := range m.chains {
		m.backward(&m.chains[i])
	}
}

// steady returns the probability that the history has no episode at all.
func (m *model) steady() float64 {
	total := 0.0
	for _, c := range m.chains {
		p := c.weight
		for i, chance := range m.chances {
			p *= (1 - chance) * c.emit[i][c.background]
		}
		total += p
	}
	return total
}

func (m *model) release() { memories.Put(m.memory) }

// forward fills the chain's forward pass and returns its log likelihood.
func (m *model) forward(c *chain, observed []*likelihoods) float64 {
	b, rise := c.background, &riseFrom[c.background]
	var previous states
	good, bad := 1.0, 0.0
	logSum, product := 0.0, 1.0
	for i, p := range m.history {
		emit, now := &c.emit[i], &c.forward[i]
		*emit = observed[i][c.dispersion]
		switch p.Known {
		case Good:
			clear(emit[b+1:])
		case Bad:
			emit[b] = 0
		}
		begin := good * m.chances[i]
		good = (good - begin + bad*fixChance) * emit[b]
		bad = 0
		for d := b + 1; d < gridSize; d++ {
			previous[d] = (previous[d]*(1-fixChance) + begin*rise[d]) * emit[d]
			bad += previous[d]
		}
		total := good + bad
		scale := 1 / total
		previous[b] = good
		for s := b; s < gridSize; s++ {
			previous[s] *= scale
			emit[s] *= scale
		}
		*now, good, bad = previous, good*scale, bad*scale
		// A logarithm at every payload would cost more than all the rest.
		if product *= total; product < 1e-150 {
			logSum, product = logSum+math.Log(product), 1
		}
	}
	return logSum + math.Log(product)
}

// backward fills the chain's backward pass and adds its share to m.bad.
func (m *model) backward(c *chain) {
	b, rise := c.background, &riseFrom[c.background]
	var later states
	for s := range later {
		later[s] = 1
	}
	for i := len(m.history) - 1; i >= 0; i-- {
		c.backward[i] = later
		emit, now := &c.emit[i], &c.forward[i]
		good, begin, bad := emit[b]*later[b], 0.0, 0.0
		for d := b + 1; d < gridSize; d++ {
			bad += now[d] * later[d]
			stay := emit[d] * later[d]
			begin += rise[d] * stay
			if rise[d] > 0 {
				later[d] = (1-fixChance)*stay + fixChance*good
			}
		}
		later[b] = (1-m.chances[i])*good + m.chances[i]*begin
		m.bad[i] += c.weight * bad
	}
}
