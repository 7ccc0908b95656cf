// Package advice says what to do about a payload: revert, investigate, or revert
// nothing. It is pure: evidence in, advice out.
//
// Advising the revert of an innocent change is the worst answer, and calling a
// real fault harmless the next worst. Whatever is in doubt is to be investigated.
package advice

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// Evidence is what is known about one payload.
type Evidence struct {
	Payload ci.Payload
	Runs    []Run // its own, and any other that its job results name
	// Stream is the payload and those around it, oldest first. It must hold the payload.
	Stream []Neighbour
	// Records has an entry for each signature that Weigh returns.
	Records     map[string]Record
	Regressions []ci.Regression // of those signatures, as causes or as effects
	// Conclusions are those drawn on the payload or about those signatures, oldest first.
	Conclusions []ci.Conclusion
	// StoredSince is when the oldest stored run started.
	StoredSince time.Time
	Now         time.Time
}

// Run is a run with the failures that could have failed it.
type Run struct {
	ci.RunKey
	ID          int64
	TestSet     int32 // zero without test results
	Family      string
	Variant     ci.Variant
	Outcome     ci.Outcome
	Aggregator  bool
	Phase       ci.Phase
	StartedAt   time.Time
	FromPayload string
	Cause       string      // the leading signature; empty on a failed run that is unexplained
	Members     []ci.Member // of an aggregator, if its log names them
	Failures    []Failure   // causes and effects, in the run's order
}

// Failure is a cause or an effect in a run.
type Failure struct {
	Signature ci.Signature
	Role      ci.Role
	Phase     ci.Phase
	Test      string
	TestID    int32 // zero when it did not come from a test
}

// Neighbour is a payload of the stream. Its runs need only be those of the jobs
// that failed, and their failures only the ids of the signatures that Weigh returns.
type Neighbour struct {
	Tag     string
	Phase   ci.PayloadPhase
	Results []ci.JobResult
	Pulls   int         // negative when its changelog is unknown
	Known   bool        // whether all its changes were read
	From    string      // where its changelog starts
	Changes []ci.Change // of an earlier payload, only those of Kubernetes and of the OS image
	Runs    []Run
}

// Reach is how long before and after a failure another sighting still says something about it.
const Reach = 14 * 24 * time.Hour

// Record is what is known of a signature beyond this stream's recent runs.
type Record struct {
	// Excerpt is from Artifact, in Run, which is the first of its fault's runs.
	Excerpt, Artifact string
	Run               ci.RunKey
	// Payloads is how many others, in any stream, it failed within Reach before, and Later how many within Reach after.
	Payloads, Later     int
	FirstSeen, LastSeen time.Time // on those payloads
	// Flaked is on how many payloads it passed on retry within Reach before, and FirstFlaked when it first did.
	Flaked      int
	FirstFlaked time.Time
	// OtherRuns is how many runs showed it within Reach before without being failed by it on a payload.
	OtherRuns int
	// JudgedSince is when it first failed this stream among the runs in which the stored
	// analysis has looked for its rises. It is zero if that analysis has not tested it.
	JudgedSince time.Time
	// Families are the jobs that it failed in this stream meanwhile. They are left out for a common signature.
	Families []string
	// Onsets say when it began in each release. They are left out for a signature that is not new.
	Onsets []ReleaseOnset
	// Executed tells the test sets that hold one of its tests. It is nil unless only tests report it.
	Executed map[int32]bool
	// Sightings is filled only by the deprecated store.PayloadDetail.
	Sightings []ci.Sighting
	// FixMerged says that a fix for it is known, and is not in this payload.
	FixMerged bool
}

// Answer is the advice on a payload, with all that it rests on.
type Answer struct {
	Advice  ci.Advice
	Summary string // the advice and its reason
	// ForceAccept says that the payload may be accepted by hand. The summary says why.
	ForceAccept bool
	Causes      []Cause // the weightiest first
	// Omitted is how many more causes the blocking jobs had than were weighed.
	Omitted int
	// Suspects share the blame for the blocking failures that a change could explain.
	Suspects []ci.Suspect
	Unread   []ci.JobResult // blocking jobs that failed, and nothing says why
	Rerun    *verdict.Rerun

	unread []Cause // one for each unread job
}

// OpenRanges returns the ranges of the causes that a change may be behind.
func (a Answer) OpenRanges() (ranges []ci.Range) {
	for _, c := range a.Causes {
		if c.Open() {
			ranges = append(ranges, c.Ranges...)
		}
	}
	return ranges
}

// A Ranker ranks the changes in a regression's ranges. Seen is what the payload's own runs say of the failure.
type Ranker func(g ci.Regression, seen suspect.Evidence) ([]ci.Suspect, error)

// Give advises on a payload.
func Give(e Evidence, rank Ranker) (Answer, error) {
	w := Weigh(e.Payload, e.Runs)
	a := Answer{Omitted: w.omitted, Unread: w.Unread}
	faults := w.Faults
	for _, result := range a.Unread[:min(len(a.Unread), maxFaults)] {
		// An unread job is blamed as a fault too, on its name and its earlier results alone.
		faults = append(faults, Fault{Weight: unreadWeight, Blocked: []string{result.Name}, jobs: jobsOf(result)})
	}
	causes := make([]Cause, len(faults))
	for i, f := range faults {
		var err error
		if causes[i], err = e.Assess(f, rank); err != nil {
			return a, err
		}
	}
	a.Causes, a.unread = causes[:len(w.Faults)], causes[len(w.Faults):]
	foldFollowers(a.Causes)
	blamed := e.foldEffects(&a)
	slices.SortStableFunc(a.Causes, byWeight)
	markRepeats(a.Causes)
	a.Suspects = apportion(append(blamed, a.unread...))
	a.Advice, a.Summary = e.decide(a)
	a.Summary += a.ConclusionRemark()
	if why := e.forceAccept(a); why != "" {
		a.ForceAccept, a.Summary = true, a.Summary+" "+why
	}
	a.Rerun = e.rerun(a)
	return a, nil
}

// byWeight puts the weightiest cause first. Among equals an open one leads, since the advice is about that.
func byWeight(x, y Cause) int {
	return cmp.Or(cmp.Compare(y.Weight, x.Weight), ci.CompareBool(y.Open(), x.Open()))
}

func jobsOf(result ci.JobResult) []string {
	if len(result.Attempts) == 0 {
		return []string{result.Name}
	}
	return []string{result.Attempts[0].Job}
}

// foldEffects moves each effect beneath the causes that lead its runs, unless it
// has a claim of its own. It returns all whose suspects count.
func (e Evidence) foldEffects(a *Answer) (blamed []Cause) {
	all := a.Causes
	a.Causes = nil
	for _, c := range all {
		for i := range all {
			if c.effect && slices.Contains(c.ledBy, all[i].Signature.ID) {
				all[i].Effects = append(all[i].Effects, c.Signature)
			}
		}
	}
	for _, c := range all {
		anyLeading := func(test func(Cause) bool) bool {
			return slices.ContainsFunc(all, func(leading Cause) bool { return slices.Contains(c.ledBy, leading.Signature.ID) && test(leading) })
		}
		ownRise := c.Regression != nil && c.Regression.Signature.ID == c.Signature.ID
		// An open effect is listed although only flakes lead its runs, if an aggregator failed
		// the payload for it, or if it is shared by blocking jobs with different leading causes.
		outgrowsFlakes := c.Open() && (c.named || len(c.ledBy) > 1 && len(c.Blocked) > 1) &&
			!anyLeading(func(leading Cause) bool { return leading.Standing != Flake })
		listed := !c.effect || ownRise || outgrowsFlakes
		if listed {
			a.Causes = append(a.Causes, c)
		}
		if c.Open() && c.Weight > 0 && (listed || anyLeading(func(leading Cause) bool { return leading.Open() && !leading.established })) {
			blamed = append(blamed, c)
		}
	}
	return blamed
}

// markRepeats sets each cause beside the first that has its runs and its standing,
// unless it has a regression or a likely suspect of its own. One disruption can fail a dozen tests.
func markRepeats(causes []Cause) {
	for i, c := range causes {
		if c.Regression != nil {
			continue
		}
		at := slices.IndexFunc(causes[:i], func(first Cause) bool {
			return first.Beside == "" && first.Standing == c.Standing && first.Open() == c.Open() && slices.Equal(first.Blocked, c.Blocked) &&
				slices.EqualFunc(first.Runs, c.Runs, func(a, b Run) bool { return a.RunKey == b.RunKey }) &&
				(c.namedSuspect() == "" || c.namedSuspect() == first.namedSuspect())
		})
		if at >= 0 {
			causes[i].Beside = causes[at].Signature.ID
		}
	}
}

// namedSuspect returns the key of the cause's first suspect, if that may be named.
func (c Cause) namedSuspect() string {
	if first, named := ci.FirstSuspect(c.Suspects); named {
		return suspect.Key(first.Change)
	}
	return ""
}

// apportion mixes the causes' suspects by the causes' weights.
func apportion(causes []Cause) []ci.Suspect {
	type share struct {
		ci.Suspect
		largest float64
	}
	var (
		shares []*share
		byKey  = map[string]*share{}
		total  float64
	)
	for _, c := range causes {
		total += c.Weight
	}
	for _, c := range causes {
		for _, s := range c.Suspects {
			sum := byKey[suspect.Key(s.Change)]
			if sum == nil {
				sum = &share{}
				byKey[suspect.Key(s.Change)], shares = sum, append(shares, sum)
			}
			part := s.Probability * c.Weight / total
			probability := sum.Probability + part
			if sum.ConfirmedBy == "" && (part > sum.largest || s.ConfirmedBy != "") {
				sum.Suspect, sum.largest = s, part
				if len(causes) > 1 && s.ConfirmedBy == "" {
					sum.Reasons = append([]string{fmt.Sprintf("%s likely for %s.", phrase.Probability(s.Probability), c.Name())}, s.Reasons...)
				}
			}
			sum.Probability = probability
		}
	}
	suspects := make([]ci.Suspect, len(shares))
	for i, s := range shares {
		suspects[i] = s.Suspect
	}
	// The first suspect is the one to revert, so a person's word goes before any share of the blame.
	confirmed := slices.DeleteFunc(slices.Clone(suspects), func(s ci.Suspect) bool { return s.ConfirmedBy == "" })
	others := slices.DeleteFunc(suspects, func(s ci.Suspect) bool { return s.ConfirmedBy != "" })
	return append(suspect.Shortlist(confirmed), suspect.Shortlist(others)...)
}
