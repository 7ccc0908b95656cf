package advice

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const stream = "4.22.0-0.nightly"

var (
	epoch      = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	quorum     = ci.Signature{ID: "quorum", Title: "etcd: quorum was lost", Component: "etcd"}
	culprit    = pull("cluster-etcd-operator", 2, "Shorten the quorum guard")
	bystanders = []ci.Change{pull("console", 3, "Tidy up"), pull("telemeter", 4, "Tidy up")}
)

func pull(repo string, number int, subject string) ci.Change {
	return ci.Change{Kind: ci.PullRequest, Repo: "openshift/" + repo, Number: number, Subject: subject, URL: fmt.Sprintf("https://github.com/openshift/%s/pull/%d", repo, number)}
}

func tag(day int) string { return stream + epoch.AddDate(0, 0, day).Format("-2006-01-02-150405") }

func cause(s ci.Signature) Failure {
	return Failure{Signature: s, Role: ci.Cause, Phase: ci.PhaseUpgrade}
}

func effect(id string) Failure {
	return Failure{Signature: ci.Signature{ID: id, Title: id}, Role: ci.Effect, Phase: ci.PhaseUpgrade}
}

func failedRun(job string, failures ...Failure) Run {
	r := Run{RunKey: ci.RunKey{Job: job, BuildID: "1"}, Family: job, Outcome: ci.Failed, Phase: ci.PhaseUpgrade, StartedAt: epoch.AddDate(0, 0, 10), Failures: failures}
	if len(failures) > 0 {
		r.Cause = failures[0].Signature.ID
	}
	return r
}

func result(job string, state ci.ResultState) ci.JobResult {
	return ci.JobResult{Name: job, Blocking: true, State: state, Attempts: []ci.Attempt{{Job: job, BuildID: "1"}}}
}

// rejected is day 10's payload, which these blocking runs failed. Of the days before, only the results are known: all passed.
func rejected(runs ...Run) Evidence {
	e := Evidence{Payload: ci.Payload{Tag: tag(10), Stream: stream, Phase: ci.Rejected}, Runs: runs, Records: map[string]Record{}}
	var passed []ci.JobResult
	for _, r := range runs {
		e.Payload.Results, passed = append(e.Payload.Results, result(r.Job, ci.ResultFailed)), append(passed, result(r.Job, ci.ResultSucceeded))
	}
	for day := range 10 {
		e.Stream = append(e.Stream, Neighbour{Tag: tag(day), Phase: ci.Accepted, Results: slices.Clone(passed), Known: true, Pulls: 1, Changes: []ci.Change{pull("console", 100+day, "Tidy up")}})
	}
	e.Stream = append(e.Stream, Neighbour{Tag: tag(10), Results: e.Payload.Results, Known: true, Pulls: 3, Changes: append([]ci.Change{culprit}, bystanders...), Runs: runs})
	return e
}

func threeJobs() Evidence {
	return rejected(failedRun("a", cause(quorum)), failedRun("b", cause(quorum)), failedRun("c", cause(quorum)))
}

// analysed gives the fault a stored regression, and a second bad payload.
func analysed(verdict ci.Verdict, fixedIn string) func(*Evidence) {
	return func(e *Evidence) {
		e.Regressions = []ci.Regression{{
			Signature: quorum, Verdict: verdict, Streams: []string{stream}, BeganAt: epoch.AddDate(0, 0, 10),
			Ranges:   []ci.Range{{Stream: stream, LastGood: tag(9), FirstBad: tag(10), FixedIn: fixedIn}},
			Suspects: []ci.Suspect{{Change: culprit, Probability: 0.9, Clues: 1}},
		}}
		e.Stream = append(e.Stream, Neighbour{Tag: tag(11), Runs: e.Runs})
	}
}

// give advises with the evidence's own changelogs in place of stored ones.
func give(e Evidence) Answer {
	a, _ := Give(e, func(g ci.Regression, seen suspect.Evidence) ([]ci.Suspect, error) {
		if len(g.Ranges) == 0 {
			return nil, nil
		}
		var changes suspect.Stream
		for _, onset := range g.Ranges[0].Onset {
			n := e.Stream[slices.IndexFunc(e.Stream, func(n Neighbour) bool { return n.Tag == onset.Payload })]
			changes.Payloads = append(changes.Payloads, suspect.Payload{Tag: n.Tag, Probability: onset.Probability, Known: n.Known, Changes: n.Changes})
		}
		seen.Signature, seen.Chance, seen.Streams = g.Signature, g.Chance, []suspect.Stream{changes}
		return suspect.Rank(seen), nil
	})
	return a
}

func TestAdvice(t *testing.T) {
	t.Parallel()
	unfollowed := func(e *Evidence) { e.Payload.Results = append(e.Payload.Results, result("metal", ci.ResultFailed)) }
	flake := func(e *Evidence) {
		*e = rejected(failedRun("a", cause(quorum)))
		e.Stream[3].Runs = e.Runs
		e.Records["quorum"] = Record{Payloads: 4, FirstSeen: epoch}
	}
	oneRun := func(e *Evidence) { *e = rejected(e.Runs[0]) }
	retried := func(payloads int, since time.Time) func(*Evidence) {
		return func(e *Evidence) { e.Records["quorum"] = Record{Flaked: payloads, FirstFlaked: since} }
	}
	// Three payloads in a row show it, after a clean week.
	streak := func(judgedSince time.Time) func(*Evidence) {
		return func(e *Evidence) {
			e.Stream[8].Runs, e.Stream[9].Runs = e.Runs, e.Runs
			e.Records["quorum"] = Record{Payloads: 5, FirstSeen: epoch, JudgedSince: judgedSince}
		}
	}
	everyPayload := func(e *Evidence) {
		for i := range e.Stream {
			passed := e.Runs[0]
			passed.Outcome, passed.Cause, passed.Failures = ci.Success, "", nil
			e.Stream[i].Runs = append(slices.Clone(e.Runs), passed, passed)
		}
		e.Records["quorum"] = Record{Payloads: 10, FirstSeen: epoch, JudgedSince: epoch}
	}
	oneClue := func(e *Evidence) { e.Stream[10].Changes[0].Subject = "Polish it" }
	outside := func(e *Evidence) { e.Records["quorum"] = Record{Excerpt: "pulling from quay.io: status 503"} }
	quiet := func(phase ci.PayloadPhase) func(*Evidence) {
		return func(e *Evidence) { *e = rejected(); e.Payload.Phase = phase }
	}
	type edits = []func(*Evidence)
	for name, tc := range map[string]struct {
		edits    edits
		advice   ci.Advice
		standing Standing
		says     string
	}{
		"new in three jobs, two clues": {nil, ci.Revert, New, "Revert openshift/cluster-etcd-operator#2"},
		"one clue on one payload":      {edits{oneClue}, ci.Investigate, New, "Start with openshift/cluster-etcd-operator#2"},
		"one run":                      {edits{oneRun}, ci.Investigate, New, "Start with"},
		"two changes fit alike": {edits{func(e *Evidence) {
			e.Stream[10].Changes = append(e.Stream[10].Changes, pull("cluster-etcd-operator", 9, "Lengthen the quorum guard"))
		}}, ci.Investigate, New, "Start with"},
		"the jobs failed before, unread": {edits{func(e *Evidence) { e.Stream[9].Results = e.Payload.Results }}, ci.Investigate, Unclear, ""},
		"no earlier payload":             {edits{func(e *Evidence) { e.Stream = e.Stream[10:] }}, ci.Investigate, Unclear, "Start with"},
		"no changelog":                   {edits{func(e *Evidence) { e.Stream[10].Known = false }}, ci.Investigate, New, "No change stands out"},
		"shown since two payloads": {edits{func(e *Evidence) {
			e.Stream[8].Runs, e.Stream[9].Runs = e.Runs, e.Runs
			e.Records["quorum"] = Record{Payloads: 5, FirstSeen: epoch}
		}}, ci.Investigate, Ongoing, "came with an earlier payload"},
		"a regression takes one clue": {edits{oneClue, analysed(ci.VerdictRegression, "")}, ci.Revert, New, "90% likely"},
		"already fixed":               {edits{analysed(ci.VerdictRegression, tag(13))}, ci.RevertNothing, New, "already fixed in " + tag(13)},
		"already reverted": {edits{analysed(ci.VerdictRegression, ""), func(e *Evidence) {
			e.Stream[11].Changes = []ci.Change{pull("cluster-etcd-operator", 9, "Revert #2")}
		}}, ci.Investigate, New, "already reverts"},
		"the suspect came later": {edits{analysed(ci.VerdictRegression, ""), func(e *Evidence) {
			e.Stream[11].Changes = []ci.Change{culprit}
		}}, ci.Investigate, New, "No change stands out"},
		"a fix has merged": {edits{func(e *Evidence) { e.Records["quorum"] = Record{FixMerged: true} }}, ci.Investigate, New, "has merged"},
		"outage":           {edits{analysed(ci.VerdictOutage, "")}, ci.RevertNothing, Outage, "an outage"},
		"source version":   {edits{analysed(ci.VerdictSourceVersion, "")}, ci.RevertNothing, SourceVersion, "upgraded from"},
		"flake":            {edits{flake}, ci.RevertNothing, Flake, "standing flake"},
		"seen only lately": {edits{flake, func(e *Evidence) {
			e.Records["quorum"] = Record{Payloads: 4, FirstSeen: epoch.AddDate(0, 0, 9)}
		}}, ci.Investigate, Unclear, ""},
		"a streak of a fault that is weeks old": {edits{streak(epoch.AddDate(0, 0, -9))}, ci.Investigate, Unclear, "No change stands out"},
		"a streak with which a fault began":     {edits{streak(epoch.AddDate(0, 0, 10))}, ci.Investigate, Ongoing, "came with an earlier payload"},
		"has always failed three runs in five":  {edits{everyPayload}, ci.RevertNothing, Flake, "standing flake"},
		"new, and lasts for days after": {edits{func(e *Evidence) {
			e.Records["quorum"] = Record{Later: 6, FirstSeen: epoch.AddDate(0, 0, 11), LastSeen: epoch.AddDate(0, 0, 16), JudgedSince: epoch.AddDate(0, 0, 10)}
		}}, ci.Revert, New, "Revert"},
		"a regression began before it showed here": {edits{analysed(ci.VerdictRegression, ""), func(e *Evidence) {
			e.Regressions[0].Ranges[0].LastGood, e.Regressions[0].Ranges[0].FirstBad = tag(6), tag(7)
		}}, ci.Revert, Ongoing, "came with an earlier payload"},
		"passes on retry, and fails one run":    {edits{oneRun, retried(20, epoch)}, ci.RevertNothing, Flake, "standing flake"},
		"passes on retry, and fails three jobs": {edits{retried(20, epoch)}, ci.Revert, New, "Revert"},
		"passed on retry twice":                 {edits{oneRun, retried(2, epoch)}, ci.Investigate, New, "Start with"},
		"passes on retry since yesterday":       {edits{oneRun, retried(3, epoch.AddDate(0, 0, 9))}, ci.Investigate, New, "Start with"},
		"flake, and an unread job":              {edits{flake, unfollowed}, ci.Investigate, Flake, "Investigate metal"},
		"revert, and an unread job":             {edits{unfollowed}, ci.Revert, New, "why metal failed"},
		"outside error":                         {edits{outside, func(e *Evidence) { e.Stream[10].Changes = bystanders }}, ci.RevertNothing, Outside, "outside service"},
		"outside error, and a tie":              {edits{outside}, ci.Investigate, New, "Start with"},
		"infrastructure": {edits{func(e *Evidence) {
			*e = rejected(failedRun("a", Failure{Signature: quorum, Role: ci.Cause, Phase: ci.PhaseInfrastructure}))
		}}, ci.RevertNothing, Infrastructure, "CI system"},
		"new infrastructure failure in every job": {edits{oneClue, func(e *Evidence) {
			for _, run := range e.Runs {
				run.Failures[0].Phase = ci.PhaseInfrastructure
			}
		}}, ci.Investigate, New, ""},
		"an outage that only this payload saw": {edits{oneClue, analysed(ci.VerdictOutage, ""), func(e *Evidence) { e.Stream = e.Stream[:11] }}, ci.Investigate, New, ""},
		"unexplained run":                      {edits{func(e *Evidence) { *e = rejected(failedRun("a")) }}, ci.Investigate, "", "Nothing stored says why"},
		"pruned":                               {edits{oneClue, func(e *Evidence) { e.Payload.Phase, e.Payload.Results = ci.UnknownPhase, nil }}, ci.Investigate, New, "taken as blocking"},
		"pending, and its run failed": {edits{oneClue, func(e *Evidence) {
			e.Payload.Phase, e.Payload.Results = ci.Ready, []ci.JobResult{result("a", ci.ResultPending)}
		}}, ci.Investigate, New, "last listed as pending"},
		"ready for days": {edits{quiet(ci.Ready), func(e *Evidence) {
			e.Stream = append(e.Stream, Neighbour{Tag: tag(13)})
		}}, ci.Investigate, "", "final results are not known"},
		"only an earlier attempt is explained": {edits{oneClue, func(e *Evidence) {
			e.Payload.Results[0].Attempts = []ci.Attempt{{Job: "a", BuildID: "2"}, {Job: "a", BuildID: "1"}}
		}}, ci.Investigate, New, "The last attempt of a is unexplained"},
		"accepted":         {edits{quiet(ci.Accepted)}, ci.RevertNothing, "", "accepted"},
		"ready":            {edits{quiet(ci.Ready)}, ci.RevertNothing, "", "so far"},
		"pending":          {edits{quiet(ci.Pending)}, ci.RevertNothing, "", "being built"},
		"never built":      {edits{quiet(ci.NeverBuilt)}, ci.Investigate, "", "could not be built"},
		"rejected by hand": {edits{quiet(ci.Rejected)}, ci.Investigate, "", "by hand"},
		"only named":       {edits{quiet(ci.UnknownPhase)}, ci.Investigate, "", "no finished run"},
	} {
		e := threeJobs()
		for _, edit := range tc.edits {
			edit(&e)
		}
		got := give(e)
		var standing Standing
		if len(got.Causes) > 0 {
			standing = got.Causes[0].Standing
		}
		if got.Advice != tc.advice || standing != tc.standing || !strings.Contains(got.Summary, tc.says) {
			t.Errorf("%s: %s, %q: %s\nwant %s, %q and %q", name, got.Advice, standing, got.Summary, tc.advice, tc.standing, tc.says)
		}
		if got.Advice == ci.Revert && got.Suspects[0].URL != culprit.URL {
			t.Errorf("%s: the first suspect is %s", name, got.Suspects[0].URL)
		}
	}
}

func TestNewIsSaidOnlyOfTheStoredTime(t *testing.T) {
	t.Parallel()
	for stored, want := range map[time.Duration]string{
		0: "no earlier run is stored", 18 * time.Hour: "in the 18 hours before", 100 * time.Hour: "in the 4 days before", Reach: "in the two weeks before",
	} {
		e := threeJobs()
		e.StoredSince = e.Runs[0].StartedAt.Add(-stored)
		if why := give(e).Causes[0].Why; !strings.Contains(why, want) {
			t.Errorf("with %v stored: %s", stored, why)
		}
	}
}

func weights(e Evidence) map[string]float64 {
	got := map[string]float64{}
	for _, f := range Weigh(e.Payload, e.Runs).Faults {
		got[f.Signature.ID] = f.Weight
	}
	return got
}

func TestWeigh(t *testing.T) {
	t.Parallel()
	named := func(id string) Failure { return cause(ci.Signature{ID: id}) }
	mass := failedRun("mass")
	for i := range 100 {
		mass.Failures = append(mass.Failures, named(fmt.Sprint("m", i)))
	}
	mass.Cause = "m0"
	e := rejected(failedRun("a", named("lead"), named("shared"), effect("effect")), failedRun("b", named("shared")), mass)
	e.Runs = append(e.Runs, failedRun("informing", named("aside"), effect("its effect")))
	got := weights(e)
	for id, want := range map[string]float64{"shared": 1.5, "lead": 1, "m0": 0.5, "effect": 0.2, "m1": 0.025} {
		if got[id] != want {
			t.Errorf("%s weighs %v, want %v", id, got[id], want)
		}
	}
	if a := give(e); len(got) != maxFaults || a.Omitted != 102-(maxFaults-1) || a.Causes[0].Signature.ID != "shared" {
		t.Errorf("weighed %d, omitted %d, and %s leads", len(got), a.Omitted, a.Causes[0].Signature.ID)
	}
}

func TestAnAggregatorSpeaksThroughItsMembers(t *testing.T) {
	t.Parallel()
	verdict := func(test string) Failure {
		return Failure{Signature: ci.Signature{ID: "judged " + test}, Role: ci.Cause, Test: test}
	}
	aggregator := failedRun("aggregated", verdict("one"), verdict("two"))
	aggregator.Aggregator = true
	failure := cause(quorum)
	failure.Test = "one"
	elsewhere := failedRun("single-node", Failure{Signature: ci.Signature{ID: "other"}, Role: ci.Cause, Test: "two"})
	elsewhere.Variant.Topology = "single"
	e := rejected(aggregator)
	e.Runs = append(e.Runs, failedRun("member", failure), elsewhere)
	if diff := cmp.Diff(map[string]float64{"quorum": 1, "judged two": 1, "other": 0}, weights(e)); diff != "" {
		t.Error(diff)
	}

	aggregator.Failures = []Failure{verdict("")} // too few of its members ran
	if a := give(rejected(aggregator)); len(a.Unread) != 1 || a.Rerun != nil {
		t.Errorf("without members or a test: %+v", a)
	}
}

func TestEffects(t *testing.T) {
	t.Parallel()
	e := rejected(failedRun("a", cause(quorum), effect("dns")))
	if a := give(e); len(a.Causes) != 1 || len(a.Causes[0].Effects) != 1 {
		t.Errorf("an effect is not beneath its cause: %+v", a.Causes)
	}

	e = rejected(failedRun("a", cause(quorum), effect("dns")), failedRun("b", cause(ci.Signature{ID: "drain"}), effect("dns")))
	e.Records["quorum"], e.Records["drain"] = Record{Payloads: 9, FirstSeen: epoch}, Record{Payloads: 9, FirstSeen: epoch}
	if a := give(e); a.Advice != ci.Investigate || !strings.Contains(a.Summary, "“dns”") {
		t.Errorf("two flakes excuse the new failure that their runs share: %s", a.Summary)
	}
}

func TestCausesOfTheSameRunsAreToldOnce(t *testing.T) {
	t.Parallel()
	plain := func(id string) Failure { return cause(ci.Signature{ID: id, Title: id}) }
	e := rejected(failedRun("a", plain("first"), plain("second"), cause(quorum)), failedRun("b", plain("apart")))
	for day := range 11 {
		for n := range 20 {
			e.Stream[day].Changes = append(e.Stream[day].Changes, pull("console", 1000+20*day+n, "Tidy up"))
		}
	}
	a := give(e)
	got := map[string]string{}
	for _, c := range a.Causes {
		got[c.Signature.ID] = c.Beside
	}
	// The quorum has a suspect of its own.
	if diff := cmp.Diff(map[string]string{"first": "", "second": "first", "quorum": "", "apart": ""}, got); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(a.Summary, "2 other causes") {
		t.Errorf("the summary counts a repeat: %s", a.Summary)
	}
}

func TestRerun(t *testing.T) {
	t.Parallel()
	if r := give(rejected(failedRun("a", cause(quorum)))).Rerun; r == nil || r.Job != "a" || r.Payload != tag(10) {
		t.Errorf("one failure: got %+v, want the same run again", r)
	}
	e := threeJobs()
	e.Runs[0].FromPayload = tag(9)
	if r := give(e).Rerun; r == nil || r.Payload > tag(9) || r.FromPayload > r.Payload {
		t.Errorf("a shared failure: got %+v, want an upgrade to the last good payload", r)
	}
}

func TestOutsideErrors(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"api error VcpuLimitExceeded":                                 true,
		"InsufficientInstanceCapacity in this zone":                   true,
		"GET https://registry.redhat.io/v2/: 502 Bad Gateway":         true,
		"clusteroperator/billing is degraded: upload got code: 500":   true,
		"GET https://mirror.vendor.net/tools: status 502":             true,
		"insights-operator: readiness probe failed with status 503":   false,
		"clusteroperator/insights: its pod's probe got status 500":    false,
		"clusteroperator/console: route answered 503":                 false,
		"https://shop.apps.lab.metal.org/: status 503":                false,
		"https://api.lab.vendor.com:6443/: status 503":                false,
		"toomanyrequests: pull rate exceeded":                         true,
		"ZonalAllocationFailed: no room in zone 2":                    true,
		"registry.farm.ci.openshift.org/ci-op-abc/stable: status 503": true,
		"the job pruner failed: BackoffLimitExceeded":                 false,
		"eviction refused: TooManyRequests":                           false,
		"IPAllocationFailed for a pod":                                false,
		"shop.apps.ci-op-abc.test.ci.openshift.org: status 503":       false,
		"a1-2.elb.us-east-1.amazonaws.com: 503 Service Unavailable":   false,
		"the API server answered 503 Service Unavailable":             false,
		"pods is forbidden: exceeded quota: compute":                  false,
		"quay.io/x was pulled\nthe probe failed with status 503":      false,
		"image quay.io/openshift/x@sha256:503 lacks the test binary":  false,
	} {
		if got := blamesOutside(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestOneClueWillDoIfTheDiffAddsTheError(t *testing.T) {
	t.Parallel()
	const missing = "shop-tests-ext.gz"
	for name, tc := range map[string]struct {
		jobs  int
		quote ci.Quote
		want  bool
	}{
		"in three jobs":       {3, ci.Quote{Text: "+" + missing, Shared: missing}, true},
		"in two":              {2, ci.Quote{Text: "+" + missing, Shared: missing}, false},
		"it stands beside":    {3, ci.Quote{Text: " " + missing, Shared: missing}, false},
		"a short word":        {3, ci.Quote{Text: "+shop", Shared: "shop"}, false},
		"printed only nearby": {3, ci.Quote{Text: "+starting the extraction", Shared: "starting the extraction"}, false},
	} {
		c := Cause{
			Fault:    Fault{Signature: ci.Signature{Title: missing + " is missing"}, Blocked: make([]string, tc.jobs)},
			Standing: New, Suspects: []ci.Suspect{{Change: culprit, Probability: 0.8, Clues: 1, Quotes: []ci.Quote{tc.quote}}},
		}
		if c.convicts() != tc.want {
			t.Errorf("%s: got %v", name, !tc.want)
		}
	}
}
