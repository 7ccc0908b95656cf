package verdict

import (
	"maps"
	"math"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// A scope tells, by family, whose runs are looked at.
type scope []bool

func (s scope) size() (n int) {
	for _, in := range s {
		if in {
			n++
		}
	}
	return n
}

// scopes returns where to look for rises. The broad ones are the jobs that ever showed the subject, and
// those that show it far more than the rest. The narrow ones are each of those jobs, and each variant
// of them: a break of one job would drown in the runs of the others.
func (t *trial) scopes() (broad, narrow []scope) {
	const deviations = 3
	affected, hot := make(scope, len(t.families)), make(scope, len(t.families))
	for _, s := range t.subject.Sightings {
		if t.marks[s.Run] == shown {
			affected[t.familyOf[t.Runs[s.Run].Job]] = true
		}
	}
	counts := make([]Count, len(t.families))
	var all Count
	for f, family := range t.families {
		if affected[f] {
			counts[f] = t.count(family)
			all = all.Plus(counts[f])
		}
	}
	for f, c := range counts {
		expected := float64(c.Runs) * all.Rate()
		hot[f] = float64(c.Shown) > expected+deviations*math.Sqrt(expected*(1-all.Rate()))+0.5
	}
	if broad = []scope{affected}; slices.Contains(hot, true) {
		broad = append(broad, hot)
	}

	for _, group := range t.groups(affected) {
		sightings := 0
		for _, f := range group {
			sightings += counts[f].Shown
		}
		if sightings < LeastSightings {
			continue
		}
		in := make(scope, len(t.families))
		for _, f := range group {
			in[f] = true
		}
		if same := func(other scope) bool { return slices.Equal(in, other) }; !slices.ContainsFunc(broad, same) && !slices.ContainsFunc(narrow, same) {
			narrow = append(narrow, in)
		}
	}
	return broad, narrow
}

// groups returns the families in scope by each value of each dimension, and then one by one.
func (w *Window) groups(in scope) (groups [][]int) {
	for _, d := range ci.Dimensions {
		byValue := map[string][]int{}
		for f, family := range w.families {
			if in[f] && family.variant.Get(d) != "" {
				byValue[family.variant.Get(d)] = append(byValue[family.variant.Get(d)], f)
			}
		}
		for _, value := range slices.Sorted(maps.Keys(byValue)) {
			groups = append(groups, byValue[value])
		}
	}
	for f := range w.families {
		if in[f] {
			groups = append(groups, []int{f})
		}
	}
	return groups
}
