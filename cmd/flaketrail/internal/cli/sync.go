package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// listedTroubles is how many runs and warnings a summary names.
const listedTroubles = 5

type syncCmd struct {
	settings
}

func (*syncCmd) Help() string {
	return `Exits 0 when all runs and payloads are stored. A tracker's errors are only reported. It can run beside "serve".`
}

func (c *syncCmd) Run(ctx context.Context, proc Process) error {
	return c.withService(ctx, proc, func(ctx context.Context, svc *service) error {
		began := time.Now()
		summary, err := syncWithProgress(ctx, svc.ingester, proc.Stderr)
		if err != nil {
			return err
		}
		printSummary(proc, summary, time.Since(began))
		if !summary.Complete() {
			return errors.New("not everything is stored; the next sync takes up the rest")
		}
		return nil
	})
}

// syncWithProgress makes a pass, and shows its progress on one line if w is a terminal.
func syncWithProgress(ctx context.Context, ingester *ingest.Ingester, w io.Writer) (ingest.Summary, error) {
	if !isTerminal(w) {
		return ingester.Sync(ctx, ingest.SyncOptions{})
	}
	var shown string
	show := func(line string) {
		if line != shown {
			shown = line
			// The cursor goes back to the start, so that a log line overwrites the progress rather than follow it.
			_, _ = fmt.Fprintf(w, "\x1b[K%s\r", line)
		}
	}
	defer show("")
	return ingester.Sync(ctx, ingest.SyncOptions{Progress: func(s ingest.Summary) { show(progressLine(s)) }})
}

func progressLine(s ingest.Summary) string {
	switch total := s.NewRuns + s.Reread; s.Stage {
	case ingest.Discovering:
		return fmt.Sprintf("%s: %s, %s, %s", s.Stage, phrase.Count(s.Jobs, "job"), phrase.Count(s.NewRuns, "new run"), phrase.Count(s.Payloads, "payload"))
	case ingest.Reading:
		return fmt.Sprintf("%s: %d of %d, %s", s.Stage, max(0, total-s.Waiting), total, phrase.Count(s.Payloads, "payload"))
	default:
		return string(s.Stage)
	}
}

func printSummary(proc Process, s ingest.Summary, took time.Duration) {
	for _, warning := range s.Warnings[:min(len(s.Warnings), listedTroubles)] {
		say(proc.Stderr, "warning: %s", warning)
	}
	if more := len(s.Warnings) - listedTroubles; more > 0 {
		say(proc.Stderr, "warning: and %d more", more)
	}
	for _, problem := range s.Problems {
		say(proc.Stderr, "error: %s", problem)
	}
	for _, run := range s.SetAside[:min(len(s.SetAside), listedTroubles)] {
		say(proc.Stderr, "set aside: %s: %s", run.RunKey, run.Error)
	}
	if len(s.Problems) > 0 && s.Jobs == 0 && s.Payloads == 0 {
		return // zeros would read as "no runs"
	}
	line := fmt.Sprintf("Synced %s in %s: %s, %s", phrase.Count(s.Jobs, "job"), took.Round(100*time.Millisecond),
		phrase.Count(s.NewRuns, "new run"), phrase.Count(s.Payloads, "new or changed payload"))
	if len(s.Problems) > 0 && s.Jobs == 0 {
		line = "Runs could not be listed; " + phrase.Count(s.Payloads, "new or changed payload")
	}
	if s.Reread > 0 {
		line += ", " + phrase.Count(s.Reread, "run") + " read again"
	}
	if s.Dropped > 0 {
		line += ", " + phrase.Count(s.Dropped, "old run") + " dropped"
	}
	if s.Unstored > 0 {
		line += ", " + phrase.Count(s.Unstored, "run") + " set aside"
	}
	say(proc.Stdout, "%s.", line)
}
