package signatures

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/analysis/contrast"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func (r Views) addContrast(ctx context.Context, page *view.SignaturePage, scope store.Scope) error {
	page.Contrast = []view.Contrast{}
	failed, passing, err := r.Store.ContrastRuns(ctx, page.ID, scope)
	if err != nil || len(failed) == 0 {
		return err
	}
	page.Contrast = view.Map(contrast.Compare(failed, passing), func(c contrast.Comparison) view.Contrast {
		return view.Contrast{
			Source: string(c.Source), FailedRuns: c.Failed, PassingRuns: c.Passing,
			Missing: view.Map(c.Missing, func(a contrast.Absence) view.ContrastGap {
				return view.ContrastGap{Job: a.Run.Job, BuildID: a.Run.BuildID, Why: a.Kind}
			}),
			Lines: view.Map(c.Lines, func(line contrast.Line) view.ContrastLine {
				quoted := store.Quotation{Location: line.Run, Artifact: line.Artifact, Excerpt: line.Text}
				return view.ContrastLine{Evidence: base.Evidence(quoted), FailedRuns: line.Failed, PassingRuns: line.Passing}
			}),
		}
	})
	return nil
}
