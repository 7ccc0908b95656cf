package store_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// linkModel is the promise about links, kept by brute force: a word is written on each failure that its
// signature holds, and on the rules that make that signature. A failure's last word counts.
type linkModel struct {
	failures []modelFailure
	rules    []store.Rule
	words    []modelWord
	version  int
}

type modelFailure struct{ job, text string }

type modelWord struct {
	bug      string
	linked   bool
	failures []modelFailure
	rules    []int64
}

func (m *linkModel) computed(text string) string {
	return fmt.Sprint("v", m.version, "-", strings.Fields(text)[0])
}

func (m *linkModel) signature(f modelFailure) string {
	for _, r := range slices.Backward(m.rules) {
		if regexp.MustCompile(r.Text).MatchString(f.text) && strings.Contains(f.job, r.Job) && f.job != r.ExcludeJob {
			return r.Signature().ID
		}
	}
	return m.computed(f.text)
}

func (m *linkModel) rulesOf(signature string) (ids []int64) {
	for _, r := range m.rules {
		if r.Signature().ID == signature {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

func (m *linkModel) say(signature, bug string, linked bool) {
	held := slices.DeleteFunc(slices.Clone(m.failures), func(f modelFailure) bool { return m.signature(f) != signature })
	m.words = append(m.words, modelWord{bug, linked, held, m.rulesOf(signature)})
}

// links returns "signature bug" for each link of a signature that has failures.
func (m *linkModel) links() []string {
	links := map[string]bool{}
	for _, f := range m.failures {
		signature, last := m.signature(f), map[string]bool{}
		sameRule := func(id int64) bool { return slices.Contains(m.rulesOf(signature), id) }
		for _, w := range m.words {
			if slices.Contains(w.failures, f) || slices.ContainsFunc(w.rules, sameRule) {
				last[w.bug] = w.linked
			}
		}
		for bug, linked := range last {
			if linked {
				links[signature+" "+bug] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(links))
}

// step makes one random change to the store and to the model, and describes it.
func (m *linkModel) step(l linker, random *rand.Rand, n int) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	r := rule.Rule{Title: pick("A", "B", "C"), Text: pick("etcd", "etcd|quota", "etcd|image", "quota", "slow", "slow|image")}
	if r.Job = pick("", "", "aws"); r.Job == "" {
		r.ExcludeJob = pick("", "", "aws")
	}
	isTwin := slices.ContainsFunc(m.rules, func(stored store.Rule) bool { return stored.SameConditions(r) })
	f, bug := m.failures[random.IntN(len(m.failures))], pick("A-1", "A-2")
	switch choice := random.IntN(20); {
	case choice < 5 && !isTwin:
		m.rules = append(m.rules, store.Rule{ID: saveRule(l.t, l.Store, 0, r), Rule: r})
		return "add " + r.String()
	case choice < 7 && !isTwin && len(m.rules) > 0:
		edited := &m.rules[random.IntN(len(m.rules))]
		edited.Rule = r
		return fmt.Sprint("edit ", saveRule(l.t, l.Store, edited.ID, r), " to ", r)
	case choice < 11 && len(m.rules) > 0:
		i := random.IntN(len(m.rules))
		gone := m.rules[i]
		l.deleteRule(gone.ID)
		m.rules = slices.Delete(m.rules, i, i+1)
		return "delete " + gone.String()
	case choice == 11:
		m.version++
		_, err := l.Reclassify(l.t.Context(), store.Classifier{Version: m.version, Of: func(_, text string) ci.Signature { return ci.Signature{ID: m.computed(text)} }})
		l.check(err)
		return "reclassify"
	case choice == 12:
		l.check(l.SaveRun(l.t.Context(), m.run(f, 100+n)))
		return fmt.Sprint("another run with ", f)
	}
	signature := m.signature(f)
	linked := slices.Contains(m.links(), signature+" "+bug)
	if m.say(signature, bug, !linked); linked {
		l.check(l.UnlinkBug(l.t.Context(), jiraLink(signature, bug)))
		return "unlink " + bug + " from " + signature
	}
	l.link(signature, bug)
	return "link " + bug + " to " + signature
}

func (m *linkModel) run(f modelFailure, n int) store.RunRecord {
	run := textRun(f.job, n, m.computed(f.text)+": "+f.text)
	run.Classifier = m.version
	return run
}

func TestLinksFollowTheModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			l, m, random := linker{storetest.New(t), t}, &linkModel{version: 1}, rand.New(rand.NewPCG(seed, 15))
			for _, text := range []string{"etcd is slow", "etcd lost quorum", "quota exceeded", "image pulls are slow", "image not known"} {
				for _, job := range []string{"aws", "azure"} {
					m.failures = append(m.failures, modelFailure{job, text})
					l.check(l.SaveRun(t.Context(), m.run(modelFailure{job, text}, len(m.failures))))
				}
			}
			var steps []string
			for n := range 50 {
				steps = append(steps, m.step(l, random, n))
				// Only a rule that waits for failures may have a link without any.
				got := queryLines(t, l.Store, `
					SELECT concat(signature_id, ' ', target) FROM links l
					WHERE signature_id IN (SELECT signature_id FROM failures) OR signature_id NOT IN (SELECT signature_id FROM rules)`)
				slices.Sort(got)
				if diff := cmp.Diff(m.links(), got, cmpopts.EquateEmpty()); diff != "" {
					t.Fatalf("after\n%s\nlinks (-model +store):\n%s", strings.Join(steps, "\n"), diff)
				}
			}
		})
	}
}
