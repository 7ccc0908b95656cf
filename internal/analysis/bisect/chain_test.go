package bisect

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// The recurrences must give what a plain sum over every path gives.
func TestPosteriorEqualsTheSumOverAllPaths(t *testing.T) {
	t.Parallel()
	history := []Payload{{4, 0, 3, Unknown}, {0, 0, 20, Unknown}, {3, 1, 1, Unknown}, {5, 4, 7, Unknown}, {40, 31, -1, Unknown}, {2, 0, 2, Unknown}}
	const anchor = 4
	m := fit(history)
	m.smooth()

	bad, onset := make([]float64, len(history)), make([]float64, len(history))
	var observed []*likelihoods
	for _, p := range history {
		observed = append(observed, likelihoodsOf(p))
	}
	total := 0.0
	var walk func(k, b int, path []int, p float64)
	walk = func(k, b int, path []int, p float64) {
		i := len(path)
		if i == len(history) {
			total += p
			for j, state := range path {
				if state != b {
					bad[j] += p
				}
			}
			if began := anchor; path[anchor] != b {
				for began > 0 && path[began-1] != b {
					began--
				}
				onset[began] += p
			}
			return
		}
		step := func(state int, chance float64) {
			if chance > 0 {
				walk(k, b, append(path, state), p*chance*observed[i][k][state])
			}
		}
		if i > 0 && path[i-1] != b {
			step(path[i-1], 1-fixChance)
			step(b, fixChance)
			return
		}
		step(b, 1-m.chances[i])
		for d := b + 1; d < gridSize; d++ {
			step(d, m.chances[i]*riseFrom[b][d])
		}
	}
	for k, dispersion := range dispersions {
		for b, prior := range backgroundPrior {
			walk(k, b, nil, prior*dispersion.prior)
		}
	}
	for i := range onset {
		onset[i] /= bad[anchor]
	}
	for i := range bad {
		bad[i] /= total
	}

	near := cmpopts.EquateApprox(0, 1e-9)
	if diff := cmp.Diff(bad, m.bad, near); diff != "" {
		t.Errorf("probability of being bad (-paths +recurrence):\n%s", diff)
	}
	if diff := cmp.Diff(onset, m.episode(core{anchor, anchor}, 0).Onset, near); diff != "" {
		t.Errorf("onset (-paths +recurrence):\n%s", diff)
	}
}
