package bisect

import "math"

// The priors and thresholds. docs/bisection.md gives what they achieve.
const (
	// rangeMass is the least probability that a range is given. It lies above the
	// promised 90%, to leave room for histories that the model describes less well.
	rangeMass = 0.92
	// onsetsPerHistory is the expected number of episodes. It does not grow with
	// a history's length, so a long history raises no more false alarms than a short one.
	onsetsPerHistory = 0.5
	// shortestHistory keeps a handful of payloads from expecting an episode as much as a month does.
	shortestHistory = 30.0
	// fixChance is the probability that an episode is fixed by the next payload.
	fixChance = 0.012
	// openLeftChance is the probability that a history begins inside an episode.
	openLeftChance = 0.005
	// reportOdds are the odds at which an episode is reported.
	reportOdds = 2.5
	// withinOdds are those for a further rise inside an episode.
	withinOdds = 100.0
	// gapOdds are those that the runs between two episodes must give for the background.
	gapOdds = 10.0
	// fixProbability is the probability at which a fix is reported.
	fixProbability = 0.8
	// A history always fails when its rate is at least alwaysRate, at alwaysOdds against a coin.
	alwaysRate = 0.9
	alwaysOdds = 100.0
	// An episode adds failures to the background. Adding less than leastRise of the
	// passing runs, or less than half the background again, is not told from noise.
	leastRise = 0.04
)

// rates is the grid of failure rates.
var rates = [...]float64{0.001, 0.01, 0.03, 0.08, 0.14, 0.2, 0.3, 0.42, 0.55, 0.68, 0.82, 0.92, 0.998}

const gridSize = len(rates)

// backgroundPrior is the probability of each rate as a background. Most signatures are rare.
var backgroundPrior = [gridSize]float64{0.33, 0.16, 0.15, 0.12, 0.06, 0.07, 0.04, 0.03, 0.015, 0.012, 0.008, 0.005, 0}

// risePrior weighs the rates of an episode. Many faults fail every run.
var risePrior = [gridSize]float64{0, 0, 0, 0.01, 0.06, 0.07, 0.11, 0.07, 0.12, 0.18, 0.04, 0.04, 0.32}

// Runs of one payload share the state of the cloud and of CI that day, so a payload's own rate is drawn
// from a beta distribution around the history's. The concentration is how many
// runs that rate is worth: the lower, the more runs fail together.
var dispersions = [...]struct{ concentration, prior float64 }{{40, 0.9}, {2, 0.1}}

// riseFrom[b][d] is the probability that an episode over background b has rate d.
var riseFrom = func() (table [gridSize][gridSize]float64) {
	for b, background := range rates {
		total := 0.0
		for d, rate := range rates {
			if rate-background >= max(leastRise, min(background, 1-background)/2) {
				table[b][d] = risePrior[d]
				total += risePrior[d]
			}
		}
		for d := b + 1; d < gridSize; d++ {
			table[b][d] /= total
		}
	}
	return table
}()

// onsetChances sets, for each payload, the probability that an episode begins there.
func onsetChances(history []Payload, chances []float64) {
	known, total := 0.0, 0.0
	for _, p := range history {
		if p.Changes >= 0 {
			known, total = known+1, total+p.Changes
		}
	}
	each := onsetsPerHistory / max(float64(len(history)), shortestHistory)
	for i, p := range history {
		weight := 1.0
		if p.Changes >= 0 && total > 0 {
			// Even a payload without pull requests has rebuilt images.
			weight = max(p.Changes*known/total, 0.03)
		}
		chances[i] = min(each*weight, 0.5)
	}
	chances[0] = openLeftChance
}

// likelihoods is the probability of a payload's runs at each rate, relative to the best rate.
type likelihoods [len(dispersions)][gridSize]float64

// Nearly all payloads have few runs, so theirs are computed once.
const tabulatedRuns = 32

var tabulated = func() (table [tabulatedRuns + 1][]likelihoods) {
	for runs := range table {
		for failures := range runs + 1 {
			table[runs] = append(table[runs], *computeLikelihoods(runs, failures))
		}
	}
	return table
}()

func likelihoodsOf(p Payload) *likelihoods {
	if p.Runs <= tabulatedRuns {
		return &tabulated[p.Runs][p.Failures]
	}
	return computeLikelihoods(p.Runs, p.Failures)
}

func computeLikelihoods(runs, failures int) *likelihoods {
	var l likelihoods
	best := math.Inf(-1)
	for k, dispersion := range dispersions {
		for r, rate := range rates {
			a, b := dispersion.concentration*rate, dispersion.concentration*(1-rate)
			l[k][r] = LogBeta(a+float64(failures), b+float64(runs-failures)) - LogBeta(a, b)
			best = max(best, l[k][r])
		}
	}
	for k := range l {
		for r := range l[k] {
			// The floor keeps products of these from vanishing.
			l[k][r] = max(math.Exp(l[k][r]-best), 1e-40)
		}
	}
	return &l
}

// LogBeta returns the logarithm of the beta function.
func LogBeta(a, b float64) float64 {
	la, _ := math.Lgamma(a)
	lb, _ := math.Lgamma(b)
	lab, _ := math.Lgamma(a + b)
	return la + lb - lab
}
