package suspect

import (
	"math"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// A Case is a failure whose culprit is known, among the changes of its range.
type Case struct {
	// Culprit is the URL of one of the changes, or empty if none of them was to blame.
	Culprit  string
	Evidence Evidence // without streams and overlaps
	Around   string   // as Around returns it
	Changes  []ci.Change
	Diffs    map[string]ci.Diff // by URL
}

// Figures say how well some weights do. Each case with a culprit is tried twice: as it is, and without its culprit.
type Figures struct {
	// First, TopThree and Reverts are shares of the cases with a culprit.
	First, TopThree, Reverts float64
	// WrongReverts and WrongNames are the shares of all trials that convict, or name first, an innocent change.
	WrongReverts, WrongNames float64
	// Calibration is the mean gap between the first suspect's probability and how often it is right, in three bands.
	Calibration float64
	// Loss is the mean surprise at the truth, in nats.
	Loss float64
}

// Weight is one row of the table of weights.
type Weight struct {
	Name              string
	Judged, Used, Fit float64
}

// Fitting is what Fit finds.
type Fitting struct {
	Weights []Weight // the rows that are fitted
	// Used is for the weights in use, and Fit for those fitted on all cases. In CrossValidated each case
	// is ranked with weights fitted on the others.
	Used, Fit, CrossValidated Figures
	// Ranked has each case's suspects under the weights in use, and Innocent those without its culprit.
	Ranked, Innocent [][]ci.Suspect
}

// A trial is a case, with or without its culprit.
type trial struct {
	lineup
	evidence Evidence
	culprit  string
	fold     int
}

// maxFolds is into how many parts the cases are split for cross-validation.
const maxFolds = 10

// Fit finds the weights under which the cases are likeliest, and measures them.
func Fit(cases []Case) (f Fitting) {
	var trials []trial
	for i, c := range cases {
		t := c.trial(i % maxFolds)
		trials, f.Ranked, f.Innocent = append(trials, t), append(f.Ranked, t.rank(&used)), append(f.Innocent, nil)
		if culprit := c.Culprit; culprit != "" {
			c.Culprit, c.Changes = "", slices.DeleteFunc(slices.Clone(c.Changes), func(c ci.Change) bool { return c.URL == culprit })
			t = c.trial(i % maxFolds)
			trials, f.Innocent[i] = append(trials, t), t.rank(&used)
		}
	}
	all, byFold := fit(trials), make([]weights, min(len(cases), maxFolds))
	for fold := range byFold {
		byFold[fold] = fit(slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.fold == fold }))
	}
	f.Used = measure(trials, func(trial) *weights { return &used })
	f.Fit = measure(trials, func(trial) *weights { return &all })
	f.CrossValidated = measure(trials, func(t trial) *weights { return &byFold[t.fold] })
	for kind, row := range table {
		if row.fitted {
			f.Weights = append(f.Weights, Weight{row.name, row.judged, row.used, all[kind]})
		}
	}
	return f
}

func (c Case) trial(fold int) trial {
	e := c.Evidence
	e.Streams = []Stream{{Payloads: []Payload{{Tag: "the range", Probability: 1, Known: true, Changes: c.Changes}}}}
	e.Overlaps = NewDiffs(c.Changes, c.Diffs).Match(e.Text(), c.Around)
	return trial{lineUp(e), e, c.Culprit, fold}
}

func (t trial) rank(w *weights) []ci.Suspect { return Shortlist(t.suspects(t.evidence, w)) }

// loss is the surprise at the truth under some weights.
func (t trial) loss(w *weights) float64 {
	none := 1.0
	for i, p := range t.probabilities(w) {
		if t.culprit != "" && t.candidates[i].URL == t.culprit {
			return -math.Log(p)
		}
		none -= p
	}
	return -math.Log(none)
}

// fit moves one weight at a time for as long as that helps, in ever smaller steps. It costs half a nat
// to move a weight by a factor of e from what was judged, so a weight moves only as far as the cases demand.
func fit(trials []trial) (w weights) {
	cost := func() (sum float64) {
		for _, t := range trials {
			sum += t.loss(&w)
		}
		for kind, row := range table {
			sum += math.Pow(math.Log(w[kind]/row.judged), 2) / 2
		}
		return sum
	}
	for kind, row := range table {
		w[kind] = row.judged
	}
	least := cost()
	for step := 2.0; step > 1.04; {
		before := least
		for kind, row := range table {
			for _, by := range []float64{step, 1 / step} {
				if !row.fitted {
					break
				}
				w[kind] *= by
				if c := cost(); c < least {
					least = c
					break
				}
				w[kind] /= by
			}
		}
		if least == before {
			step = math.Sqrt(step)
		}
	}
	return w
}

func measure(trials []trial, weightsFor func(trial) *weights) (f Figures) {
	one := func(holds bool) float64 {
		if holds {
			return 1
		}
		return 0
	}
	var guilty float64
	var gaps [3]float64
	for _, t := range trials {
		suspects := t.rank(weightsFor(t))
		guilty, f.Loss = guilty+one(t.culprit != ""), f.Loss+t.loss(weightsFor(t))
		if len(suspects) == 0 {
			continue
		}
		first := suspects[0]
		rank := slices.IndexFunc(suspects, func(s ci.Suspect) bool { return t.culprit != "" && s.URL == t.culprit })
		f.First += one(rank == 0)
		f.TopThree += one(rank >= 0 && rank < 3)
		f.Reverts += one(rank == 0 && Convicts(first, false))
		f.WrongReverts += one(rank != 0 && Convicts(first, false))
		f.WrongNames += one(rank != 0 && first.StandsOut())
		gaps[int(one(first.Probability >= 0.3)+one(first.Probability >= 0.7))] += first.Probability - one(rank == 0)
	}
	n, guilty := float64(max(len(trials), 1)), max(guilty, 1)
	return Figures{
		First: f.First / guilty, TopThree: f.TopThree / guilty, Reverts: f.Reverts / guilty,
		WrongReverts: f.WrongReverts / n, WrongNames: f.WrongNames / n, Loss: f.Loss / n,
		Calibration: (math.Abs(gaps[0]) + math.Abs(gaps[1]) + math.Abs(gaps[2])) / n,
	}
}
