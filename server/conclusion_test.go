package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

// A quorumStory is a stream whose last two payloads lost the quorum. Only the last has just had its verdict.
type quorumStory struct {
	*servertest.Site
	ci                *citest.CI
	now               time.Time
	culprit, other    ci.Change
	good, first, last string
}

func newQuorumStory(t *testing.T) *quorumStory {
	t.Helper()
	s := &quorumStory{
		ci: citest.New(), now: time.Now(),
		culprit: citest.PullRequest("cluster-etcd-operator", 7, "Shorten the quorum guard"), other: citest.PullRequest("console", 8, "Tidy <b>up</b>"),
	}
	for day := 9; day > 1; day-- {
		s.good = s.add(time.Duration(day)*ci.Day, false, citest.PullRequest("console", 100+day, "Tidy up"))
	}
	s.first, s.last = s.add(ci.Day, true, s.culprit, s.other), s.add(3*time.Hour, true)
	s.Site = servertest.Synced(t, servertest.Upstream{CI: s.ci})
	return s
}

func (s *quorumStory) add(ago time.Duration, broken bool, changes ...ci.Change) string {
	tag := citest.Tag(citest.NightlyStream, s.now.Add(-ago))
	s.ci.AddPayload(citest.Payload{Tag: tag, Changes: changes})
	for _, job := range []string{citest.MicroJob, citest.MinorJob, citest.SingleNodeJob} {
		run := citest.Run{Job: job, Payload: tag, Gate: citest.Blocking}
		if broken {
			run.Fault = citest.OperatorFault("etcd", "MembersDown", "quorum was lost on {node}")
		}
		s.ci.AddRun(run)
	}
	return tag
}

func (s *quorumStory) payload(tag string) view.PayloadPage {
	return servertest.JSON[view.PayloadPage](s.Get("/api/v1/payloads/" + tag))
}

func (s *quorumStory) conclude(tag string, body view.ConclusionBody) servertest.Reply {
	return s.Send(http.MethodPost, "/api/v1/payloads/"+tag+"/conclusions", body)
}

func (s *quorumStory) record() view.TrackRecord {
	return servertest.JSON[view.TrackRecord](s.Get("/api/v1/track-record"))
}

func (s *quorumStory) wantCase(t *testing.T, culprit string) {
	t.Helper()
	cases, err := suspect.ReadCases(strings.NewReader(s.Get("/api/v1/track-record/cases").Body))
	if err != nil || len(cases) != 1 || cases[0].Culprit != culprit || len(cases[0].Changes) < 2 || !strings.Contains(cases[0].Evidence.Excerpt, "quorum was lost") {
		t.Errorf("want one case of %q, got %+v, %v", culprit, cases, err)
	}
}

func TestAConclusionHoldsForItsRegressionUntilItIsUndone(t *testing.T) {
	t.Parallel()
	s := newQuorumStory(t)
	regression := func() view.Regression {
		return servertest.JSON[view.List[view.Regression]](s.Get("/api/v1/regressions")).Items[0]
	}
	before, stored := s.payload(s.last), regression()
	if before.Advice != ci.Revert || before.KeptAdvice == nil || before.KeptAdvice.Mark != advice.Unsettled || s.payload(s.first).KeptAdvice != nil {
		t.Fatalf("want a revert, kept only on the last payload: %s %+v", before.Summary, before.KeptAdvice)
	}

	for _, c := range []struct {
		said    view.ConclusionBody
		advice  ci.Advice
		named   string
		mark    advice.Mark
		settles bool
	}{
		{view.ConclusionBody{Kind: ci.ConfirmSuspect, Suspect: s.culprit.URL + "/files"}, ci.Revert, s.culprit.URL, advice.Right, true},
		{view.ConclusionBody{Kind: ci.ConfirmSuspect, Suspect: " Openshift/Console#8 "}, ci.Revert, s.other.URL, advice.Wrong, true},
		{view.ConclusionBody{Kind: ci.ClearSuspect, Suspect: s.culprit.Name()}, ci.Investigate, "", advice.Wrong, false},
		{view.ConclusionBody{Kind: ci.DeclareOutage}, ci.RevertNothing, "", advice.Wrong, true},
		{view.ConclusionBody{Kind: ci.LeaveNote, Note: "Asked the team."}, ci.Revert, s.culprit.URL, advice.Unsettled, false},
	} {
		drawn := servertest.JSON[view.ConclusionChange](s.conclude(s.first, c.said)).Conclusion
		if again := servertest.JSON[view.ConclusionChange](s.conclude(s.first, c.said)); again.Changed || again.Conclusion.ID != drawn.ID {
			t.Errorf("%+v was recorded twice", c.said)
		}
		later := s.payload(s.last)
		if later.Advice != c.advice || len(later.Conclusions) != 1 || later.Conclusions[0].Payload != s.first || later.KeptAdvice.Summary != before.Summary {
			t.Errorf("after %+v: %s %+v", c.said, later.Summary, later.Conclusions)
		}
		for page, suspects := range map[string][]view.Suspect{"payload": later.Suspects, "regressions": regression().Suspects} {
			if named := append(view.Named(suspects), view.Suspect{}); named[0].URL != c.named {
				t.Errorf("after %+v, the %s page names %q", c.said, page, named[0].URL)
			}
		}
		if got := s.record().Items; len(got) != 1 || got[0].Mark != c.mark {
			t.Errorf("after %+v, the record is %+v", c.said, got)
		}
		if c.settles {
			s.wantCase(t, c.named)
		}
		// An analysis under the conclusion must not store it.
		if _, err := s.Store.Pool().Exec(t.Context(), `UPDATE signatures SET analysed = false`); err != nil {
			t.Fatal(err)
		}
		s.Sync()

		undo := fmt.Sprintf("/api/v1/payloads/%s/conclusions/%d", s.first, drawn.ID)
		s.Do(http.MethodDelete, undo, nil).Want(http.StatusOK)
		s.Do(http.MethodDelete, undo, nil).Want(http.StatusNotFound, "undone already")
		if diff := cmp.Diff(before.Suspects, s.payload(s.last).Suspects) + cmp.Diff(stored, regression()); diff != "" {
			t.Errorf("undoing %+v left a trace:\n%s", c.said, diff)
		}
	}
	s.Get("/audit").Want(http.StatusOK, "concluded on", "undid a conclusion on", "Asked the team.")
}

func TestAConclusionFollowsItsFailuresToARule(t *testing.T) {
	t.Parallel()
	s := newQuorumStory(t)
	drawn := servertest.JSON[view.ConclusionChange](s.conclude(s.first, view.ConclusionBody{Kind: ci.ConfirmSuspect, Suspect: s.other.URL})).Conclusion
	s.Send(http.MethodPost, "/api/v1/rules", map[string]string{"title": "No quorum", "text": "quorum was lost"})
	s.Sync()
	got := s.payload(s.last)
	if got.Causes[0].SignatureID == drawn.Signatures[0] || !strings.HasPrefix(got.Summary, "Revert "+s.other.Name()) || got.KeptAdvice.Mark != advice.Wrong {
		t.Errorf("under signature %s: %s %+v", got.Causes[0].SignatureID, got.Summary, got.KeptAdvice)
	}
}

func TestAConclusionIsCheckedAndStaysText(t *testing.T) {
	t.Parallel()
	s := newQuorumStory(t)
	for says, body := range map[string]view.ConclusionBody{
		"name the suspect":   {Kind: ci.ConfirmSuspect},
		"no suspect of this": {Kind: ci.ClearSuspect, Suspect: "openshift/console#999"},
		"only confirm":       {Kind: ci.DeclareOutage, Suspect: s.culprit.URL},
		"is empty":           {Kind: ci.LeaveNote, Note: " \n"},
		"at most 1000":       {Kind: ci.LeaveNote, Note: strings.Repeat("é", view.MaxNote+1)},
		"is not a cause":     {Kind: ci.DeclareOutage, Signature: "other"},
	} {
		s.conclude(s.last, body).Want(http.StatusBadRequest, says)
	}
	s.conclude(s.good, view.ConclusionBody{Kind: ci.DeclareOutage}).Want(http.StatusBadRequest, "only take a note")
	s.conclude("4.22.0-0.nightly-2020-01-01-000000", view.ConclusionBody{Kind: ci.DeclareOutage}).Want(http.StatusNotFound)
	// A change from before the range can be the culprit too.
	s.conclude(s.last, view.ConclusionBody{Kind: ci.ConfirmSuspect, Suspect: "openshift/console#104"}).Want(http.StatusOK)
	s.Get("/payloads/"+s.last).Want(http.StatusOK, "Revert openshift/console#104")

	const markup, secret = "<script>alert(1)</script>", "hunter2hunter2hunter2"
	form := "/payloads/" + s.last + "/conclusions"
	s.PostForm(form, url.Values{"kind": {"clear"}, "suspect": {"nothing"}, "note": {"typed with care"}}).Want(http.StatusOK, "no suspect of this", "typed with care")
	page := s.PostForm(form, url.Values{"kind": {"note"}, "suspect": {"ignored"}, "note": {markup + "\x00 password=" + secret}}).Want(http.StatusOK, "left a note", markup)
	if body := page.Body + s.Get("/audit").Body; strings.Contains(body, markup) || strings.Contains(body, secret) {
		t.Error("a note became markup, or kept a password")
	}
}

func TestARevertThatEndsTheFailureSettlesTheAdvice(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reverted    []int
		stillBroken bool
		want        advice.Mark
	}{
		"the suspect":    {[]int{0}, false, advice.Right},
		"another change": {[]int{1}, false, advice.Wrong},
		"both":           {[]int{0, 1}, false, advice.Unsettled},
		"in vain":        {[]int{0}, true, advice.Unsettled},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newQuorumStory(t)
			changes := []ci.Change{s.culprit, s.other}
			var reverts []ci.Change
			for _, i := range c.reverted {
				reverts = append(reverts, citest.PullRequest(changes[i].Images[0], 50, `Revert "`+changes[i].Subject+`"`))
			}
			s.add(170*time.Minute, c.stillBroken, reverts...)
			s.Sync()
			kept := s.payload(s.last).KeptAdvice
			if kept == nil || kept.Advice != ci.Revert || kept.Mark != c.want {
				t.Fatalf("%+v, want %s", kept, c.want)
			}
			if c.want != advice.Unsettled {
				s.wantCase(t, changes[c.reverted[0]].URL)
				s.Get("/track-record").Want(http.StatusOK, "of 1 right", "The failure ended when")
			}
		})
	}
}
