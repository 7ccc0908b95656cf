package paste

import (
	"context"
	"io"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/diagnose"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

// runLogMarks occur in the log of a run, and seldom in a quotation from one.
var runLogMarks = []string{
	"ci-operator version ", "Running step ", "Some steps failed:", "Reporting job state ", "Failing tests:", "Test Failed! suite=",
}

// readText reads a run's build log as ingestion does, so that it gives the stored
// run's signatures. Other text, and a log that explains nothing, is searched for errors.
func readText(ctx context.Context, text string, by authors) ([]ci.Failure, error) {
	if !logline.Holds(text, runLogMarks...) {
		return search(ctx, text, by)
	}
	if strings.Contains(text, "Reporting job state 'succeeded'") && !strings.Contains(text, "Reporting job state 'failed'") {
		return nil, nil
	}
	run := ci.Run{Outcome: ci.Failed, Aggregator: strings.Contains(text, "Test Failed! suite=")}
	report, err := diagnose.Run(ctx, run, onlyLog(text), diagnose.Options{})
	if err != nil {
		return nil, err
	}
	failures := report.Failures
	for i := range failures {
		failures[i].Artifact = ""
	}
	if len(failures) > 0 && failures[0].Role == ci.Cause && signature.Find(failures[0].Test.Name, failures[0].Excerpt).Kind != signature.Summary {
		return failures, nil
	}
	found, err := search(ctx, text, by)
	if len(found) > 0 {
		for i := range failures {
			failures[i].Role = ci.Effect
		}
	}
	return append(found, failures...), err
}

// onlyLog is a run whose one artifact is its build log.
type onlyLog string

func (onlyLog) List(context.Context, string, string) ([]ci.Artifact, error) { return nil, nil }

func (log onlyLog) Read(_ context.Context, name string, parse func(io.Reader) error) error {
	if name != "build-log.txt" {
		return ci.Errorf(ci.ErrNotFound, "%s was not pasted", name)
	}
	return parse(strings.NewReader(string(log)))
}
