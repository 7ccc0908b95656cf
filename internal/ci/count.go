package ci

import "math"

// Count is how many runs could have shown something, and how many of them did.
type Count struct {
	Runs  int `json:"runs"`
	Shown int `json:"shown"`
}

// Plus returns the sum of two counts.
func (c Count) Plus(o Count) Count { return Count{c.Runs + o.Runs, c.Shown + o.Shown} }

// Minus returns the count without a part of it.
func (c Count) Minus(o Count) Count { return Count{c.Runs - o.Runs, c.Shown - o.Shown} }

// Rate returns the share of the runs that showed it, or zero without runs.
func (c Count) Rate() float64 { return float64(c.Shown) / float64(max(c.Runs, 1)) }

// Mostly reports whether more than half of the runs showed it, and at least two did.
func (c Count) Mostly() bool { return c.Shown >= 2 && c.Rate() > 0.5 }

// LogLikelihood returns the log likelihood of the runs at their own rate.
func (c Count) LogLikelihood() float64 {
	if c.Shown == 0 || c.Shown == c.Runs {
		return 0
	}
	return float64(c.Shown)*math.Log(c.Rate()) + float64(c.Runs-c.Shown)*math.Log(1-c.Rate())
}

// Interval returns the 90% Wilson interval of the rate, which holds even for the
// handful of runs that most payloads have. Without runs it is 0 to 1.
func (c Count) Interval() (low, high float64) {
	if c.Runs == 0 {
		return 0, 1
	}
	const z = 1.645
	n, p := float64(c.Runs), min(1, c.Rate())
	centre := p + z*z/(2*n)
	spread := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	scale := 1 + z*z/n
	return min(p, max(0, (centre-spread)/scale)), max(p, min(1, (centre+spread)/scale))
}
