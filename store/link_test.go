package store_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// linker changes and checks links, failing the test on any error.
type linker struct {
	*store.Store
	t *testing.T
}

func newLinker(t *testing.T) linker {
	t.Parallel()
	l := linker{storetest.New(t), t}
	saveTogether(t, l.Store, ruleHistory()...)
	return l
}

func (l linker) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func jiraLink(id, key string) store.BugLink {
	return store.BugLink{SignatureID: id, Bug: ci.BugRef{Tracker: ci.Jira, Key: key}, Actor: "ada"}
}

func (l linker) link(id string, keys ...string) {
	l.t.Helper()
	for _, key := range keys {
		_, err := l.LinkBug(l.t.Context(), jiraLink(id, key))
		l.check(err)
	}
}

func (l linker) deleteRule(id int64) {
	l.t.Helper()
	_, err := l.DeleteRule(l.t.Context(), id, "ada")
	l.check(err)
}

func (l linker) want(want map[string]string) {
	l.t.Helper()
	got := map[string]string{}
	for id := range want {
		bugs, err := l.BugsOf(l.t.Context(), []string{id})
		l.check(err)
		var keys []string
		for _, bug := range bugs[id] {
			keys = append(keys, bug.Key)
		}
		got[id] = strings.Join(keys, " ")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		l.t.Errorf("bugs by signature (-want +got):\n%s", diff)
	}
}

func TestAnUndoneMergeGivesEachSignatureItsOwnLinks(t *testing.T) {
	l := newLinker(t)
	l.link("vcpu", "A-1", "A-2")
	l.link("disks", "A-3")
	id, merged := saveRule(t, l.Store, 0, mergeQuota), mergeQuota.Signature().ID
	l.want(map[string]string{merged: "A-1 A-2 A-3", "vcpu": "A-1 A-2 A-3", "timeout": ""})

	l.link("disks", "A-4") // through an old id
	l.check(l.UnlinkBug(t.Context(), jiraLink(merged, "A-2")))
	changes, err := l.Audit(t.Context(), store.AuditFilter{SignatureID: merged, Subject: "A-2"})
	if err != nil || len(changes) != 2 || changes[0].Action != ci.BugUnlinked || changes[1].SignatureID != "vcpu" {
		t.Errorf("the merged signature's changes of A-2: %+v, %v", changes, err)
	}

	l.deleteRule(id)
	l.want(map[string]string{"vcpu": "A-1 A-4", "disks": "A-3 A-4"})
	saveRule(t, l.Store, 0, mergeQuota)
	l.want(map[string]string{merged: "A-1 A-3 A-4"})
}

func TestBothHalvesOfASplitHaveItsLinks(t *testing.T) {
	l := newLinker(t)
	l.link("timeout", "A-1", "A-2")
	id, part := saveRule(t, l.Store, 0, splitAzure), splitAzure.Signature().ID
	l.check(l.UnlinkBug(t.Context(), jiraLink(part, "A-1")))
	l.link(part, "A-3")
	l.check(l.SaveRun(t.Context(), textRun("azure", 9, "timeout: timed out")))
	l.want(map[string]string{"timeout": "A-1 A-2", part: "A-2 A-3"})

	l.deleteRule(id)
	l.want(map[string]string{"timeout": "A-1 A-2 A-3"})
}

func TestANarrowedRuleKeepsOnlyTheLinksOfWhatItStillHolds(t *testing.T) {
	l := newLinker(t)
	l.link("vcpu", "A-1")
	l.link("disks", "A-2")
	id := saveRule(t, l.Store, 0, mergeQuota)
	saveRule(t, l.Store, id, rule.Rule{Title: mergeQuota.Title, Component: mergeQuota.Component, Text: "vCPU"})
	l.want(map[string]string{mergeQuota.Signature().ID: "A-1", "disks": "A-2"})
}

func TestARenamedRuleStillGivesEachSignatureItsOwnLinks(t *testing.T) {
	l := newLinker(t)
	l.link("vcpu", "A-1")
	l.link("disks", "A-2")
	id, renamed := saveRule(t, l.Store, 0, mergeQuota), mergeQuota
	l.link("vcpu", "A-3")
	renamed.Title = "out of quota"
	saveRule(t, l.Store, id, renamed)
	l.want(map[string]string{renamed.Signature().ID: "A-1 A-2 A-3"})
	l.deleteRule(id)
	l.want(map[string]string{"vcpu": "A-1 A-3", "disks": "A-2 A-3"})
}

func TestLinksSurviveReclassification(t *testing.T) {
	l := newLinker(t)
	l.link("vcpu", "A-1")
	l.link("disks", "A-2")
	_, err := l.Reclassify(t.Context(), store.Classifier{Version: 2, Of: func(_, excerpt string) ci.Signature {
		if strings.Contains(strings.ToLower(excerpt), "quota") {
			return ci.Signature{ID: "quota"}
		}
		return ci.Signature{ID: "other"}
	}})
	l.check(err)
	l.want(map[string]string{"quota": "A-1 A-2", "vcpu": "A-1 A-2", "other": ""})
}

func TestAMovedBugIsStillOneLink(t *testing.T) {
	l := newLinker(t)
	l.link("vcpu", "OLD-1", "NEW-1")
	l.link("disks", "OLD-1")
	l.check(l.SaveBugs(t.Context(), []ci.Bug{{BugRef: ci.BugRef{Tracker: ci.Jira, Key: "NEW-1"}, FormerKey: "OLD-1", Lookup: ci.LookupFound}}))
	l.link("timeout", "OLD-1")
	l.want(map[string]string{"vcpu": "NEW-1", "disks": "NEW-1", "timeout": "NEW-1"})
}

func TestAnUnlinkFromOneHalfLeavesTheOther(t *testing.T) {
	l := newLinker(t)
	l.link("timeout", "A-1")
	id, part := saveRule(t, l.Store, 0, splitAzure), splitAzure.Signature().ID
	l.check(l.UnlinkBug(t.Context(), jiraLink("timeout", "A-1")))
	l.deleteRule(saveRule(t, l.Store, 0, rule.Rule{Title: "all", Text: "timed"}))
	l.want(map[string]string{"timeout": "", part: "A-1"})
	l.deleteRule(id)
	l.want(map[string]string{"timeout": "A-1"})
}

func TestTheLinksOfADeletedRuleDoNotWaitForItsTitle(t *testing.T) {
	l := newLinker(t)
	quota, oops := saveRule(t, l.Store, 0, mergeQuota), saveRule(t, l.Store, 0, findOops)
	l.link(mergeQuota.Signature().ID, "A-1")
	l.link(findOops.Signature().ID, "A-2")
	reworded := rule.Rule{Title: "kernel bug", Text: "Oops 00", Logs: true}
	saveRule(t, l.Store, oops, reworded)
	l.want(map[string]string{reworded.Signature().ID: "A-2"})

	l.deleteRule(quota)
	if outcome, err := l.DeleteRule(t.Context(), oops, "ada"); err != nil || outcome.Unlinked != "A-2" {
		t.Errorf("deleting the rule on logs: %+v, %v; want to be told of A-2", outcome, err)
	}
	saveRule(t, l.Store, 0, rule.Rule{Title: mergeQuota.Title, Text: "timed out", Job: "aws"})
	saveRule(t, l.Store, 0, rule.Rule{Title: reworded.Title, Text: "timed out", Job: "azure"})
	wantLines(t, l.Store, `SELECT concat(signature_id, ' ', target) FROM links ORDER BY 1`, "disks A-1", "vcpu A-1")
}

func TestLinksOutlastTheirFailures(t *testing.T) {
	l := newLinker(t)
	l.link("vcpu", "A-1")
	id, merged := saveRule(t, l.Store, 0, mergeQuota), mergeQuota.Signature().ID
	_, err := l.DropRunsBefore(t.Context(), ruleHistory()[1].Run.StartedAt)
	l.check(err)
	edited := mergeQuota
	edited.Note = "any edit derives the links again"
	saveRule(t, l.Store, id, edited)
	l.want(map[string]string{merged: "A-1"})

	l.deleteRule(id)
	l.want(map[string]string{"vcpu": "A-1", "disks": ""})
}

func TestAnEmptiedSignatureHasItsLinksWhenItFailsAgain(t *testing.T) {
	l := newLinker(t)
	l.link("vcpu", "A-1")
	saveRule(t, l.Store, 0, mergeQuota)
	l.check(l.SaveRun(t.Context(), textRun("aws", 9, "vcpu: out of vCPUs")))
	wantLeadsTo(t, l.Store, "vcpu", "vcpu")
	l.want(map[string]string{"vcpu": "A-1", mergeQuota.Signature().ID: "A-1"})
}

func TestImportRestoresTheOrderOfRules(t *testing.T) {
	l := newLinker(t)
	file := []rule.Rule{mergeQuota, {Title: "cpu", Text: "vCPU"}}
	first := saveRule(t, l.Store, 0, file[0])
	saveRule(t, l.Store, 0, file[1])
	saveRule(t, l.Store, 0, splitAzure)
	before := queryLines(t, l.Store, ruledRuns)
	restore := func() {
		t.Helper()
		_, err := l.ImportRules(t.Context(), file, "ada")
		l.check(err)
		wantLines(t, l.Store, ruledRuns, before...)
		wantLines(t, l.Store, `SELECT title FROM rules ORDER BY position`, "quota", "cpu", "azure timeout")
	}
	l.deleteRule(first)
	restore()
	_, err := l.ImportRules(t.Context(), []rule.Rule{file[1], file[0]}, "ada")
	l.check(err)
	wantLines(t, l.Store, ruledRuns+" LIMIT 1", "1 quota: quota, timeout")
	restore()
}
