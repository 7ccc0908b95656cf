package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/internal/upstream/tracker/trackertest"
	"github.com/flaketrail/flaketrail/store"
)

// demoClockFile marks a folder as the demo's, and holds the time at which its simulated CI ends.
const demoClockFile = "demo-clock"

type demoCmd struct {
	// Not a setting: a variable or a file that names the real data must not send simulated runs there.
	DataDir string `placeholder:"DIR" type:"path" help:"Keep the demo, with the links and rules that you add, in this folder. Default: a temporary one."`
	webSettings
	PublicURL baseURL `group:"Web" placeholder:"URL" help:"The address at which people reach the demo through a proxy."`
}

func (*demoCmd) Help() string {
	return `The simulated runs go through the real pipeline. Nothing outside this machine is contacted, and your own data is not touched.`
}

func (c *demoCmd) Run(ctx context.Context, proc Process) error {
	s := &settings{LogLevel: slog.LevelWarn, DataDir: c.DataDir, Jobs: ".*", disposable: c.DataDir == ""}
	// The demo takes no token and no webhook from the environment: they are for the real services.
	variables := map[string]string{"FLAKETRAIL_TOKENS": proc.Getenv("FLAKETRAIL_TOKENS")}
	proc.Getenv = func(name string) string { return variables[name] }
	s.PublicURL = c.PublicURL
	listener, policy, err := c.bind(proc, s)
	if err != nil {
		return err
	}
	defer listener.Close()
	if s.disposable {
		if s.DataDir, err = os.MkdirTemp("", "flaketrail-demo-"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(s.DataDir) }()
	}
	now, err := demoClock(s.DataDir)
	if err != nil {
		return err
	}

	demo := citest.Demo(now)
	fake := trackertest.Holding(demo.Bugs)
	fake.SetStepChanges(demo.StepChanges)
	fake.SetPulls(demo.Diffs)
	upstream, trackers := httptest.NewServer(demo), httptest.NewServer(fake)
	defer upstream.Close()
	defer trackers.Close()
	s.Since.at, s.GCSEndpoint, s.ReleaseController = demo.Since, baseURL(upstream.URL), []baseURL{baseURL(upstream.URL)}
	s.JiraURL, s.BugzillaURL, s.GitHubURL = baseURL(trackers.URL), baseURL(trackers.URL), baseURL(trackers.URL)

	say(proc.Stderr, "Ingesting a simulated CI...")
	return s.withService(ctx, proc, func(ctx context.Context, svc *service) error {
		summary, err := syncWithProgress(ctx, svc.ingester, proc.Stderr)
		if err != nil {
			return err
		}
		if !summary.Complete() {
			return fmt.Errorf("the simulated CI could not be ingested: %s set aside: %w", phrase.Count(summary.Unstored, "run"), errors.Join(summary.Problems...))
		}
		if err := linkDemoBugs(ctx, svc, demo); err != nil {
			return err
		}
		say(proc.Stdout, "The demo is at %s (simulated data; Ctrl-C ends it).", policy.BaseURL())
		svc.Access, svc.Simulated = policy, true
		return svc.serve(ctx, listener, ingest.RunOptions{Schedule: "@every 10m"})
	})
}

// linkDemoBugs links each incident's bug to its cause, unless a kept demo already has a history of changes.
func linkDemoBugs(ctx context.Context, svc *service, demo *citest.DemoCI) error {
	if changes, err := svc.Store.Audit(ctx, store.AuditFilter{Limit: 1}); err != nil || len(changes) > 0 {
		return err
	}
	var refs []ci.BugRef
	for _, incident := range demo.Incidents() {
		ref, ok := bugref.FromKey(incident.Bug)
		if !ok {
			continue
		}
		first := incident.Runs[0]
		runs, err := svc.Store.Runs(ctx, store.RunSelection{Scope: store.Scope{Job: first.Job}, Outcome: ci.Failed}, store.RunPart{Limit: 1000})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(runs, func(r store.RunSummary) bool { return r.RunKey == first })
		if i < 0 {
			return fmt.Errorf("the demo's run %s is not stored", first)
		}
		if _, err := svc.Store.LinkBug(ctx, store.BugLink{SignatureID: runs[i].CauseID, Bug: ref, Actor: "demo"}); err != nil {
			return fmt.Errorf("link the demo's bug %s: %w", ref.Key, err)
		}
		refs = append(refs, ref)
	}
	return svc.Store.SaveBugs(ctx, svc.Trackers.Lookup(ctx, refs))
}

// demoClock returns the time at which a folder's simulated CI ends: now for a new
// folder. The payloads' names follow from it, so it must not move afterwards.
func demoClock(dir string) (now time.Time, err error) {
	path := filepath.Join(dir, demoClockFile)
	text, err := os.ReadFile(path)
	if err == nil {
		if now, err = time.Parse(time.RFC3339, string(text)); err != nil {
			return now, fmt.Errorf("%s is damaged: %w", path, err)
		}
		return now, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return now, err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return now, fmt.Errorf("%s holds other data than a demo's; give the demo an empty folder", dir)
	}
	now = time.Now().UTC().Truncate(time.Second)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return now, err
	}
	return now, os.WriteFile(path, []byte(now.Format(time.RFC3339)), 0o644)
}
