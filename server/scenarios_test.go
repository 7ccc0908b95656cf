package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web/view"
)

// story is one of the demo's incidents, as a site that has synced the demo tells it.
type story struct {
	*servertest.Site
	*citest.Incident
	t         *testing.T
	cause     view.SignaturePage
	bisection view.Bisection
}

func follow(t *testing.T, site *servertest.Site, incident *citest.Incident) story {
	t.Helper()
	s := story{Site: site, Incident: incident, t: t}
	first := incident.Runs[0]
	id := view.Value(servertest.JSON[view.RunPage](site.Get("/api/v1/runs/" + first.String())).Cause)
	s.cause = servertest.JSON[view.SignaturePage](site.Get("/api/v1/signatures/" + id + "?window=all"))
	s.bisection = servertest.JSON[view.Bisection](site.Get("/api/v1/bisect?window=all&signature=" + id))
	if s.cause.Led != len(incident.Runs) {
		t.Errorf("%q leads %d runs, want all %d", s.cause.Title, s.cause.Led, len(incident.Runs))
	}
	return s
}

// regression checks that the incident is listed once, with its culprit in every range and as its first suspect.
func (s story) regression() view.Regression {
	s.t.Helper()
	if len(s.cause.Regressions) != 1 || s.cause.Regressions[0].Verdict != ci.VerdictRegression {
		s.t.Fatalf("want one regression, got %+v", s.cause.Regressions)
	}
	r := s.cause.Regressions[0]
	for stream, tag := range s.FirstBad {
		if !slices.ContainsFunc(r.Ranges, func(rng view.Range) bool {
			return rng.Stream == stream && view.Value(rng.LastGood) < tag && tag <= rng.FirstBad && strings.Contains(rng.URL, rng.FirstBad)
		}) {
			s.t.Errorf("no range holds %s: %+v", tag, r.Ranges)
		}
	}
	if s.Culprit != "" && (len(r.Suspects) == 0 || r.Suspects[0].URL != s.Culprit) {
		s.t.Errorf("the first suspect is not %s: %+v", s.Culprit, r.Suspects)
	}
	return r
}

func (s story) advises(tag string, want ci.Advice, standing advice.Standing) view.PayloadPage {
	s.t.Helper()
	got := servertest.JSON[view.PayloadPage](s.Get("/api/v1/payloads/" + tag))
	if got.Advice != want || !slices.ContainsFunc(got.Causes, func(c view.PayloadCause) bool { return c.SignatureID == s.cause.ID && c.Standing == standing }) {
		s.t.Errorf("want %s, with the cause as %s:\n%s", want, standing, got.Text)
	}
	s.Get("/payloads/"+tag).Want(http.StatusOK, got.Summary[:10])
	return got
}

func (s story) titled(text string) {
	s.t.Helper()
	if !strings.Contains(s.cause.Title, text) {
		s.t.Errorf("the cause is %q, want %q in it", s.cause.Title, text)
	}
}

func (s story) confined(r view.Regression, want ci.VariantFilter) {
	s.t.Helper()
	if diff := cmp.Diff(want, view.Value(r.ConfinedTo)); diff != "" {
		s.t.Errorf("confined to (-want +got):\n%s", diff)
	}
}

// What the incidents' bugs say is in TestFixesInTheDemo.
func TestTheDemosIncidents(t *testing.T) {
	t.Parallel()
	demo := citest.Demo(time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC))
	site := servertest.Synced(t, servertest.Upstream{CI: demo.CI, StepChanges: demo.StepChanges})

	t.Run("figures", func(t *testing.T) {
		t.Parallel()
		wantTheDemosFiguresToMatch(t, site)
	})
	t.Run("master degraded", func(t *testing.T) {
		t.Parallel()
		s := follow(t, site, demo.MasterDegraded)
		r := s.regression()
		if len(r.Ranges) != 2 || !slices.ContainsFunc(r.Suspects, func(c view.Suspect) bool { return c.Kind == ci.OSImage }) {
			t.Errorf("want a range in both streams, and the OS among the suspects: %+v", r)
		}
		if !slices.ContainsFunc(s.bisection.Rises[0].Earlier, func(seen view.Sighting) bool {
			return slices.ContainsFunc(seen.Pulls, func(p ci.Pull) bool { return p.URL == s.Culprit })
		}) {
			t.Errorf("the culprit's presubmit is not among %+v", s.bisection.Rises[0].Earlier)
		}
	})
	t.Run("OVS cascade", func(t *testing.T) {
		t.Parallel()
		s := follow(t, site, demo.OVSCascade)
		s.titled("ovs-configuration.service")
		r := s.regression()
		// Only libvirt runs s390x, so the runs cannot tell the two apart.
		s.confined(r, ci.VariantFilter{ci.Architecture: "s390x", ci.Platform: "libvirt", ci.Network: "ovn"})
		if len(r.Effects) < 7 || !slices.ContainsFunc(s.bisection.Edges, func(e view.UpgradeEdge) bool { return e.Bad }) {
			t.Errorf("want the operators as effects, and a bad edge: %+v, %+v", r.Effects, s.bisection.Edges)
		}
		if got := s.advises(s.Payload, ci.RevertNothing, advice.Ongoing); !strings.Contains(got.Summary, s.FixedIn[citest.S390xStream]) {
			t.Errorf("the advice does not name the payload with the fix: %s", got.Summary)
		}
	})
	t.Run("HA node timeout", func(t *testing.T) {
		t.Parallel()
		s := follow(t, site, demo.HANodeTimeout)
		s.titled("Wait for node to be ready")
		r := s.regression()
		s.confined(r, ci.VariantFilter{ci.Topology: "ha"})
		if rng := r.Ranges[0]; rng.LastGood != nil || rng.RateDuring != 1 || view.Unlisted(r.Suspects) < 0.9 {
			t.Errorf("want every run failing, a range open on the left, and nobody blamed: %+v", r)
		}
	})
	t.Run("controllers race", func(t *testing.T) {
		t.Parallel()
		s := follow(t, site, demo.ControllersRace)
		s.titled("unable to get token for service account")
		if len(s.cause.Regressions)+len(s.bisection.Rises) > 0 {
			t.Errorf("a standing flake has an onset: %s", s.bisection.Answer)
		}
		if got := s.advises(s.Payload, ci.RevertNothing, advice.Flake); len(got.Suspects) > 0 {
			t.Errorf("a standing flake has suspects: %+v", got.Suspects)
		}
	})
	t.Run("SDN not restarted", func(t *testing.T) {
		t.Parallel()
		s := follow(t, site, demo.SDNNotRestarted)
		s.regression()
		if !slices.ContainsFunc(s.cause.Contrast, func(c view.Contrast) bool {
			return c.Source == "journal" && len(c.Missing) > 0 && len(c.Lines) > 0 && strings.Contains(c.Lines[0].Evidence.Excerpt, "ovs-ofctl")
		}) {
			t.Errorf("want the journal's warning first, and the runs without a journal: %+v", s.cause.Contrast)
		}
		s.Get("/signatures/"+s.cause.ID).Want(http.StatusOK, "ovs-ofctl", "No journal was gathered")
	})
	t.Run("the open regression", func(t *testing.T) {
		t.Parallel()
		s := follow(t, site, demo.OpenRegression)
		s.regression()
		if got := s.advises(s.Payload, ci.Revert, advice.Ongoing); len(got.Suspects) == 0 || got.Suspects[0].URL != s.Culprit {
			t.Errorf("want %s reverted:\n%s", s.Culprit, got.Text)
		}
	})
	t.Run("a change to a step", func(t *testing.T) {
		t.Parallel()
		s := follow(t, site, demo.StepChange)
		if got := s.advises(s.Payload, ci.Investigate, advice.StepChange); len(got.Suspects) == 0 || got.Suspects[0].URL != s.Culprit {
			t.Errorf("want %s first:\n%s", s.Culprit, got.Text)
		}
	})
	t.Run("no payload has an innocent change reverted", func(t *testing.T) {
		t.Parallel()
		type listed struct {
			Tag   string
			Phase ci.PayloadPhase
		}
		streams := []string{citest.NightlyStream, citest.CIStream, citest.SourceStream, citest.HAStream, citest.ZStream, citest.S390xStream}
		for _, stream := range streams {
			for _, p := range servertest.JSON[view.List[listed]](site.Get("/api/v1/streams/" + stream + "/payloads?limit=500")).Items {
				if p.Phase != ci.Rejected {
					continue
				}
				got := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + p.Tag))
				if got.Advice == ci.Revert && !slices.ContainsFunc(demo.Incidents(), func(i *citest.Incident) bool { return i.Culprit == got.Suspects[0].URL }) {
					t.Error(got.Text)
				}
			}
		}
	})
}

// On the night of its first failures, the same incident has a wider range.
func TestARangeIsWideWhileRunsAreFew(t *testing.T) {
	t.Parallel()
	demo := citest.Demo(time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC))
	incident := demo.MasterDegraded
	first, _ := ci.ParseTag(incident.FirstBad[citest.NightlyStream])
	demo.HideAfter(first.BuiltAt.Add(10 * time.Hour))
	site := servertest.Synced(t, servertest.Upstream{CI: demo.CI, Jobs: incident.Jobs})

	got := servertest.JSON[view.PayloadPage](site.Get("/api/v1/payloads/" + first.Name))
	at := slices.IndexFunc(got.Causes, func(c view.PayloadCause) bool { return strings.Contains(c.Title, "pending config") })
	if at < 0 || got.Advice == ci.RevertNothing || got.Advice == ci.Revert && got.Suspects[0].URL != incident.Culprit {
		t.Fatalf("want the cause, and no wrong advice:\n%s", got.Text)
	}
	if !slices.ContainsFunc(got.Causes[at].Ranges, func(r view.Range) bool { return len(r.Candidates) > 1 }) {
		t.Errorf("want a range of several payloads:\n%s", got.Text)
	}
}
