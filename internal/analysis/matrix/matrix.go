// Package matrix decides which upgrade edges are bad. An edge has few runs, so one
// failure marks nothing: the edge needs a regression behind it, or more failures
// than chance gives the same jobs.
package matrix

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// minLost is how many runs a regression must cost an edge, and minSourceLost a source.
	minLost       = 2
	minSourceLost = 3
	// Without a regression, an edge needs minFailures, and luck must give as many at most this often.
	minFailures = 3
	maxChance   = 0.01
)

// Run is a success or a failure that upgraded from one payload to another.
type Run struct {
	Job       ci.Job
	Stream    string
	From, To  string // From is empty when unknown
	StartedAt time.Time
	Failed    bool
	Phase     ci.Phase
	Cause     ci.Signature // the leading one; zero if it has none
}

// upgraded reports whether the run says anything about its edge.
func (r Run) upgraded() bool { return !r.Failed || r.Phase.Reached(ci.PhaseUpgrade) }

// Count is the runs of an edge or a source.
type Count struct {
	Runs     int // that reached the upgrade
	Failures int
	Early    int // that failed before the upgrade
	Unplaced int // that failed, and left nothing that tells where
	Outage   int // of Failures, those that an outage explains
}

// Finding is why an edge or a source is bad.
type Finding struct {
	// Verdict is that of the regression that cost it the runs. It is empty if only their number tells.
	Verdict    ci.Verdict
	Cause      ci.Signature     // zero if none of the runs has one
	ConfinedTo ci.VariantFilter // of the regression
	Job        string           // set if the finding holds for this job only
	// Failures out of Runs are the evidence, within ConfinedTo or Job. An edge from a bad source has the source's.
	Failures, Runs int
}

// Edge is the upgrade from one payload to another.
type Edge struct {
	From, To string
	Count
	Bad *Finding
}

// Source is a version upgraded from.
type Source struct {
	Tag string
	Count
	Bad *Finding
}

// Matrix is the upgrades into one release.
type Matrix struct {
	Sources []Source
	Edges   []Edge
}

// explained is a run with the rise that failed it, if one did.
type explained struct {
	Run
	rise *ci.Regression
}

// Build judges the runs of one release, which all have a From. Its streams are taken
// together, since they upgrade from the same versions. The lists are in text order.
func Build(runs []Run, regressions []ci.Regression) Matrix {
	rises := map[string][]*ci.Regression{}
	for i, reg := range regressions {
		for _, sig := range append([]ci.Signature{reg.Signature}, reg.Effects...) {
			rises[sig.ID] = append(rises[sig.ID], &regressions[i])
		}
	}
	all := make([]explained, len(runs))
	for i, r := range runs {
		all[i] = explained{r, riseOf(r, rises[r.Cause.ID])}
	}
	usual := unexplainedByJob(all)

	var m Matrix
	for _, fromSource := range groups(all, func(r explained) string { return r.From }) {
		source := Source{Tag: fromSource[0].From, Count: count(fromSource)}
		source.Bad = lostToRise(fromSource, minSourceLost, ci.VerdictSourceVersion)
		m.Sources = append(m.Sources, source)
		for _, on := range groups(fromSource, func(r explained) string { return r.To }) {
			edge := Edge{From: source.Tag, To: on[0].To, Count: count(on)}
			if source.Bad != nil && lostToRise(on, 1, ci.VerdictSourceVersion) != nil {
				edge.Bad = source.Bad // the source's other runs bear it out
			} else {
				edge.Bad = cmp.Or(lostToRise(on, minLost, ci.VerdictRegression, ci.VerdictSourceVersion), unusual(on, usual))
			}
			m.Edges = append(m.Edges, edge)
		}
	}
	return m
}

func riseOf(r Run, candidates []*ci.Regression) *ci.Regression {
	for _, reg := range candidates {
		during := reg.LastedInto(r.StartedAt, r.StartedAt)
		if r.Failed && during && slices.Contains(reg.Streams, r.Stream) && reg.ConfinedTo.Matches(r.Job.Variant) {
			return reg
		}
	}
	return nil
}

// groups splits runs by a key, in the order of the keys.
func groups(runs []explained, key func(explained) string) [][]explained {
	byKey := map[string][]explained{}
	for _, r := range runs {
		byKey[key(r)] = append(byKey[key(r)], r)
	}
	var split [][]explained
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		split = append(split, byKey[k])
	}
	return split
}

func (r explained) inOutage() bool { return r.rise != nil && r.rise.Verdict == ci.VerdictOutage }

func count(runs []explained) (c Count) {
	for _, r := range runs {
		switch {
		case !r.Failed:
			c.Runs++
		case r.Phase == "":
			c.Unplaced++
		case !r.upgraded():
			c.Early++
		case r.inOutage():
			c.Runs, c.Failures, c.Outage = c.Runs+1, c.Failures+1, c.Outage+1
		default:
			c.Runs, c.Failures = c.Runs+1, c.Failures+1
		}
	}
	return c
}

// lostToRise finds the rise that failed the most runs, if those are enough and at least half of the runs in its variant.
func lostToRise(runs []explained, enough int, verdicts ...ci.Verdict) (found *Finding) {
	tried := map[*ci.Regression]bool{nil: true}
	for _, first := range runs {
		rise := first.rise
		if tried[rise] || !slices.Contains(verdicts, rise.Verdict) {
			continue
		}
		tried[rise] = true
		f := Finding{Verdict: rise.Verdict, Cause: rise.Signature, ConfinedTo: rise.ConfinedTo}
		for _, r := range runs {
			if r.upgraded() && rise.ConfinedTo.Matches(r.Job.Variant) {
				f.Runs++
				if r.rise == rise {
					f.Failures++
				}
			}
		}
		if f.Failures >= enough && 2*f.Failures >= f.Runs && (found == nil || f.Failures > found.Failures) {
			found = &f
		}
	}
	return found
}

// unexplainedByJob counts each family's runs that no rise failed, which give its usual failure rate.
func unexplainedByJob(runs []explained) map[string]Count {
	counts := map[string]Count{}
	for _, ofJob := range groups(runs, func(r explained) string { return r.Job.Family }) {
		family := ofJob[0].Job.Family
		counts[family] = count(slices.DeleteFunc(ofJob, func(r explained) bool { return r.rise != nil }))
	}
	return counts
}

// unusual finds that most of an edge's runs failed, or most of one job's, and that the same jobs do better elsewhere.
func unusual(edge []explained, usual map[string]Count) *Finding {
	runs := slices.DeleteFunc(slices.Clone(edge), func(r explained) bool { return !r.upgraded() || r.inOutage() })
	here := unexplainedByJob(runs)
	judge := func(runs []explained, job string) *Finding {
		c, expected := count(runs), 0.0
		for _, r := range runs {
			all, own := usual[r.Job.Family], here[r.Job.Family]
			// A job with no other runs is taken to fail one in four.
			expected += float64(all.Failures-own.Failures+1) / float64(all.Runs-own.Runs+4)
		}
		if c.Failures < minFailures || 2*c.Failures <= c.Runs || atLeast(c.Failures, c.Runs, expected/float64(c.Runs)) > maxChance {
			return nil
		}
		return &Finding{Cause: commonestCause(runs), Job: job, Failures: c.Failures, Runs: c.Runs}
	}
	found := judge(runs, "")
	for _, ofJob := range groups(runs, func(r explained) string { return r.Job.Family }) {
		if found == nil {
			found = judge(ofJob, ofJob[len(ofJob)-1].Job.Name)
		}
	}
	return found
}

// atLeast is the chance of k or more failures in n runs that each fail at a rate between 0 and 1.
func atLeast(k, n int, rate float64) (chance float64) {
	logFactorial := func(i int) float64 { v, _ := math.Lgamma(float64(i + 1)); return v }
	for i := k; i <= n; i++ {
		chance += math.Exp(logFactorial(n) - logFactorial(i) - logFactorial(n-i) + float64(i)*math.Log(rate) + float64(n-i)*math.Log1p(-rate))
	}
	return chance
}

func commonestCause(runs []explained) (cause ci.Signature) {
	most := 0
	for _, led := range groups(runs, func(r explained) string { return r.Cause.ID }) {
		if led[0].Cause.ID != "" && len(led) > most {
			cause, most = led[0].Cause, len(led)
		}
	}
	return cause
}
