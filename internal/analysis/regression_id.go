package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// sameRegression is how far apart in time a stored regression and its successor may lie.
const sameRegression = 2 * 24 * time.Hour

// InheritIDs returns, for each of the fresh regressions, the id of the old one that it continues, or zero.
func InheritIDs(old, fresh []ci.Regression) []int64 {
	type pair struct {
		id    int64
		fresh int
		apart time.Duration
	}
	before := func(a, b ci.Regression) bool { return !a.Open() && b.BeganAt.Sub(a.EndedAt) > sameRegression }
	var pairs []pair
	for i, f := range fresh {
		for _, o := range old {
			if o.Signature.ID == f.Signature.ID && !before(o, f) && !before(f, o) && shareStream(o, f) {
				pairs = append(pairs, pair{o.ID, i, o.BeganAt.Sub(f.BeganAt).Abs()})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.apart, b.apart) })
	ids, taken := make([]int64, len(fresh)), map[int64]bool{}
	for _, p := range pairs {
		if ids[p.fresh] == 0 && !taken[p.id] {
			ids[p.fresh], taken[p.id] = p.id, true
		}
	}
	return ids
}

// WithRetained returns the fresh regressions together with those of the old ones whose runs retention has
// dropped. Successors has the id of each of those, with its signature's successor if it has one. The remaining
// runs cannot tell how such a regression began, so a fresh one that continues it gives only its end.
func WithRetained(old, fresh []ci.Regression, successors map[int64]string) []ci.Regression {
	// A regression follows its failures to the signature that a rule or a new classifier gave them.
	moved := slices.Clone(old)
	for i, r := range moved {
		if successors[r.ID] != "" && slices.ContainsFunc(fresh, func(f ci.Regression) bool { return f.Signature.ID == successors[r.ID] }) {
			moved[i].Signature = ci.Signature{ID: successors[r.ID]}
		}
	}
	ids, all := InheritIDs(moved, fresh), slices.Clone(fresh)
	for _, r := range old {
		if _, retained := successors[r.ID]; !retained {
			continue
		}
		if i := slices.Index(ids, r.ID); i >= 0 {
			all[i] = withEndOf(r, fresh[i])
		} else {
			all = append(all, r)
		}
	}
	return all
}

// withEndOf returns r with the signature and the end of a later account of it.
func withEndOf(r, later ci.Regression) ci.Regression {
	r.Signature, r.EndedAt, r.RunsLost = later.Signature, later.EndedAt, max(r.RunsLost, later.RunsLost)
	r.Ranges, r.Untested = slices.Clone(r.Ranges), later.Untested
	for _, rng := range later.Ranges {
		if i := slices.IndexFunc(r.Ranges, func(own ci.Range) bool { return own.Stream == rng.Stream }); i >= 0 {
			r.Ranges[i].FixedIn = rng.FixedIn
		}
	}
	return r
}
