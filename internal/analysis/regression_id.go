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
