package verdict

import (
	"maps"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// PeriodLength is the length of a period. Periods are counted from 1970, and
// window p holds the runs that started in periods p-1 and p. So each window
// depends on a bounded, fixed set of runs, however long the history is.
const PeriodLength = 28 * 24 * time.Hour

// PeriodOf returns the period that holds a time.
func PeriodOf(t time.Time) int { return int(t.Unix() / int64(PeriodLength/time.Second)) }

// PeriodStart returns the time at which a period begins.
func PeriodStart(period int) time.Time {
	return time.Unix(int64(period)*int64(PeriodLength/time.Second), 0).UTC()
}

// Join makes one signature's regressions of its rises, which are given by window.
// The windows that exist are those with runs in their later period.
func Join(rises map[int][]Rise, exists map[int]bool) []Rise {
	var joined []Rise
	for _, period := range slices.Sorted(maps.Keys(rises)) {
		earlier := len(joined)
		for _, r := range rises[period] {
			// The next window sees more of what followed, and at least two weeks of what
			// went before, or all there is.
			superseded := exists[period+1] && (!exists[period-1] || r.BeganAt.Sub(PeriodStart(period)) >= PeriodLength/2)
			if superseded {
				continue
			}
			continued := false
			for i := range joined[:earlier] {
				if joined[i].continuesAs(&r) {
					joined[i].extend(&r)
					continued = true
				}
			}
			if !continued && r.inherit(rises[period-1], joined[earlier:]) {
				joined = append(joined, r)
			}
		}
	}
	return joined
}

// inherit completes a rise with the previous window's account of it, and reports whether it is listed. A rise that was listed
// stays so while the runs bear it out, though this window has fewer from before it. Taken are those that this window has listed.
func (r *Rise) inherit(previous, taken []Rise) bool {
	for i := range previous {
		switch p := &previous[i]; {
		case !p.continuesAs(r):
		case r.OpenLeft && p.OpenLeft && p.BeganAt.Before(r.BeganAt):
			r.startWith(p)
		case p.Listed && !r.Listed && !r.Beneath && r.hasOnset():
			r.Listed, r.Effects = true, p.Effects
		}
	}
	return r.Listed && !slices.ContainsFunc(taken, func(o Rise) bool { return o.Test != r.Test && o.continuesAs(r) })
}

// startWith moves the start of a rise that has no onset back to that of an earlier account of it.
func (r *Rise) startWith(earlier *Rise) {
	r.BeganAt, r.Ranges = earlier.BeganAt, slices.Clone(r.Ranges)
	for i, rng := range r.Ranges {
		if at := earlier.rangeIn(rng.Stream); at >= 0 {
			r.Ranges[i] = earlier.Ranges[at]
			r.Ranges[i].FixedIn = rng.FixedIn
		}
	}
}

// continuesAs reports whether a later window's rise is this one again.
func (r *Rise) continuesAs(next *Rise) bool {
	// The rise of another test does not continue this one, unless it is listed in its place.
	otherTest := next.Test != "" && next.Test != r.Test && !next.Listed
	// Nor does a standing flake of a few of its jobs keep it open.
	localFlake := next.OpenLeft && !next.Ended && !next.Listed && 2*len(next.Families) < len(r.Families)
	if !r.sharesStream(next) || !r.overlaps(next) || otherTest || localFlake {
		return false
	}
	return next.OpenLeft || next.BeganAt.Sub(r.BeganAt).Abs() <= together
}

// Subside ends a rise above a standing flake if the runs since it was last seen are nearer the rate before it than its own.
// One window can be too short to see that fall, and the next has too little of the rise.
func (r *Rise) Subside(since Count) {
	fellBack := since.Rate() <= (r.Before.Rate()+r.During.Rate())/2 && contrast(since, r.During) >= leastContrast
	// Without sightings, nothing tells which of the later runs could have shown it.
	if fellBack && since.Shown >= LeastSightings && r.hasOnset() && r.Test == "" {
		r.Ended, r.Subsided = true, true
	}
}

// extend keeps the rise's onset and takes its end from a later window.
func (r *Rise) extend(next *Rise) {
	r.LastSeenAt, r.Ended = ci.Later(r.LastSeenAt, next.LastSeenAt), next.Ended
	r.Ranges = slices.Clone(r.Ranges)
	for _, rng := range next.Ranges {
		if at := r.rangeIn(rng.Stream); at >= 0 && next.Release == r.Release {
			r.Ranges[at].FixedIn = rng.FixedIn
		} else if next.Verdict == r.Verdict && next.Release == r.Release {
			r.Ranges = append(r.Ranges, rng)
		}
	}
	lost := map[int]int{}
	maps.Copy(lost, r.Lost)
	for period, n := range next.Lost {
		lost[period] = max(lost[period], n)
	}
	r.Lost, r.Streams, r.Families = lost, slices.Concat(r.Streams, next.Streams), slices.Concat(r.Families, next.Families)
	if next.Listed && next.Minor == "" {
		r.Minor, r.ShiftFrom = "", "" // it has begun to cost runs
	}
	for _, effect := range next.Effects {
		if !slices.Contains(r.Effects, effect) {
			r.Effects = append(slices.Clip(r.Effects), effect)
		}
	}
	r.tidy()
}
