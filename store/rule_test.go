package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

var (
	mergeQuota = rule.Rule{Title: "quota", Text: `(?i)quota (exceeded|reached)`, Component: "installer"}
	splitAzure = rule.Rule{Title: "azure timeout", Text: `timed out`, Job: `azure`}
	findOops   = rule.Rule{Title: "oops", Text: `kernel: Oops`, Logs: true, Leads: true}
)

func ruleHistory() []store.RunRecord {
	unexplained := textRun("aws", 5)
	unexplained.Run.Outcome = ci.Failed
	return []store.RunRecord{
		textRun("aws", 1, "vcpu: vCPU quota exceeded", "timeout: timed out"),
		textRun("azure", 2, "disks: Quota reached for disks"),
		textRun("azure", 3, "timeout: timed out"),
		withJournal(textRun("aws", 4, "timeout: timed out"), "booted\nkernel: Oops 0002"),
		withJournal(unexplained, "kernel: Oops 0010"),
		withJournal(textRun("aws", 6), "no kernel: Oops here"),
		withJournal(textRun("aws", 7), "booted"),
	}
}

func wantLines(t *testing.T, s *store.Store, query string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, queryLines(t, s, query), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func queryLines(t *testing.T, s *store.Store, query string) []string {
	t.Helper()
	rows, _ := s.Pool().Query(t.Context(), query)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

// Each failed run as "build, cause: its failures' signatures".
const ruledRuns = `
	SELECT concat(build_id, ' ', (SELECT title FROM signatures WHERE id = cause_id), ': ', (
		SELECT string_agg(title, ', ' ORDER BY position) FROM failures JOIN signatures ON id = signature_id WHERE run_id = runs.id))
	FROM runs WHERE outcome = 'failure' ORDER BY started_at`

func saveRule(t *testing.T, s *store.Store, id int64, r rule.Rule) int64 {
	t.Helper()
	outcome, err := s.SaveRule(t.Context(), id, r, "ada")
	if err != nil {
		t.Fatal(err)
	}
	return outcome.ID
}

func wantLeadsTo(t *testing.T, s *store.Store, id, title string) {
	t.Helper()
	if got, err := s.Signature(t.Context(), id); err != nil || got.Title != title {
		t.Errorf("%s leads to %q, want %q: %v", id, got.Title, title, err)
	}
}

func execForRules(t *testing.T, s *store.Store, statements string) {
	t.Helper()
	if _, err := s.Pool().Exec(t.Context(), statements); err != nil {
		t.Fatal(err)
	}
}

var allRulesApplied = []string{
	"1 quota: quota, timeout", "2 quota: quota", "3 azure timeout: azure timeout", "4 oops: oops, timeout", "5 oops: oops",
}

func TestRulesApplyToHistoryAndDeletingUndoesThem(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	saveTogether(t, s, ruleHistory()...)
	execForRules(t, s, `
		UPDATE runs SET analysed = true; UPDATE signatures SET analysed = true`)
	linker{s, t}.link("vcpu", "BZ-1")
	linker{s, t}.link("disks", "BZ-2")
	const state = `
		SELECT f::text FROM failures f UNION ALL SELECT concat(id, cause_id) FROM runs
		UNION ALL SELECT concat(id, successor) FROM signatures WHERE id = title
		UNION ALL SELECT concat(signature_id, target, actor) FROM links JOIN signatures ON id = signature_id AND successor IS NULL ORDER BY 1`
	before := queryLines(t, s, state)

	ids := []int64{saveRule(t, s, 0, mergeQuota), saveRule(t, s, 0, splitAzure), saveRule(t, s, 0, findOops)}
	wantLines(t, s, ruledRuns, allRulesApplied...)
	wantLeadsTo(t, s, "vcpu", "quota")
	wantLeadsTo(t, s, "timeout", "timeout")
	wantLines(t, s, `SELECT target FROM links JOIN signatures ON id = signature_id WHERE title = 'quota' ORDER BY 1`, "BZ-1", "BZ-2")
	wantLines(t, s, `SELECT build_id FROM runs WHERE analysed UNION ALL SELECT id FROM signatures WHERE analysed ORDER BY 1`, "6", "7")

	for _, id := range ids {
		if _, err := s.DeleteRule(t.Context(), id, "bob"); err != nil {
			t.Fatal(err)
		}
	}
	wantLines(t, s, state, before...)
	wantLeadsTo(t, s, splitAzure.Signature().ID, "timeout")
	wantLines(t, s, `SELECT concat_ws(' ', actor, action, detail) FROM audit WHERE subject = '2' ORDER BY id`,
		"ada rule-created azure timeout (text: timed out, job: azure)", "bob rule-deleted azure timeout (text: timed out, job: azure)")
	if _, err := s.DeleteRule(t.Context(), ids[0], "bob"); !errors.Is(err, ci.ErrNotFound) {
		t.Errorf("deleting twice: %v", err)
	}
}

func TestLinksReturnWhateverTheOrderOfChanges(t *testing.T) {
	t.Parallel()
	renamed, narrow := rule.Rule{Title: "out of quota", Text: mergeQuota.Text}, rule.Rule{Title: "cpu", Text: "vCPU"}
	type step struct {
		id   int64
		save rule.Rule // zero to delete
	}
	for name, steps := range map[string][]step{
		"renamed":          {{0, mergeQuota}, {1, renamed}, {id: 1}},
		"renamed and back": {{0, mergeQuota}, {1, renamed}, {1, mergeQuota}, {id: 1}},
		"oldest first":     {{0, mergeQuota}, {0, narrow}, {id: 1}, {id: 2}},
		"newest first":     {{0, mergeQuota}, {0, narrow}, {id: 2}, {id: 1}},
		"narrow overruled": {{0, narrow}, {0, mergeQuota}, {id: 1}, {id: 2}},
		"narrow restored":  {{0, narrow}, {0, mergeQuota}, {id: 2}, {id: 1}},
		"saved again":      {{0, mergeQuota}, {id: 1}, {0, mergeQuota}, {id: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := storetest.New(t)
			saveTogether(t, s, ruleHistory()[:2]...)
			linker{s, t}.link("vcpu", "BZ-1")
			linker{s, t}.link("disks", "BZ-2")
			const visible = `FROM links JOIN signatures ON id = signature_id WHERE successor IS NULL ORDER BY 1`
			for _, step := range steps {
				if step.save != (rule.Rule{}) {
					saveRule(t, s, step.id, step.save)
				} else if _, err := s.DeleteRule(t.Context(), step.id, "ada"); err != nil {
					t.Fatal(err)
				}
				wantLines(t, s, `SELECT DISTINCT target `+visible, "BZ-1", "BZ-2")
			}
			wantLines(t, s, `SELECT concat(title, ' ', target) `+visible, "disks BZ-2", "vcpu BZ-1")
		})
	}
}

func TestEditingARuleMovesItsFailures(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	saveTogether(t, s, ruleHistory()...)
	quota, oops := saveRule(t, s, 0, mergeQuota), saveRule(t, s, 0, findOops)
	narrower := rule.Rule{Title: "cpu quota", Text: "CPU quota"}
	if preview, err := s.PreviewRule(t.Context(), quota, narrower); err != nil || preview.Failures != 1 || preview.Released != 1 {
		t.Errorf("preview %+v, %v; want one failure kept and one released", preview, err)
	}
	saveRule(t, s, quota, narrower)
	saveRule(t, s, oops, rule.Rule{Title: "kernel bug", Text: findOops.Text, Logs: true})
	wantLines(t, s, ruledRuns,
		"1 cpu quota: cpu quota, timeout", "2 disks: disks", "3 timeout: timeout", "4 timeout: timeout, kernel bug", "5 kernel bug: kernel bug")
	wantLeadsTo(t, s, "vcpu", "cpu quota")
	wantLeadsTo(t, s, "disks", "disks")
	wantLeadsTo(t, s, findOops.Signature().ID, "kernel bug")

	if _, err := s.SaveRule(t.Context(), 0, narrower, "ada"); !errors.Is(err, ci.ErrInvalid) || !strings.Contains(err.Error(), "rule 1 has the same") {
		t.Errorf("saving a twin: %v", err)
	}
}

func TestRulesReachOtherProcessesAndSurviveReclassification(t *testing.T) {
	t.Parallel()
	url := storetest.URL(t)
	var stores [2]*store.Store
	for i := range stores {
		var err error
		if stores[i], err = store.Open(t.Context(), store.Options{URL: url}); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(stores[i].Close)
	}
	s, worker := stores[0], stores[1]
	saveTogether(t, worker, ruleHistory()[0]) // so that it has read the rules before they change
	linker{s, t}.link("vcpu", "BZ-1")
	rules := []rule.Rule{mergeQuota, splitAzure, findOops}
	for _, want := range []store.RuleOutcome{{ID: 3, Added: 3, Runs: 1}, {ID: 3, Unchanged: 3}} {
		if got, err := s.ImportRules(t.Context(), rules, "ada"); err != nil || got != want {
			t.Fatalf("import: %+v, %v; want %+v", got, err, want)
		}
	}
	saveTogether(t, worker, ruleHistory()...)
	wantLines(t, s, ruledRuns, allRulesApplied...)
	wantLeadsTo(t, s, "disks", "quota")

	_, err := worker.Reclassify(t.Context(), store.Classifier{Version: 2, Of: func(_, text string) ci.Signature {
		return ci.Signature{ID: "new " + text[:4], Title: strings.Replace(text, "timed out", "timeout", 1)}
	}})
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, s, ruledRuns, allRulesApplied...)
	wantLeadsTo(t, s, "new vCPU", "quota")
	if _, err := s.DeleteRule(t.Context(), 1, "ada"); err != nil {
		t.Fatal(err)
	}
	wantLines(t, s, ruledRuns+" LIMIT 1", "1 vCPU quota exceeded: vCPU quota exceeded, timeout")
	wantLeadsTo(t, s, "vcpu", "vCPU quota exceeded")
	wantLeadsTo(t, s, "disks", "Quota reached for disks")
	wantLines(t, s, `SELECT id FROM links JOIN signatures ON id = signature_id WHERE successor IS NULL`, "new vCPU")
}

func TestNoRunEscapesARuleSavedDuringIngest(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	var group errgroup.Group
	group.SetLimit(8)
	for n := range 60 {
		group.Go(func() error {
			return s.SaveRun(t.Context(), withJournal(textRun("azure", n, fmt.Sprintf("q%d: quota exceeded", n%7), "timeout: timed out"), "kernel: Oops"))
		})
		if n%20 == 10 {
			group.Go(func() error {
				_, err := s.SaveRule(t.Context(), 0, []rule.Rule{mergeQuota, splitAzure, findOops}[n/20], "ada")
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	wantLines(t, s, `SELECT DISTINCT substring(line FROM ' (.*)') FROM (`+ruledRuns+`) AS all_runs (line)`, "oops: oops, quota, azure timeout")
}

func TestImportSavesAllOrNothing(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	if _, err := s.ImportRules(t.Context(), []rule.Rule{mergeQuota, {Title: "bad", Text: "("}}, "ada"); !errors.Is(err, ci.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	wantLines(t, s, `SELECT title FROM rules UNION ALL SELECT detail FROM audit`)
}

func TestPreviewRule(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	saveTogether(t, s, ruleHistory()...)
	before := queryLines(t, s, ruledRuns)
	source := func(id string, taken, total int) store.RuleSource {
		return store.RuleSource{Signature: ci.Signature{ID: id, Title: id}, Taken: taken, Total: total}
	}
	for _, c := range []struct {
		rule rule.Rule
		want store.RulePreview
	}{
		{mergeQuota, store.RulePreview{Runs: 2, Failures: 2, Samples: 2, SourceCount: 2, Sources: []store.RuleSource{source("disks", 1, 1), source("vcpu", 1, 1)}}},
		{splitAzure, store.RulePreview{Runs: 1, Failures: 1, SourceCount: 1, Sources: []store.RuleSource{source("timeout", 1, 3)}}},
		{findOops, store.RulePreview{Runs: 2, Found: 2, Explained: 1, Displaced: 1, PassingRuns: 1, SampledMatches: 1, Samples: 2}},
		{rule.Rule{Title: "t", Text: `^\w{6}$`}, store.RulePreview{PassingRuns: 1, SampledMatches: 1, Samples: 2, Unfiltered: true}},
	} {
		got, err := s.PreviewRule(t.Context(), 0, c.rule)
		if err != nil || len(got.Examples) != c.want.Runs || len(got.PassingExamples) != c.want.PassingRuns {
			t.Errorf("%s: examples %v and %v, %v", c.rule.Text, got.Examples, got.PassingExamples, err)
		}
		if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(got, "Examples", "PassingExamples")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.rule.Text, diff)
		}
	}
	wantLines(t, s, ruledRuns, before...)
}
