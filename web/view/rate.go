package view

import "math"

// Rate is how often something happened in the runs that could have shown it.
type Rate struct {
	Runs     int      `json:"runs"`
	Failures int      `json:"failures"`
	Rate     *float64 `json:"rate" doc:"Null without runs"`
	Low      *float64 `json:"low" doc:"Lower end of the 90% Wilson interval"`
	High     *float64 `json:"high" doc:"Upper end of the 90% Wilson interval"`
}

// NewRate works out a rate and its interval. Wilson's interval stays honest for
// the handful of runs that most payloads have.
func NewRate(failures, runs int) Rate {
	r := Rate{Runs: runs, Failures: failures}
	if runs == 0 {
		return r
	}
	const z = 1.645 // 90%, as for ranges
	n := float64(runs)
	p := min(1, float64(failures)/n)
	centre := p + z*z/(2*n)
	spread := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	scale := 1 + z*z/n
	r.Rate = &p
	r.Low = new(min(p, max(0, (centre-spread)/scale)))
	r.High = new(max(p, min(1, (centre+spread)/scale)))
	return r
}
