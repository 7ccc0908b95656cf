package mcptools

import (
	"context"
	"path"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

type runArguments struct {
	Run string `json:"run" jsonschema:"A build id, or a link to the run in Prow or Sippy"`
	Job string `json:"job,omitempty" jsonschema:"The job's whole name, beside a build id"`
}

type shownRun struct {
	view.RunSummary
	Page            string        `json:"page"`
	Prow            *string       `json:"prow"`
	Description     *string       `json:"description,omitempty" jsonschema:"Prow's reason for a run that left no log"`
	ResultsMissing  bool          `json:"results_missing,omitempty" jsonschema:"Some test results could not be read, so tests counts too few"`
	Failures        []failure     `json:"failures" jsonschema:"The leading cause first"`
	OmittedFailures int           `json:"omitted_failures,omitempty"`
	Gaps            []ci.Gap      `json:"gaps,omitempty" jsonschema:"What could not be read, and why"`
	OmittedGaps     int           `json:"omitted_gaps,omitempty"`
	FailedMembers   []view.RunRef `json:"failed_members,omitempty" jsonschema:"Of an aggregator: the runs that failed the tests for which it failed"`
	OmittedMembers  int           `json:"omitted_members,omitempty"`
}

type failure struct {
	SignatureID string   `json:"signature_id"`
	Title       string   `json:"title"`
	Role        ci.Role  `json:"role" jsonschema:"cause, effect, flake or informing. The last two fail no run."`
	Test        *string  `json:"test,omitempty"`
	Bugs        []bug    `json:"bugs"`
	Evidence    evidence `json:"evidence"`
}

func (t tools) run(ctx context.Context, in runArguments) (shownRun, error) {
	q, err := t.runNamed(ctx, in)
	if err != nil {
		return shownRun{}, err
	}
	r, err := t.report.Run(ctx, q)
	if err != nil {
		return shownRun{}, err
	}
	failures, omitted := first(r.Failures)
	shown := shownRun{
		RunSummary: r.RunSummary, Page: t.report.BaseURL + web.RunURL(r.Job, r.BuildID), Prow: r.Links.Prow,
		Description: r.Description, ResultsMissing: r.ResultsMissing, Failures: view.Map(failures, shortFailure), OmittedFailures: omitted,
	}
	shown.Gaps, shown.OmittedGaps = first(r.Gaps)
	failed := slices.DeleteFunc(r.Members, func(m view.Member) bool { return len(m.Failed) == 0 })
	shown.FailedMembers, shown.OmittedMembers = first(view.Map(failed, func(m view.Member) view.RunRef { return m.RunRef }))
	return shown, nil
}

func (t tools) runNamed(ctx context.Context, in runArguments) (view.RunQuery, error) {
	if isBuildID := path.Base(in.Run) == in.Run; isBuildID && in.Job != "" {
		return view.RunQuery{Job: in.Job, BuildID: in.Run}, refuseNUL(in.Job, in.Run)
	}
	to, err := t.resolve(ctx, in.Run)
	if err == nil && to.Kind != "run" {
		err = ci.Errorf(ci.ErrNotFound, "%.200q names no stored run", in.Run)
	}
	return view.RunQuery{Job: path.Base(path.Dir(to.Path)), BuildID: path.Base(to.Path)}, err
}

func shortFailure(f view.Failure) failure {
	return failure{
		SignatureID: f.SignatureID, Title: clip(f.Title), Role: f.Role, Test: f.Test,
		Bugs: view.Map(f.Bugs, shortBug), Evidence: cite(f.Evidence, quote(f.Test, f.Evidence.Excerpt)),
	}
}
