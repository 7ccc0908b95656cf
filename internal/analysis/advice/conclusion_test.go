package advice

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// said is ana's conclusion about the quorum, on a day's payload.
func said(kind ci.ConclusionKind, day int, change ci.Change) ci.Conclusion {
	c := ci.Conclusion{Payload: tag(day), Kind: kind, Signatures: []string{quorum.ID}, FailedAt: epoch.AddDate(0, 0, day), Actor: "ana"}
	if kind.NamesSuspect() {
		c.Suspect = &ci.Suspect{Change: change}
	}
	return c
}

func TestConclusionsOverruleTheAdvice(t *testing.T) {
	t.Parallel()
	type all = []ci.Conclusion
	var (
		confirm, cleared = said(ci.ConfirmSuspect, 10, bystanders[0]), said(ci.ClearSuspect, 10, culprit)
		outage           = said(ci.DeclareOutage, 10, ci.Change{})
		wholeOutage      = ci.Conclusion{Payload: tag(10), Kind: ci.DeclareOutage, Whole: true, Actor: "ana"}
		wholeConfirm     = ci.Conclusion{Payload: tag(10), Kind: ci.ConfirmSuspect, Whole: true, Actor: "ana", Suspect: confirm.Suspect}
		open             = analysed(ci.VerdictRegression, "")
		asIs             = func(*Evidence) {}
		unread           = func(e *Evidence) { *e = rejected(failedRun("a")) }
		flake            = func(e *Evidence) {
			*e = rejected(failedRun("a", cause(quorum)))
			e.Stream[3].Runs, e.Records["quorum"] = e.Runs, Record{Payloads: 4, FirstSeen: epoch}
		}
	)
	for name, tc := range map[string]struct {
		edit   func(*Evidence)
		said   all
		advice ci.Advice
		says   string
	}{
		"confirmed":                {asIs, all{confirm}, ci.Revert, "Revert openshift/console#3: ana confirmed"},
		"confirmed behind a flake": {flake, all{confirm}, ci.Revert, "console#3"},
		"confirmed, an image":      {asIs, all{said(ci.ConfirmSuspect, 10, ci.Change{Kind: ci.OSImage})}, ci.Investigate, "no pull request"},
		"confirmed, jobs unread":   {unread, all{wholeConfirm}, ci.Revert, "the failure of a"},
		"cleared":                  {asIs, all{cleared}, ci.Investigate, "ana cleared openshift/cluster-etcd-operator#2"},
		"confirmed, then cleared":  {asIs, all{confirm, said(ci.ClearSuspect, 10, bystanders[0])}, ci.Revert, "operator#2: it is"},
		"cleared, then confirmed":  {asIs, all{cleared, said(ci.ConfirmSuspect, 10, culprit)}, ci.Revert, "operator#2: ana"},
		"an outage":                {asIs, all{confirm, outage}, ci.RevertNothing, "ana declared an outage"},
		"an outage, jobs unread":   {unread, all{wholeOutage}, ci.RevertNothing, "ana declared an outage"},
		"a note":                   {asIs, all{said(ci.LeaveNote, 10, ci.Change{})}, ci.Revert, "operator#2: it is"},
		"on the next payload":      {open, all{said(ci.DeclareOutage, 11, ci.Change{})}, ci.RevertNothing, "outage"},
		"on an earlier episode":    {open, all{said(ci.DeclareOutage, 5, ci.Change{})}, ci.Revert, "operator#2"},
		"on another flake":         {flake, all{said(ci.ConfirmSuspect, 3, culprit)}, ci.RevertNothing, "flake"},
	} {
		e := threeJobs()
		tc.edit(&e)
		e.Conclusions = tc.said
		if a := give(e); a.Advice != tc.advice || !strings.Contains(a.Summary, tc.says) {
			t.Errorf("%s: %s", name, a.Summary)
		}
	}
}

func TestClearingRaisesOnlySuspectsWithAClue(t *testing.T) {
	t.Parallel()
	e := threeJobs()
	analysed(ci.VerdictRegression, "")(&e)
	g, cleared := e.Regressions[0], []ci.Conclusion{said(ci.ClearSuspect, 10, culprit)}
	g.Suspects = []ci.Suspect{{Change: culprit, Probability: 0.5}, {Change: bystanders[0], Probability: 0.25, Tied: true}, {Change: bystanders[1], Probability: 0.0625}}
	want := []ci.Suspect{{Change: bystanders[0], Probability: 0.5, Tied: true}, {Change: bystanders[1], Probability: 0.0625}}
	if diff := cmp.Diff(want, Heed(Heed(g, cleared), cleared).Suspects); diff != "" {
		t.Error(diff)
	}
}

func TestScore(t *testing.T) {
	t.Parallel()
	type all = []ci.Conclusion
	var (
		causes      = []KeptCause{{Signature: quorum.ID}}
		revert      = Kept{Advice: ci.Revert, Named: &ci.Suspect{Change: culprit}, NamedFor: quorum.ID, Causes: causes}
		nothing     = Kept{Advice: ci.RevertNothing, Causes: causes}
		investigate = Kept{Advice: ci.Investigate, Causes: causes}
		confirm     = said(ci.ConfirmSuspect, 10, culprit)
		outage      = said(ci.DeclareOutage, 10, ci.Change{})
	)
	cured := func(k Kept, c ci.Change) Kept {
		k.Cures = []Cure{{Signature: quorum.ID, Culprit: ci.Suspect{Change: c}}}
		return k
	}
	for name, tc := range map[string]struct {
		kept Kept
		said all
		want Mark
	}{
		"nothing since":              {revert, nil, Unsettled},
		"confirmed":                  {revert, all{confirm}, Right},
		"another confirmed":          {revert, all{said(ci.ConfirmSuspect, 10, bystanders[0])}, Wrong},
		"another cleared":            {revert, all{said(ci.ClearSuspect, 10, bystanders[0])}, Unsettled},
		"an outage":                  {revert, all{outage}, Wrong},
		"reverted":                   {cured(revert, culprit), nil, Right},
		"another reverted":           {cured(revert, bystanders[0]), nil, Wrong},
		"reverted, yet cleared":      {cured(revert, culprit), all{said(ci.ClearSuspect, 10, culprit)}, Wrong},
		"excused, an outage":         {nothing, all{outage}, Right},
		"excused, one cause of two":  {Kept{Advice: ci.RevertNothing, Causes: []KeptCause{causes[0], {Signature: "dns"}}}, all{outage}, Unsettled},
		"excused, and reverted":      {cured(nothing, culprit), nil, Wrong},
		"excused as fixed":           {Kept{Advice: ci.RevertNothing, Causes: []KeptCause{{Signature: quorum.ID, Spared: true}}}, all{confirm}, Right},
		"investigated, a culprit":    {investigate, all{confirm}, Right},
		"investigated, an outage":    {investigate, all{outage}, Wrong},
		"repeated what was said":     {Kept{Advice: ci.RevertNothing, Causes: causes, Aided: true}, all{outage}, Unscored},
		"accepted, nothing to weigh": {Kept{Advice: ci.RevertNothing, Phase: ci.Accepted}, nil, Unscored},
	} {
		if got := tc.kept.Score(map[string][]ci.Conclusion{quorum.ID: tc.said}); got.Mark != tc.want || got.Why == "" {
			t.Errorf("%s: %s (%s), want %s", name, got.Mark, got.Why, tc.want)
		}
	}
}
