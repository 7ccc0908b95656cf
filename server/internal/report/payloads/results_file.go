package payloads

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/web/view"
)

// stagingScore is the confidence from which the commands that read the file stage a revert.
const stagingScore = 85

// resultsFile is payload-results-TAG.yaml, as the revert commands of openshift-eng/ai-helpers read it.
type resultsFile struct {
	Metadata    resultsMetadata `yaml:"metadata"`
	FailingJobs []failingJob    `yaml:"failing_jobs"`
	Candidates  []candidate     `yaml:"candidates"`
}

type resultsMetadata struct {
	PayloadTag           string `yaml:"payload_tag"`
	Version              string `yaml:"version"`
	Stream               string `yaml:"stream"`
	Architecture         string `yaml:"architecture"`
	ReleaseControllerURL string `yaml:"release_controller_url"`
	AnalyzedAt           string `yaml:"analyzed_at"`
	ForceAccept          bool   `yaml:"force_accept_recommended"`
}

type failingJob struct {
	JobName            string `yaml:"job_name"`
	ProwURL            string `yaml:"prow_url,omitempty"`
	IsAggregated       bool   `yaml:"is_aggregated"`
	UnderlyingJobName  string `yaml:"underlying_job_name"`
	FailureType        string `yaml:"failure_type"`
	RootCauseSummary   string `yaml:"root_cause_summary"`
	StreakLength       int    `yaml:"streak_length"`
	OriginatingPayload string `yaml:"originating_payload_tag"`
	FailurePattern     string `yaml:"failure_pattern"`
}

type candidate struct {
	Type string `yaml:"type"`

	PullURL    string `yaml:"pr_url,omitempty"`
	PullNumber int    `yaml:"pr_number,omitempty"`
	Component  string `yaml:"component,omitempty"`
	Title      string `yaml:"title,omitempty"`

	Package           string `yaml:"package,omitempty"`
	ImageTag          string `yaml:"rhcos_tag,omitempty"`
	ChangelogEvidence string `yaml:"changelog_evidence,omitempty"`
	OldVersion        string `yaml:"old_version,omitempty"`
	NewVersion        string `yaml:"new_version,omitempty"`

	ConfidenceScore int      `yaml:"confidence_score"`
	Rationale       string   `yaml:"rationale"`
	FailingJobs     []string `yaml:"failing_jobs"`
	Actions         []string `yaml:"actions"` // those commands fill it
}

// ResultsFile returns a payload's answer as the file that other tools revert from.
func (r Views) ResultsFile(ctx context.Context, q view.PayloadQuery) ([]byte, error) {
	p, err := r.Payload(ctx, q)
	if err != nil {
		return nil, err
	}
	tag := ci.TagOf(p.Tag)
	file := resultsFile{
		Metadata: resultsMetadata{
			PayloadTag: p.Tag, Version: tag.Release, Stream: streamKind(tag), Architecture: cmp.Or(prow.ArchitectureOf(p.Tag), "amd64"),
			ReleaseControllerURL: p.Links.ReleaseController, AnalyzedAt: time.Now().UTC().Format(time.RFC3339), ForceAccept: p.ForceAccept,
		},
		FailingJobs: view.Map(p.FailedJobs, func(job view.FailedJob) failingJob { return failingJobOf(p, job) }),
	}
	for i, s := range p.NamedSuspects {
		if s.Open && (s.Kind == ci.PullRequest || s.Package != nil) {
			file.Candidates = append(file.Candidates, candidateOf(p, s, i == 0 && p.Advice == ci.Revert))
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(file)
	return out.Bytes(), err
}

// streamKind is nightly for 4.22.0-0.nightly-arm64.
func streamKind(tag ci.Tag) string {
	_, kind, found := strings.Cut(tag.Stream, "-0.")
	if !found {
		return tag.Stream
	}
	return strings.TrimSuffix(kind, "-"+prow.ArchitectureOf(tag.Name))
}

func failingJobOf(p view.PayloadPage, job view.FailedJob) failingJob {
	out := failingJob{
		JobName: prowName(job), IsAggregated: job.Aggregator, UnderlyingJobName: view.Value(job.Member),
		FailureType: cmp.Or(string(view.Value(job.Phase)), "unknown"), RootCauseSummary: "The cause is not known.",
		StreakLength: job.Streak, OriginatingPayload: job.Since,
		FailurePattern: strings.Join(view.Map(job.History, letter), " "),
	}
	if len(job.Attempts) > 0 {
		out.ProwURL = job.Attempts[0].URL
	}
	if view.Value(job.Phase) == ci.PhaseInfrastructure {
		out.FailureType = "infra"
	}
	if job.Cause != nil {
		out.RootCauseSummary = job.Cause.Title
	} else if unread := p.UnreadJob(job.Name); unread != nil {
		out.RootCauseSummary += " " + unread.Why
	}
	return out
}

// candidateOf gives a suspect a score that reaches stagingScore exactly if its revert is advised and nobody has opened one.
// The commands act on the score alone, so a plain probability would make them do other than the advice says.
func candidateOf(p view.PayloadPage, s view.NamedSuspect, advised bool) candidate {
	percent := int(math.Round(100 * phrase.Belief(s.Probability)))
	c := candidate{
		ConfidenceScore: percent, Rationale: strings.Join(s.Reasons, " "),
		FailingJobs: view.Map(jobsBlockedBy(p, s), prowName),
	}
	switch {
	case s.RevertURL != nil:
		c.ConfidenceScore, c.Rationale = min(c.ConfidenceScore, stagingScore-1), c.Rationale+" A revert is open: "+*s.RevertURL
	case !advised:
		c.ConfidenceScore, c.Rationale = min(c.ConfidenceScore, stagingScore-1), c.Rationale+" Its revert is not advised."
	default:
		c.ConfidenceScore, c.Rationale = max(c.ConfidenceScore, stagingScore), c.Rationale+" Its revert is advised."
	}
	if c.ConfidenceScore != percent {
		c.Rationale = fmt.Sprintf("It is %d%% likely; the score is %d because a revert is staged from %d. %s", percent, c.ConfidenceScore, stagingScore, c.Rationale)
	}
	if pkg := s.Package; pkg != nil {
		c.Type, c.Package, c.ImageTag, c.OldVersion, c.NewVersion = "rhcos_rpm", pkg.Name, cmp.Or(pkg.Image, s.Name), pkg.Old, pkg.New
		c.ChangelogEvidence = "The package's own changelog was not read. The release controller lists it as changed, and the failure names it."
		return c
	}
	repo, number := pullOf(s.Suspect)
	c.Type, c.PullURL, c.PullNumber, c.Title = "pr", s.URL, number, s.Subject
	_, c.Component, _ = strings.Cut(repo, "/")
	return c
}

// pullOf takes apart the name of a pull request.
func pullOf(s view.Suspect) (repo string, number int) {
	repo, digits, _ := strings.Cut(s.Name, "#")
	number, _ = strconv.Atoi(digits) // zero, and so left out, if the changelog gave none
	return repo, number
}

func jobsBlockedBy(p view.PayloadPage, s view.NamedSuspect) []view.FailedJob {
	return slices.DeleteFunc(slices.Clone(p.FailedJobs), func(job view.FailedJob) bool { return !slices.Contains(s.Blocked, job.Name) })
}

// prowName is a job's name in Prow, or else the release controller's.
func prowName(job view.FailedJob) string { return cmp.Or(view.Value(job.Job), job.Name) }

// letter is F for a failure and S for a success.
func letter(r view.PastResult) string {
	if r.Failed {
		return "F"
	}
	return "S"
}
