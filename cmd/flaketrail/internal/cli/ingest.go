package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

type ingestCmd struct {
	Runs []string `arg:"" name:"run" help:"A link to Prow, gcsweb or GCS, or a folder that holds a run's files."`
	settings
}

func (*ingestCmd) Help() string {
	return `The job need not be one that is followed. Only the configured endpoint is contacted, never the link's host.`
}

func (c *ingestCmd) Run(ctx context.Context, proc Process) error {
	return c.withService(ctx, proc, func(ctx context.Context, svc *service) error {
		failed := 0
		for _, run := range c.Runs {
			ingested, err := ingestArgument(ctx, svc.ingester, run)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil {
				failed++
				say(proc.Stderr, "error: %s: %s", run, err)
				continue
			}
			printIngested(proc, ingested)
		}
		if err := svc.ingester.Analyse(ctx); err != nil {
			return err
		}
		if failed > 0 {
			return fmt.Errorf("%d of %s could not be ingested", failed, phrase.Count(len(c.Runs), "run"))
		}
		return nil
	})
}

func ingestArgument(ctx context.Context, ingester *ingest.Ingester, run string) (ingest.Ingested, error) {
	info, err := os.Stat(run)
	switch {
	case err == nil && info.IsDir():
		return ingester.IngestFolder(ctx, run)
	case err == nil:
		return ingest.Ingested{}, ci.Errorf(ci.ErrInvalid, `it is a file; give the run's folder, or read one file with "flaketrail classify"`)
	case !strings.Contains(run, "://") && !strings.Contains(run, "logs/"):
		return ingest.Ingested{}, ci.Errorf(ci.ErrInvalid, "it is neither a folder nor the URL of a run")
	}
	return ingester.IngestURL(ctx, run)
}

func printIngested(proc Process, in ingest.Ingested) {
	say(proc.Stdout, "%s: %s, %s", in.Run.RunKey, in.Run.Outcome, cmp.Or(in.Run.Payload, "counts towards no payload"))
	switch {
	case in.Cause != "":
		say(proc.Stdout, "  cause: %s", in.Cause)
	case in.Run.Outcome == ci.Failed:
		say(proc.Stdout, "  unexplained: no cause could be read")
	}
	for _, gap := range in.Gaps {
		say(proc.Stdout, "  %s: %s: %s", gap.Kind, gap.Artifact, gap.Detail)
	}
}
