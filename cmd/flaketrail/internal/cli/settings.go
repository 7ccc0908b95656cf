package cli

import (
	"log/slog"
)

// settings are what every command that opens the database accepts.
type settings struct {
	Config    string     `group:"General" placeholder:"FILE" help:"YAML file of settings, keyed by flag name. Flags come first, then variables, then the file."`
	LogLevel  slog.Level `group:"General" default:"info" help:"debug, info, warn or error."`
	LogFormat logFormat  `group:"General" default:"text" help:"text or json."`
	Memory    positive   `group:"General" default:"256" help:"MiB that the process aims to stay within. The runs being read share them."`

	DataDir     string    `group:"Database" placeholder:"DIR" type:"path" help:"Where the embedded Postgres keeps its data. Default: the user's data folder, or /var/lib/flaketrail as root."`
	DatabaseURL string    `group:"Database" placeholder:"URL" help:"Use this Postgres server instead of the embedded one."`
	Retain      retention `group:"Database" placeholder:"AGE" help:"Have each pass drop runs older than this, such as 365d. Rules and bug links stay. Default: keep all."`
	WholeText   retention `group:"Database" default:"14d" help:"How far back from the newest run search has the whole text of failures and logs. Older runs keep excerpts."`

	GCSEndpoint       baseURL    `group:"Upstream" name:"gcs-endpoint" default:"${gcs}" help:"Google Cloud Storage, or an emulator."`
	Bucket            bucketName `group:"Upstream" default:"${bucket}" help:"The bucket that Prow writes."`
	ReleaseController []baseURL  `group:"Upstream" default:"${controller}" help:"A release controller; repeat it for more architectures."`
	Jobs              jobPattern `group:"Upstream" placeholder:"REGEX" help:"The jobs to follow, as a regex on the whole name. Default: the AWS upgrade jobs and their aggregators, with --blocking."`
	Blocking          bool       `group:"Upstream" help:"Besides --jobs, read the failures of every blocking job of the nightly and ci streams."`
	Streams           []string   `group:"Upstream" placeholder:"REGEX" help:"Ask only for the payloads of these streams: names, or regexes on the whole name. Default: all."`
	Since             since      `group:"Upstream" default:"14d" help:"How far back to look: a date, or an age such as 36h, 14d or 8w."`
	Connections       positive   `group:"Upstream" default:"32" help:"Most requests in flight to one host."`
	Workers           positive   `group:"Upstream" default:"32" help:"Most runs that this process reads at once."`
	StallTimeout      age        `group:"Upstream" default:"1m" help:"Give up on a reply that sends nothing for this long, and ask again."`
	RunBudget         positive   `group:"Upstream" default:"128" help:"Most MiB to fetch for one run."`

	trackerSettings
	announceSettings

	disposable bool // the embedded database need not survive a power cut
}

func (s *settings) logger(proc Process) *slog.Logger {
	opts := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(proc.Stderr, opts))
	}
	return slog.New(slog.NewTextHandler(proc.Stderr, opts))
}
