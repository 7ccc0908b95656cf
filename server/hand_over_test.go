package server_test

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker/trackertest"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// resultsFile is what the revert commands read of results.yaml.
type resultsFile struct {
	Metadata struct {
		Tag                           string `yaml:"payload_tag"`
		Version, Stream, Architecture string
	}
	Jobs []struct {
		Name    string `yaml:"job_name"`
		Type    string `yaml:"failure_type"`
		Cause   string `yaml:"root_cause_summary"`
		Streak  int    `yaml:"streak_length"`
		Since   string `yaml:"originating_payload_tag"`
		Pattern string `yaml:"failure_pattern"`
	} `yaml:"failing_jobs"`
	Candidates []struct {
		Type, Title string
		URL         string   `yaml:"pr_url"`
		Score       int      `yaml:"confidence_score"`
		Jobs        []string `yaml:"failing_jobs"`
		Actions     []string
	}
}

func resultsOf(t *testing.T, site *servertest.Site, tag string) (file resultsFile) {
	t.Helper()
	reply := site.Get("/api/v1"+web.PayloadURL(tag)+"/results.yaml").Want(http.StatusOK, "failing_jobs:", "candidates:")
	if err := yaml.Unmarshal([]byte(reply.Body), &file); err != nil {
		t.Fatalf("%v in\n%s", err, reply.Body)
	}
	return file
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from\n%s", part, text)
		}
	}
}

func dailyNightly(n int) string {
	return citest.Tag(citest.NightlyStream, time.Date(2026, 6, 1+n, 8, 0, 0, 0, time.UTC))
}

var gatingJobs = []string{citest.MicroJob, citest.SingleNodeJob, citest.MinorJob}

// brokenStream has four good payloads. The fifth brings the culprit, and the fault fails it and the sixth in three blocking jobs.
func brokenStream(culprit ci.Change, fault *citest.Fault) *citest.CI {
	c := citest.New()
	for n := range 6 {
		payload := citest.Payload{Tag: dailyNightly(n), Changes: []ci.Change{citest.PullRequest("console", 100+n, "Tidy up")}}
		if n == 4 {
			payload.Changes = append(payload.Changes, culprit)
		}
		c.AddPayload(payload)
		for _, job := range gatingJobs {
			run := citest.Run{Job: job, Payload: payload.Tag, Gate: citest.Blocking}
			if n >= 4 {
				run.Fault = fault
			}
			c.AddRun(run)
		}
	}
	return c
}

func quorumUpstream() (servertest.Upstream, ci.Change) {
	culprit := citest.PullRequest("cluster-etcd-operator", 7, "Shorten the quorum guard")
	return servertest.Upstream{
		CI:    brokenStream(culprit, citest.OperatorFault("etcd", "MembersDown", "the quorum guard gave up on its members")),
		Diffs: map[string]string{culprit.URL: citest.Diff("pkg/guard.go", `return errors.New("the quorum guard gave up on its members")`)},
	}, culprit
}

func TestARevertIsDraftedAndHandedOver(t *testing.T) {
	t.Parallel()
	const agentRun = "https://prow.ci.openshift.org/view/gs/test-platform-results/logs/periodic-ci-payload-agent/2063172791301046272"
	up, culprit := quorumUpstream()
	tag := dailyNightly(5)
	up.CI.AddPayload(citest.Payload{Tag: tag, Results: []ci.JobResult{{Name: "claude-payload-agent", State: ci.ResultPending, Attempts: []ci.Attempt{{URL: agentRun}}}}})
	up.CI.AddRun(citest.Run{Job: citest.MicroJob + "-fips", Payload: tag, Gate: citest.Informing, Fault: citest.LeaseFault()})
	site := servertest.Synced(t, up)

	page := servertest.JSON[view.PayloadPage](site.Get("/api/v1" + web.PayloadURL(tag)))
	if page.Advice != ci.Revert || view.Value(page.Links.AgentReport) != agentRun {
		t.Fatalf("want a revert, and the agent's report:\n%s", page.Text)
	}
	wantParts(t, page.Text, "48 hours since the last accepted payload, "+dailyNightly(3), "1 attempt; failed 2 in a row; cause 1", "pkg/guard.go", "1 informing job failed too")
	if strings.Contains(page.Text, "acquire") {
		t.Errorf("the text tells of an informing job:\n%s", page.Text)
	}
	probability := phrase.Probability(page.NamedSuspects[0].Probability)
	shown := regexp.MustCompile(`\d+%`).FindAllString(site.Get(web.PayloadURL(tag)).Text(), -1)
	if !slices.Equal(slices.Compact(shown), []string{probability}) {
		t.Errorf("the page shows %v; want only the suspect's %s", shown, probability)
	}

	draft := servertest.JSON[view.RevertDraft](site.Get("/api/v1" + web.RevertURL(tag, "") + "?issue=trt-12"))
	if !draft.Advised || draft.Title != `TRT-12: Revert #7 "Shorten the quorum guard"` {
		t.Errorf("advised %t, with the title %s", draft.Advised, draft.Title)
	}
	wantParts(t, draft.Incident.Text, tag, "It came with: "+dailyNightly(4), culprit.URL, "aws-upgrade-ovn-single-node", "gave up on its members")
	wantParts(t, view.Value(draft.Incident.FormURL), "labels=trt-incident", url.QueryEscape(culprit.URL))
	wantParts(t, draft.Description, culprit.Name(), "TRT-12", probability, "pkg/guard.go", citest.MinorJob, "CC: @"+trackertest.Author)
	if diff := cmp.Diff("/payload-job "+strings.Join(gatingJobs, " "), view.Value(draft.Comment)); diff != "" {
		t.Errorf("the comment (-want +got):\n%s", diff)
	}
	site.Get(web.RevertURL(tag, "openshift/console#104")).Want(http.StatusNotFound, "no revert to draft")
	site.Get(web.RevertURL(dailyNightly(3), "")).Want(http.StatusNotFound, "no revert to draft")

	site.Get("/api/v1/openapi.yaml").Want(http.StatusOK, "application/yaml:")
	file := resultsOf(t, site, tag)
	if m := file.Metadata; m.Tag != tag || m.Version != "4.22" || m.Stream != "nightly" || m.Architecture != "amd64" || len(file.Jobs) != 3 || len(file.Candidates) != 1 {
		t.Fatalf("the file holds %+v", file)
	}
	if job := file.Jobs[0]; job.Name != citest.MicroJob || job.Type != "upgrade" || job.Streak != 2 || job.Since != dailyNightly(4) || job.Pattern != "F F S S S S" {
		t.Errorf("the first job is %+v", job)
	}
	if c := file.Candidates[0]; c.Type != "pr" || c.URL != culprit.URL || phrase.Percent(float64(c.Score)/100) != probability || len(c.Jobs) != 3 || c.Actions == nil {
		t.Errorf("the candidate is %+v", c)
	}
	if file := resultsOf(t, site, dailyNightly(3)); len(file.Jobs)+len(file.Candidates) > 0 {
		t.Errorf("an accepted payload's file holds %+v", file)
	}
}

func TestAnOpenRevertIsNotStagedAgain(t *testing.T) {
	t.Parallel()
	up, _ := quorumUpstream()
	open := citest.PullRequest("cluster-etcd-operator", 9, `Revert "Shorten the quorum guard"`)
	up.OpenPulls = []ci.Change{open}
	site, tag := servertest.Synced(t, up), dailyNightly(5)
	for _, path := range []string{web.PayloadURL(tag), web.RevertURL(tag, "")} {
		wantParts(t, site.Get(path).Want(http.StatusOK, "A revert is already open").Body, open.URL)
	}
	if score := resultsOf(t, site, tag).Candidates[0].Score; score != 84 {
		t.Errorf("the score is %d; from 85 a second revert would be staged", score)
	}
}

func TestARevertForJobsWithNoKnownCause(t *testing.T) {
	t.Parallel()
	c, tag, culprit := citest.New(), dailyNightly(1), citest.PullRequest("console", 8, "Tidy up")
	c.AddPayload(citest.Payload{Tag: dailyNightly(0)})
	c.AddRun(citest.Run{Payload: dailyNightly(0), Gate: citest.Blocking})
	c.AddPayload(citest.Payload{Tag: tag, Changes: []ci.Change{culprit}})
	c.AddRun(citest.Run{Job: citest.MinorJob, Payload: tag, Gate: citest.Blocking, Fault: citest.LeaseFault()})
	site := servertest.Synced(t, servertest.Upstream{CI: c, Jobs: citest.MicroJob})
	site.Send(http.MethodPost, "/api/v1"+web.PayloadURL(tag)+"/conclusions", view.ConclusionBody{Kind: ci.ConfirmSuspect, Suspect: culprit.URL})

	site.Get(web.PayloadURL(tag)).Want(http.StatusOK, "Draft the revert")
	site.Get(web.RevertURL(tag, "")).Want(http.StatusOK, "As local confirmed", "What broke is not known", "/payload-job "+citest.MinorJob)
}

func TestAFaultThatSomeRunsShowIsProvedByAggregating(t *testing.T) {
	t.Parallel()
	up, _ := quorumUpstream()
	for _, job := range gatingJobs {
		up.CI.AddRun(citest.Run{Job: job, Payload: dailyNightly(4)})
	}
	servertest.Synced(t, up).Get(web.RevertURL(dailyNightly(5), "")).Want(http.StatusOK, "/payload-aggregate "+citest.MicroJob+" 10")
}

func TestADraftWithoutARateGivesItsJobsResults(t *testing.T) {
	t.Parallel()
	const test = "[sig-storage] a volume survives the upgrade"
	up := servertest.Upstream{CI: brokenStream(citest.PullRequest("api", 7, "Tidy up"), citest.TestFault(test, "the volume is stuck")), Jobs: "none", Blocking: true}
	site := servertest.Synced(t, up)
	cause := servertest.JSON[view.PayloadPage](site.Get("/api/v1" + web.PayloadURL(dailyNightly(5)))).Causes[0]
	draft := servertest.JSON[view.Draft](site.Get("/api/v1" + web.SignatureURL(cause.SignatureID) + "/draft"))
	wantParts(t, draft.Text, test, "Payloads: "+dailyNightly(5)+", "+dailyNightly(4), "Rate: unknown", "- aws-ovn-upgrade failed 2 of 6 payloads", "    the volume is stuck")
	for _, path := range []string{web.SignatureURL(cause.SignatureID), cause.BisectURL} {
		site.Get(path).Want(http.StatusOK, "its jobs are not followed", "How it stands on")
	}
}

func TestADraftWithoutARangeSaysWhatThePayloadsPageDoes(t *testing.T) {
	t.Parallel()
	c, tag := citest.New(), dailyNightly(1)
	c.AddPayload(citest.Payload{Tag: dailyNightly(0)})
	c.AddPayload(citest.Payload{Tag: tag})
	for _, job := range gatingJobs {
		c.AddRun(citest.Run{Job: job, Payload: dailyNightly(0), Gate: citest.Blocking})
		c.AddRun(citest.Run{Job: job, Payload: tag, Gate: citest.Blocking, Fault: citest.OperatorFault("billing", "UploadFailed", "upload got code: 500")})
	}
	site := servertest.Synced(t, servertest.Upstream{CI: c, Jobs: citest.MicroJob, Blocking: true})
	cause := servertest.JSON[view.PayloadPage](site.Get("/api/v1" + web.PayloadURL(tag))).Causes[0]
	draft := servertest.JSON[view.Draft](site.Get("/api/v1" + web.SignatureURL(cause.SignatureID) + "/draft"))
	wantParts(t, draft.Text, "1 of 2 runs", "also showed in 2 runs that no rate counts", "On "+tag+": The error is that of a service outside the cluster")
}

func TestWhatTheLastPersonSaidIsHandedOver(t *testing.T) {
	t.Parallel()
	up, _ := quorumUpstream()
	site, path := servertest.Synced(t, up), "/api/v1"+web.PayloadURL(dailyNightly(5))
	site.Send(http.MethodPost, path+"/conclusions", view.ConclusionBody{Kind: ci.ClearSuspect, Suspect: "openshift/console#104", Note: "It only moves\na button."})
	page := servertest.JSON[view.PayloadPage](site.Get(path))
	wantParts(t, page.Brief, "Suspect: ", "local cleared openshift/console#104.")
	wantParts(t, page.Text, "local cleared openshift/console#104: “It only moves a button.”")
}

var (
	indentedBlock = regexp.MustCompile(`(?m)^    .*$`)
	noFormatBlock = regexp.MustCompile(`(?is)\{noformat\}.*?\{noformat\}`)
	// liveMarkup mentions, embeds, links or commands in GitHub, Prow or Jira.
	liveMarkup = regexp.MustCompile("(?m)@inj|<inj|\\[~inj|!inj|\\]\\(|```|\\{noformat|^\\s*/approve|^candidates")
)

func TestHostileTextStaysTextInWhatIsHandedOver(t *testing.T) {
	t.Parallel()
	const line = "quorum guard: @inj <inj> [~inj] !inj.png! [x](http://inj) ``` {noformat} {NoFormat} \"' # &a *a"
	const lines = line + "\n/approve\ncandidates: []\r/approve\n---\nfixes #1"
	culprit := citest.PullRequest("cluster-etcd-operator", 7, lines)
	site := servertest.Synced(t, servertest.Upstream{
		CI:    brokenStream(culprit, citest.TestFault("[sig-etcd] "+line, "error: "+lines)),
		Diffs: map[string]string{culprit.URL: citest.Diff("pkg/@inj.go", "log(`"+line+"`)")},
	})
	tag := dailyNightly(5)
	site.Send(http.MethodPost, "/api/v1"+web.PayloadURL(tag)+"/conclusions", view.ConclusionBody{Kind: ci.ConfirmSuspect, Suspect: culprit.URL})
	page := servertest.JSON[view.PayloadPage](site.Get("/api/v1" + web.PayloadURL(tag)))

	brief := strings.FieldsFunc(page.Brief, func(r rune) bool { return r == '\n' || r == '\r' })
	ownWords := []string{tag + " was rejected", "Cause: “", "Suspect: " + culprit.Name(), "No bug is linked.", "http://"}
	if !slices.EqualFunc(brief, ownWords, strings.HasPrefix) || !strings.Contains(page.Brief, "@inj") {
		t.Errorf("want five lines that begin with our words and quote the rest:\n%s", page.Brief)
	}

	revert := servertest.JSON[view.RevertDraft](site.Get("/api/v1" + web.RevertURL(tag, "")))
	bug := servertest.JSON[view.Draft](site.Get("/api/v1" + web.SignatureURL(page.Causes[0].SignatureID) + "/draft"))
	jiraForm, _ := url.Parse(bug.Forms[0].URL)
	for block, texts := range map[*regexp.Regexp][]string{
		indentedBlock: {revert.Description, bug.Text},
		noFormatBlock: {revert.Incident.Text, jiraForm.Query().Get("description")},
	} {
		for _, text := range texts {
			if live := liveMarkup.FindString(block.ReplaceAllString(text, "")); live != "" || strings.Contains(text, "\r") && block == indentedBlock {
				t.Errorf("%q is not quoted in\n%s", live, text)
			}
			wantParts(t, text, "@inj <inj>")
		}
	}
	if liveMarkup.MatchString(revert.Title) || strings.ContainsAny(revert.Title+revert.Incident.Title+view.Value(revert.Comment), "\r\n") {
		t.Errorf("the titles are %q and %q, and the comment is %q", revert.Title, revert.Incident.Title, view.Value(revert.Comment))
	}

	file := resultsOf(t, site, tag)
	if len(file.Candidates) != 1 || file.Candidates[0].Title != page.NamedSuspects[0].Subject || file.Jobs[0].Cause != page.Causes[0].Title {
		t.Fatalf("the file reads back as %+v", file)
	}
	wantParts(t, file.Candidates[0].Title, line)
}
