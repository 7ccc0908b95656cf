package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
)

func mustCompile(t *testing.T, patterns ...string) Query {
	t.Helper()
	q, err := Compile(Terms{Patterns: patterns})
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func TestFindGivesBlocksWithContext(t *testing.T) {
	t.Parallel()
	const text = "x0\nb\nx1\nx2\ne\nf\ng\nx3\n"
	for _, c := range []struct {
		context, maxMatches int
		want                string
	}{
		{0, 5, "[x0] | [x1] [x2] | [x3]"},
		{1, 5, "[x0] b [x1] [x2] e | g [x3]"},
		{2, 5, "[x0] b [x1] [x2] e f g [x3]"},
		{1, 2, "[x0] b [x1] x2"},
		{-1, 5, ""},
	} {
		q := mustCompile(t, `x\d`, "absent")
		q.Context, q.MaxMatches = c.context, c.maxMatches
		matches := q.Find(t.Context(), text)
		var shown []string
		for _, block := range matches[0].Blocks {
			for _, line := range block {
				if line.Matches {
					line.Text = "[" + line.Text + "]"
				}
				shown = append(shown, line.Text)
			}
			shown = append(shown, "|")
		}
		if got := strings.TrimSuffix(strings.Join(shown, " "), " |"); got != c.want || len(matches) != 1 || matches[0].Count != 4 {
			t.Errorf("%+v: got %q, counting %d", c, got, matches[0].Count)
		}
	}
}

func TestPlanRulesOutNearlyAllOtherChunks(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(4, 4))
	var sketches []Sketch
	for slot := range 1000 {
		var lines []string
		for range 20 {
			lines = append(lines, benchtest.LogLine(random))
		}
		if slot%333 == 0 {
			lines[0] = fmt.Sprint("Probe of ETCD-X2K7Q failed ", slot)
		}
		sketches = append(sketches, Sketches(lines...)[0])
	}
	segment := map[uint16]Slice{}
	for bit, slice := range Slices(sketches) {
		segment[uint16(bit)] = slice
	}
	for pattern, want := range map[string][]int{
		`etcd-x2k7q`:                      {0, 333, 666, 999},
		`probe of \S+ failed (666|999)`:   {666, 999},
		`etcd-x2k7q.*never in any sketch`: nil,
	} {
		got := slices.Collect(NewPlan(mustCompile(t, pattern).Patterns...).Slots(segment))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", pattern, diff)
		}
	}
	if needs := NewPlan(mustCompile(t, "etcd-x2k7q", `EOF|\d+`).Patterns...).Needs(); len(needs) > 0 {
		t.Errorf("a pattern without a literal must leave nothing ruled out, but the plan needs %v", needs)
	}
}

// Stored sketches are not redone, so a change of the hash would silently hide old runs from searches.
func TestSketchesStayCompatible(t *testing.T) {
	t.Parallel()
	if got, want := slices.Collect(ones(Sketches("Lease")[0])), []int{71, 3314, 4419, 7919}; !slices.Equal(got, want) {
		t.Errorf("bits %v, want %v", got, want)
	}
}
