package cli

import (
	"errors"

	"github.com/flaketrail/flaketrail/internal/upstream/slack"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker"
)

// trackerSettings say where the trackers are. No flag takes a secret, since flags show in the list of processes.
type trackerSettings struct {
	JiraURL           baseURL `group:"Bug trackers" default:"${jira}" help:"Jira."`
	JiraAPIURL        baseURL `group:"Bug trackers" name:"jira-api-url" placeholder:"URL" help:"Jira's API, if a scoped token needs https://api.atlassian.com/ex/jira/CLOUDID. Pages stay at --jira-url."`
	JiraEmail         string  `group:"Bug trackers" placeholder:"ADDRESS" help:"The owner of the Jira token. Without it the token is sent as a bearer token."`
	JiraTokenFile     string  `group:"Bug trackers" placeholder:"FILE" help:"File with the Jira token, instead of FLAKETRAIL_JIRA_TOKEN."`
	JiraProject       string  `group:"Bug trackers" default:"${project}" help:"The project in which bugs are searched for and drafted."`
	BugzillaURL       baseURL `group:"Bug trackers" default:"${bugzilla}" help:"Bugzilla."`
	BugzillaTokenFile string  `group:"Bug trackers" placeholder:"FILE" help:"File with the Bugzilla API key, instead of FLAKETRAIL_BUGZILLA_TOKEN."`
	GitHubURL         baseURL `group:"Bug trackers" name:"github-url" default:"${github}" help:"GitHub's API."`
	GitHubTokenFile   string  `group:"Bug trackers" name:"github-token-file" placeholder:"FILE" help:"File with the GitHub token, instead of FLAKETRAIL_GITHUB_TOKEN."`
}

func (s trackerSettings) openTrackers(proc Process) (*tracker.Trackers, error) {
	jira, jiraErr := tracker.ReadToken(proc.Getenv, "FLAKETRAIL_JIRA_TOKEN", s.JiraTokenFile)
	bugzilla, bugzillaErr := tracker.ReadToken(proc.Getenv, "FLAKETRAIL_BUGZILLA_TOKEN", s.BugzillaTokenFile)
	gitHub, gitHubErr := tracker.ReadToken(proc.Getenv, "FLAKETRAIL_GITHUB_TOKEN", s.GitHubTokenFile)
	if err := errors.Join(jiraErr, bugzillaErr, gitHubErr); err != nil {
		return nil, err
	}
	return tracker.New(tracker.Options{
		JiraURL: string(s.JiraURL), JiraAPIURL: string(s.JiraAPIURL), JiraToken: jira, JiraEmail: s.JiraEmail, JiraProject: s.JiraProject,
		BugzillaURL: string(s.BugzillaURL), BugzillaToken: bugzilla,
		GitHubURL: string(s.GitHubURL), GitHubToken: gitHub,
	})
}

// announceSettings belong to every command that can make a pass, since a pass ends with its announcements.
type announceSettings struct {
	PublicURL        baseURL  `group:"Announcements" placeholder:"URL" help:"The address at which people reach the service through a proxy; the base of links that it sends out."`
	SlackWebhookFile string   `group:"Announcements" placeholder:"FILE" help:"File with the URL of a Slack webhook, instead of FLAKETRAIL_SLACK_WEBHOOK."`
	AnnounceStreams  []string `group:"Announcements" placeholder:"REGEX" help:"Announce only the rejected payloads of these streams: names, or regexes on the whole name. Default: all that are read."`
	StaleAfter       age      `group:"Announcements" default:"${stale_after}" help:"Announce stale data once the bucket or a release controller has failed for this long."`

	listenURL string // the base of links without a public URL
}

// openSlack returns nil if no webhook is set.
func (s announceSettings) openSlack(proc Process) (*slack.Webhook, error) {
	address, err := tracker.ReadToken(proc.Getenv, "FLAKETRAIL_SLACK_WEBHOOK", s.SlackWebhookFile)
	if err != nil || address == "" {
		return nil, err
	}
	return slack.New(string(address))
}
