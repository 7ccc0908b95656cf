package view

import "github.com/flaketrail/flaketrail/internal/ci"

// Rate is how often something happened in the runs that could have shown it.
type Rate struct {
	Runs     int      `json:"runs"`
	Failures int      `json:"failures"`
	Rate     *float64 `json:"rate" doc:"Null without runs"`
	Low      *float64 `json:"low" doc:"Lower end of the 90% Wilson interval"`
	High     *float64 `json:"high" doc:"Upper end of the 90% Wilson interval"`
}

// NewRate works out a rate and its interval.
func NewRate(failures, runs int) Rate {
	r := Rate{Runs: runs, Failures: failures}
	if runs > 0 {
		count := ci.Count{Runs: runs, Shown: failures}
		low, high := count.Interval()
		r.Rate, r.Low, r.High = new(min(1, count.Rate())), &low, &high
	}
	return r
}
