package advice

import (
	"cmp"
	"slices"

	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// What a failure weighs in one blocking job. A run's leading cause weighs 1.
const (
	causeWeight  = 0.5 // also of an effect that an aggregator names
	effectWeight = 0.2
	unreadWeight = 0.3
	// Beyond this many signatures in a run, they share the weight of this many. The leading one keeps half.
	massFailure = 5
	// maxFaults bounds the signatures that are looked up and ranked.
	maxFaults = 50
)

// Fault is one signature in a payload's failed runs.
type Fault struct {
	Signature ci.Signature
	Weight    float64  // summed over the blocking jobs; zero if it failed none
	Blocked   []string // the blocking jobs that it failed, as the job results name them
	Runs      []Run    // that showed it, those of blocking jobs first

	// Sighted says which runs could have shown it.
	Sighted exposure.Subject

	tests, jobs []string
	effect      bool     // it is no run's cause
	ledBy       []string // the leading causes of its runs
	named       bool     // an aggregator failed the payload for its test
}

// Weighing is what failed in a payload.
type Weighing struct {
	Faults  []Fault        // the weightiest first
	Unread  []ci.JobResult // blocking jobs that failed, and nothing says why
	omitted int
}

// Weigh finds every failure of the blocking jobs that failed, and the leading cause of each other failed run.
func Weigh(payload ci.Payload, runs []Run) Weighing {
	var (
		w Weighing
		s = weigher{byID: map[string]*Fault{}, weighed: map[ci.RunKey]bool{}}
	)
	failed := slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return r.Cause == "" })
	for _, result := range failedBlocking(payload, runs) {
		own, read := runsOf(result, runs)
		if !s.weighJob(result.Name, own, failed) || !read {
			w.Unread = append(w.Unread, result)
		}
	}
	for _, run := range failed {
		for _, f := range run.Failures {
			// An aggregator's other verdicts only repeat its members' failures.
			if !s.weighed[run.RunKey] && !run.Aggregator && (f.Signature.ID == run.Cause || s.byID[f.Signature.ID] != nil) {
				s.note(run, f, f.Signature.ID == run.Cause && s.byID[run.Cause] == nil)
			}
		}
	}

	slices.SortStableFunc(s.faults, func(a, b *Fault) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(len(b.Runs), len(a.Runs)))
	})
	for i, f := range s.faults {
		if i < maxFaults {
			w.Faults = append(w.Faults, *f)
		} else if f.Weight > 0 && !f.effect {
			w.omitted++
		}
	}
	return w
}

// failedBlocking returns the results that stand against a payload. Where the
// release controller has forgotten them, any job that failed may have blocked.
func failedBlocking(payload ci.Payload, runs []Run) []ci.JobResult {
	if payload.Phase != ci.UnknownPhase {
		return slices.DeleteFunc(slices.Clone(payload.Results), func(r ci.JobResult) bool {
			return !r.Blocking || r.State != ci.ResultFailed && !failedWhilePending(r, runs)
		})
	}
	var results []ci.JobResult
	for _, run := range runs {
		if run.Outcome == ci.Failed && !slices.ContainsFunc(results, func(r ci.JobResult) bool { return r.Name == run.Family }) {
			results = append(results, ci.JobResult{
				Name: run.Family, State: ci.ResultFailed, Attempts: []ci.Attempt{{Job: run.Job, BuildID: run.BuildID}},
			})
		}
	}
	return results
}

func isOf(result ci.JobResult, run Run) bool {
	return slices.ContainsFunc(result.Attempts, func(a ci.Attempt) bool { return a.Job == run.Job })
}

// failedWhilePending reports whether the run that a pending result waits for is stored as failed,
// and no other run of the job passed. The result stays pending for good if its payload is pruned meanwhile.
func failedWhilePending(result ci.JobResult, runs []Run) (failed bool) {
	if result.State != ci.ResultPending {
		return false
	}
	for _, run := range runs {
		if !isOf(result, run) {
			continue
		}
		if run.Outcome == ci.Success {
			return false
		}
		failed = failed || run.Outcome == ci.Failed && run.BuildID == result.Attempts[0].BuildID
	}
	return failed
}

// runsOf returns the explained failures of a result's job on this payload, the
// one that decided first, and whether that one is among them.
func runsOf(result ci.JobResult, runs []Run) (own []Run, read bool) {
	for _, run := range runs {
		if run.Cause == "" || !isOf(result, run) {
			continue
		}
		if run.BuildID == result.Attempts[0].BuildID {
			own, read = slices.Insert(own, 0, run), true
		} else {
			own = append(own, run)
		}
	}
	return own, read
}

// A weigher sums the weights of signatures over jobs.
type weigher struct {
	faults  []*Fault
	byID    map[string]*Fault
	weighed map[ci.RunKey]bool
}

// weighJob adds one blocking job. It reports false for an aggregator that names
// no test, if its members are not there to say what went wrong.
func (s *weigher) weighJob(name string, own, failed []Run) (told bool) {
	told = true
	named := map[string]bool{}
	var runs []Run
	for _, run := range own {
		if !run.Aggregator {
			runs = append(runs, run)
			continue
		}
		s.weighed[run.RunKey] = true
		members, rest := resolve(run, failed)
		for _, f := range run.Failures {
			named[f.Test] = f.Test != "" && f.Role == ci.Cause
		}
		if runs = append(runs, members...); len(rest) > 0 {
			told = told && (rest[0].Test != "" || rest[0].Phase == ci.PhaseInfrastructure)
			run.Cause, run.Failures = rest[0].Signature.ID, rest
			runs = append(runs, run)
		}
	}

	weights := map[string]float64{}
	for _, run := range runs {
		s.weighed[run.RunKey] = true
		signatures := map[string]bool{}
		for _, f := range run.Failures {
			signatures[f.Signature.ID] = true
		}
		for _, f := range run.Failures {
			weight := min(1, massFailure/float64(len(signatures)))
			switch {
			case f.Signature.ID == run.Cause:
				weight = max(weight, causeWeight)
			case f.Role == ci.Cause || named[f.Test]:
				weight *= causeWeight
			default:
				weight *= effectWeight
			}
			weights[f.Signature.ID] = max(weights[f.Signature.ID], weight)
			fault := s.note(run, f, f.Role == ci.Cause)
			fault.named = fault.named || named[f.Test]
		}
	}
	for id, weight := range weights {
		s.byID[id].Weight += weight
		s.byID[id].Blocked = append(s.byID[id].Blocked, name)
	}
	return told
}

// resolve replaces an aggregator's verdicts with the members that failed the
// same tests, since only they say why. It returns those, and the verdicts that are left.
func resolve(aggregator Run, failed []Run) (members []Run, rest []Failure) {
	for _, verdict := range aggregator.Failures {
		if verdict.Role != ci.Cause {
			continue
		}
		found := false
		for _, run := range failed {
			if !aggregator.judgedBy(verdict.Test, run) {
				continue
			}
			if found = true; !slices.ContainsFunc(members, func(m Run) bool { return m.RunKey == run.RunKey }) {
				members = append(members, run)
			}
		}
		if !found {
			rest = append(rest, verdict)
		}
	}
	return members, rest
}

// judgedBy reports whether a failed run is a member that failed one of an aggregator's tests, or any if test is empty.
// If the aggregator's log names no members, a run of the same variant is taken for one.
func (r Run) judgedBy(test string, run Run) bool {
	showsTest := test == "" || slices.ContainsFunc(run.Failures, func(f Failure) bool { return f.Test == test })
	if len(r.Members) > 0 {
		return slices.ContainsFunc(r.Members, func(m ci.Member) bool { return m.Key() == run.RunKey && (showsTest || slices.Contains(m.Failed, test)) })
	}
	a, v := r.Variant, run.Variant
	sameVariant := (v.Platform == a.Platform || a.Platform == "") && v.Topology == a.Topology && v.Upgrade == a.Upgrade
	return !run.Aggregator && sameVariant && showsTest
}

// note records that a run showed a failure.
func (s *weigher) note(run Run, f Failure, asCause bool) *Fault {
	fault := s.byID[f.Signature.ID]
	if fault == nil {
		fault = &Fault{Signature: f.Signature, effect: true}
		s.byID[f.Signature.ID], s.faults = fault, append(s.faults, fault)
	}
	fault.effect = fault.effect && !asCause
	fault.Sighted.Add(f.Role, f.Phase, f.TestID)
	if !fault.inRuns(run) {
		fault.Runs = append(fault.Runs, run)
	}
	fault.jobs, fault.ledBy = with(fault.jobs, run.Job), with(fault.ledBy, run.Cause)
	// One error can fail a thousand tests, and their names then say nothing.
	if f.Test != "" && len(fault.tests) < massFailure {
		fault.tests = with(fault.tests, f.Test)
	}
	return fault
}

func with(set []string, item string) []string {
	if slices.Contains(set, item) {
		return set
	}
	return append(set, item)
}
