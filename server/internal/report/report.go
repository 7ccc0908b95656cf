// Package report answers each query of package view from the store. The pages and the API both
// call it, so they always agree. The work is done in its packages by subject, which write nothing.
package report

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/classify/paste"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/server/internal/edit"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/bugs"
	"github.com/flaketrail/flaketrail/server/internal/report/payloads"
	"github.com/flaketrail/flaketrail/server/internal/report/runs"
	"github.com/flaketrail/flaketrail/server/internal/report/searches"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/server/internal/report/streams"
	"github.com/flaketrail/flaketrail/server/internal/report/trends"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// Reporter has a method for each view, documented where it is built. It is safe for concurrent use.
type Reporter base.Sources

// subject returns the sources in a struct that converts to the Views type of each subject's package.
func (r *Reporter) subject() struct{ *base.Sources } {
	return struct{ *base.Sources }{(*base.Sources)(r)}
}

func (r *Reporter) Audit(ctx context.Context, q view.AuditQuery) (view.List[view.AuditEntry], error) {
	return r.subject().Audit(ctx, q)
}

func (r *Reporter) Events(ctx context.Context, q view.EventsQuery) (view.List[view.Event], error) {
	return r.subject().Events(ctx, q)
}

func (r *Reporter) Scope(ctx context.Context, f view.Filter) (store.Scope, view.Window, error) {
	return r.subject().Scope(ctx, f)
}

func (r *Reporter) Freshness(ctx context.Context) (view.Freshness, error) {
	return r.subject().Freshness(ctx)
}

func (r *Reporter) Choices(ctx context.Context) (view.Choices, error) {
	return r.subject().Choices(ctx)
}

func (r *Reporter) Draft(ctx context.Context, q view.DraftQuery) (view.Draft, error) {
	return bugs.Views(r.subject()).Draft(ctx, q)
}

func (r *Reporter) Bugs(ctx context.Context, q view.BugsQuery) (view.BugList, error) {
	return bugs.Views(r.subject()).Bugs(ctx, q)
}

func (r *Reporter) BugWindow(ctx context.Context, key string) (string, error) {
	return bugs.Views(r.subject()).BugWindow(ctx, key)
}

func (r *Reporter) Bug(ctx context.Context, q view.BugQuery) (view.BugPage, error) {
	return bugs.Views(r.subject()).Bug(ctx, q)
}

func (r *Reporter) Triage(ctx context.Context, q view.TriageQuery) (view.Triage, error) {
	return bugs.Views(r.subject()).Triage(ctx, q)
}

func (r *Reporter) Bisect(ctx context.Context, q view.BisectQuery) (view.Bisection, error) {
	return payloads.Views(r.subject()).Bisect(ctx, q)
}

func (r *Reporter) BisectWindow(ctx context.Context, q view.BisectQuery) (string, error) {
	return payloads.Views(r.subject()).BisectWindow(ctx, q)
}

func (r *Reporter) Comparison(ctx context.Context, q view.ComparisonQuery) (view.Comparison, error) {
	return payloads.Views(r.subject()).Comparison(ctx, q)
}

func (r *Reporter) Payload(ctx context.Context, q view.PayloadQuery) (view.PayloadPage, error) {
	return payloads.Views(r.subject()).Payload(ctx, q)
}

func (r *Reporter) Resolve(ctx context.Context, q view.BoxQuery) (view.Destination, error) {
	return runs.Views(r.subject()).Resolve(ctx, q)
}

func (r *Reporter) Suggest(ctx context.Context, name string) ([]web.Suggestion, error) {
	return runs.Views(r.subject()).Suggest(ctx, name)
}

func (r *Reporter) Run(ctx context.Context, q view.RunQuery) (view.RunPage, error) {
	return runs.Views(r.subject()).Run(ctx, q)
}

func (r *Reporter) Runs(ctx context.Context, q view.RunsQuery) (view.List[view.RunSummary], error) {
	return runs.Views(r.subject()).Runs(ctx, q)
}

func (r *Reporter) RunTable(ctx context.Context, q view.RunsQuery, part store.RunPart) (view.RunTable, error) {
	return runs.Views(r.subject()).RunTable(ctx, q, part)
}

func (r *Reporter) Rules(ctx context.Context, q view.Paging) (view.List[view.StoredRule], error) {
	return searches.Views(r.subject()).Rules(ctx, q)
}

func (r *Reporter) Rule(ctx context.Context, q view.RuleQuery) (view.StoredRule, error) {
	return searches.Views(r.subject()).Rule(ctx, q)
}

func (r *Reporter) ExportRules(ctx context.Context) ([]byte, error) {
	return searches.Views(r.subject()).ExportRules(ctx)
}

func (r *Reporter) PreviewRule(ctx context.Context, q view.RulePreviewQuery) (view.RulePreview, error) {
	return searches.Views(r.subject()).PreviewRule(ctx, q)
}

func (r *Reporter) Search(ctx context.Context, q view.SearchQuery) (view.Search, error) {
	return searches.Views(r.subject()).Search(ctx, q)
}

func (r *Reporter) SearchCI(ctx context.Context, q view.SearchQuery) ([]view.SearchCIMatch, search.Limit, error) {
	return searches.Views(r.subject()).SearchCI(ctx, q)
}

func (r *Reporter) Classify(ctx context.Context, p view.Paste) (view.Classification, error) {
	return signatures.Views(r.subject()).Classify(ctx, p)
}

func (r *Reporter) Recognise(ctx context.Context, results []paste.Result) (view.Classification, error) {
	return signatures.Views(r.subject()).Recognise(ctx, results)
}

func (r *Reporter) Regressions(ctx context.Context, q view.RegressionsQuery) (view.List[view.Regression], error) {
	return signatures.Views(r.subject()).Regressions(ctx, q)
}

func (r *Reporter) SignatureWindow(ctx context.Context, id string) (string, error) {
	return signatures.Views(r.subject()).SignatureWindow(ctx, id)
}

func (r *Reporter) Signature(ctx context.Context, q view.SignatureQuery) (view.SignaturePage, error) {
	return signatures.Views(r.subject()).Signature(ctx, q)
}

func (r *Reporter) Signatures(ctx context.Context, q view.SignaturesQuery) (view.SignatureList, error) {
	return signatures.Views(r.subject()).Signatures(ctx, q)
}

func (r *Reporter) SignatureBugs(ctx context.Context, q view.TrackingQuery) (view.SignatureBugs, error) {
	return signatures.Views(r.subject()).SignatureBugs(ctx, q)
}

func (r *Reporter) Upgrades(ctx context.Context, q view.UpgradesQuery) (view.Upgrades, error) {
	return streams.Views(r.subject()).Upgrades(ctx, q)
}

func (r *Reporter) Status(ctx context.Context, q view.StatusQuery) (view.Status, error) {
	return streams.Views(r.subject()).Status(ctx, q)
}

func (r *Reporter) StreamPayloads(ctx context.Context, q view.PayloadsQuery) (view.List[view.PayloadRate], error) {
	return streams.Views(r.subject()).StreamPayloads(ctx, q)
}

func (r *Reporter) Stream(ctx context.Context, q view.StreamQuery) (view.StreamPage, error) {
	return streams.Views(r.subject()).Stream(ctx, q)
}

func (r *Reporter) Streams(ctx context.Context, q view.StreamsQuery) (view.List[view.StreamSummary], error) {
	return streams.Views(r.subject()).Streams(ctx, q)
}

func (r *Reporter) Overview(ctx context.Context, q view.OverviewQuery) (view.Overview, error) {
	return streams.Views(r.subject()).Overview(ctx, q)
}

func (r *Reporter) Flakes(ctx context.Context, q view.FlakesQuery) (view.FlakeList, error) {
	return trends.Views(r.subject()).Flakes(ctx, q)
}

func (r *Reporter) Jobs(ctx context.Context, q view.JobsQuery) (view.JobList, error) {
	return trends.Views(r.subject()).Jobs(ctx, q)
}

func (r *Reporter) Job(ctx context.Context, q view.JobQuery) (view.JobPage, error) {
	return trends.Views(r.subject()).Job(ctx, q)
}

func (r *Reporter) Test(ctx context.Context, q view.TestQuery) (view.TestPage, error) {
	return trends.Views(r.subject()).Test(ctx, q)
}

// Deprecated: use edit.Links.
func (r *Reporter) LinkBug(ctx context.Context, q view.AddReference) (view.LinkChange, error) {
	return edit.Links(r.subject()).LinkBug(ctx, q)
}

// Deprecated: use edit.Links.
func (r *Reporter) UnlinkBug(ctx context.Context, q view.RemoveBug) (view.LinkChange, error) {
	return edit.Links(r.subject()).UnlinkBug(ctx, q)
}

// Deprecated: use edit.Links.
func (r *Reporter) NameFix(ctx context.Context, q view.AddReference) (view.LinkChange, error) {
	return edit.Links(r.subject()).NameFix(ctx, q)
}

// Deprecated: use edit.Links.
func (r *Reporter) UnnameFix(ctx context.Context, q view.RemoveFix) (view.LinkChange, error) {
	return edit.Links(r.subject()).UnnameFix(ctx, q)
}
