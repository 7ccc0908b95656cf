package fix

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const stream = "4.22.0-0.nightly"

func tag(i int) string { return fmt.Sprintf("%s-2026-01-01-%02d%02d00", stream, i/60, i%60) }

// history reads payloads written as failures/runs. A + marks a fix, a - its revert, a ? unknown changes.
func history(text string) History {
	h := History{Stream: stream}
	for i, field := range strings.Fields(text) {
		p := Payload{Tag: tag(i), ChangesUnknown: field[0] == '?'}
		switch field[0] {
		case '+':
			h.Fixes = append(h.Fixes, Fix{Landed: Landed{Payload: p.Tag}})
		case '-':
			h.Fixes[len(h.Fixes)-1].RevertedIn = p.Tag
		}
		if _, err := fmt.Sscanf(strings.TrimLeft(field, "+-?"), "%d/%d", &p.Failures, &p.Runs); err != nil {
			panic(err)
		}
		h.Payloads = append(h.Payloads, p)
	}
	return h
}

func TestJudge(t *testing.T) {
	t.Parallel()
	letters := map[State]string{NoFix: ".", NotInPayload: "n", Waiting: "w", Fixed: "F", StillFailing: "s", CameBack: "c"}
	for _, c := range []struct{ name, history, readings, label string }{
		{"no fix", "3/3 0/50", "..", "no fix yet"},
		{"a newer payload lacks it", "0/30 3/3 3/3 +0/3", "nnnF", "fixed"},
		{"later payloads supply the runs", "5/10 +0/2 0/0 0/3", "nFFF", "fixed"},
		{"no run yet", "5/10 +0/0", "nw", "waiting for 5 more clean runs"},
		{"one pass fixes no flake", "5/50 5/50 +0/1", "nnw", "waiting for 28 more clean runs"},
		{"nor a certain failure", "99/99 +0/1", "nw", "waiting for 1 more clean run"},
		{"29 passes fix it", "5/50 5/50 +0/29", "nnF", "fixed"},
		{"a flake's rate does not start at its first failure", "0/97 1/3 +0/20", "nnw", "waiting for 279 more clean runs"},
		{"still failing", "5/10 +0/2 1/4 0/6", "nsss", "still failing with the fix"},
		{"a second fix", "5/10 +5/10 +0/5", "nsF", "fixed"},
		{"a follow-up keeps the count", "5/10 +0/3 +0/2", "nFF", "fixed"},
		{"it stops long after the fix", "5/10 +5/10 0/5 0/5", "nsFF", "fixed"},
		{"came back", "5/10 +0/9 2/4 0/1", "nFcc", "came back"},
		{"came back when the fix was reverted", "5/10 +0/9 -2/4", "nFc", "came back"},
		{"reverted before it was verified", "5/10 +0/1 -2/4", "nwn", "fix not in this payload"},
		{"the history starts with the fix", "+2/4 2/4", "ss", "still failing with the fix"},
	} {
		j := Judge(history(c.history))
		var readings string
		for _, r := range j.Readings {
			readings += letters[j.At(r.Tag)]
		}
		if label := j.State.Label(j.Remaining()); readings != c.readings || label != c.label {
			t.Errorf("%s: %s, %q; want %s, %q", c.name, readings, label, c.readings, c.label)
		}
	}
}

func TestAFixThatAStreamDoesNotListMayStillBeThere(t *testing.T) {
	t.Parallel()
	const sister = "4.22.0-0.ci-2026-01-01-000000"
	builtAt := func(i int) time.Time { at, _ := ci.ParseTag(tag(i)); return at.BuiltAt }
	pull := func(merged time.Time) Fix {
		return Fix{Landed: Landed{Change: ci.Change{URL: "pull"}}, NotBefore: merged}
	}
	for _, c := range []struct {
		name, history string
		fix           Fix
		want          string
	}{
		{"every changelog since its merge", "?3/3 3/3 3/3", pull(builtAt(1)), "nnn"},
		{"a changelog is missing since", "?3/3 3/3 ?3/3 3/3", pull(builtAt(1)), "nn??"},
		{"older than the changelogs", "?3/3 3/3", pull(builtAt(0).Add(-time.Hour)), "??"},
		{"mistyped", "3/3 3/3", pull(time.Time{}), "??"},
		{"a payload of a sister stream", "3/3 3/3 3/3", Fix{Landed: Landed{Payload: sister}, NotBefore: builtAt(1)}, "n??"},
		{"its changes came one by one", "3/3 3/3 0/9", Fix{Landed: Landed{Payload: tag(2)}, PartlyIn: tag(1)}, "n?F"},
	} {
		h := history(c.history)
		for i := range h.Payloads[1:] {
			h.Payloads[i+1].ChangesFrom = tag(i)
		}
		h.Fixes = []Fix{c.fix}
		j, got := Judge(h), ""
		for _, r := range j.Readings {
			got += map[State]string{NotInPayload: "n", CannotTell: "?", Fixed: "F"}[r.State]
		}
		if got != c.want || j.State != j.At(tag(59)) {
			t.Errorf("%s: %s, and the stream reads %s; want %s", c.name, got, j.State, c.want)
		}
	}
}

func TestAFixThatDoesNothingIsRarelyVerified(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 1))
	const trials = 500
	for _, rate := range []float64{0.1, 0.3, 0.7} {
		verified := 0
		for range trials {
			h := History{Stream: stream, Fixes: []Fix{{Landed: Landed{Payload: tag(25)}}}}
			for i := range 40 {
				p := Payload{Tag: tag(i), Tally: Tally{Runs: 4}}
				for range p.Runs {
					if random.Float64() < rate {
						p.Failures++
					}
				}
				h.Payloads = append(h.Payloads, p)
			}
			if Judge(h).At(tag(25)) == Fixed {
				verified++
			}
		}
		if t.Logf("rate %.1f: %d of %d", rate, verified, trials); verified > trials*8/100 {
			t.Errorf("at a rate of %.1f, %d of %d useless fixes were verified", rate, verified, trials)
		}
	}
}

func TestFind(t *testing.T) {
	t.Parallel()
	pull := func(number int, subject string, bugs ...string) ci.Change {
		return ci.Change{Kind: ci.PullRequest, Repo: "org/op", Number: number, URL: fmt.Sprint("https://github.com/org/op/pull/", number), Subject: subject, Bugs: bugs}
	}
	culprit := pull(7, "Drain <all> nodes first", "OCPBUGS-1")
	clues := Clues{
		Bugs: []string{"OCPBUGS-1", "org/op#50", "org/op#60"}, Named: []string{pull(70, "").URL},
		Suspects: []ci.Change{culprit}, Culprits: []string{culprit.URL},
	}
	const revert = "it reverts the suspect org/op#7"
	elsewhere := pull(8, "Revert #7")
	elsewhere.Repo = "org/other"
	for name, c := range map[string]struct {
		changes []ci.Change
		want    []string
	}{
		"names the bug":           {[]ci.Change{pull(8, "Wait", "OCPBUGS-1"), pull(9, "Other", "OCPBUGS-11")}, []string{"it names OCPBUGS-1"}},
		"names it in the title":   {[]ci.Change{pull(8, "Wait (OCPBUGS-1)")}, []string{"it names OCPBUGS-1"}},
		"closes the issue":        {[]ci.Change{pull(8, "Wait, fixes #50")}, []string{"it names org/op#50"}},
		"is the link":             {[]ci.Change{pull(60, "Wait")}, []string{"it is the linked pull request"}},
		"was named":               {[]ci.Change{pull(70, "Wait"), pull(70, "Wait")}, []string{"a person named this pull request"}},
		"the culprit is no fix":   {[]ci.Change{culprit}, nil},
		"revert by title":         {[]ci.Change{pull(8, `Revert "OCPBUGS-1: Drain &lt;all&gt; nodes first"`)}, []string{revert}},
		"revert by number":        {[]ci.Change{pull(8, "Revert PR #7")}, []string{revert}},
		"revert of another":       {[]ci.Change{pull(8, "Revert #77"), elsewhere, pull(9, `Revert "OCPBUGS-1: Wait"`)}, nil},
		"the culprit lands again": {[]ci.Change{pull(8, `Revert "Drain <all> nodes first"`), pull(9, `Revert "Revert "Drain <all> nodes first""`)}, []string{revert + " until " + tag(1)}},
		"the fix is reverted":     {[]ci.Change{pull(8, "Wait", "OCPBUGS-1"), pull(9, `Revert "OCPBUGS-1: Wait"`, "OCPBUGS-1")}, []string{"it names OCPBUGS-1 until " + tag(1)}},
	} {
		var landed []Landed
		for i, change := range c.changes {
			landed = append(landed, Landed{change, tag(i)})
		}
		var got []string
		for _, f := range Find(clues, landed) {
			got = append(got, strings.TrimSuffix(f.Reason+" until "+f.RevertedIn, " until "))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
