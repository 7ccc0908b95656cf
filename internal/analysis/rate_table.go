package analysis

import (
	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// A runTable gathers runs that the exposure rule cannot tell apart into groups,
// so that each of thousands of signatures judges a group once.
type runTable struct {
	runs    []CountedRun
	place   map[int64]int // in runs, by id
	groupOf []int         // by run
	groups  numbering[runGroup]
	sizes   []int             // by group
	lastRun []int64           // by group, as in a cell
	keys    numbering[string] // the first is the empty key
	sets    numbering[int32]  // the first is zero, for no test results
}

type runGroup struct {
	exposure.Run     // its TestSet is an index into runTable.sets
	key          int // an index into runTable.keys
	inScope      bool
}

// A numbering gives each distinct value the next index.
type numbering[V comparable] struct {
	values []V
	index  map[V]int
}

func (n *numbering[V]) of(value V) int {
	i, ok := n.index[value]
	if !ok {
		if n.index == nil {
			n.index = map[V]int{}
		}
		i = len(n.values)
		n.index[value], n.values = i, append(n.values, value)
	}
	return i
}

func newRunTable(runs []CountedRun, withoutInfrastructure bool) *runTable {
	t := &runTable{runs: runs, place: make(map[int64]int, len(runs)), groupOf: make([]int, len(runs))}
	t.keys.of("")
	t.sets.of(0)
	for i, run := range runs {
		if withoutInfrastructure && run.Phase == ci.PhaseInfrastructure {
			run.Key = ""
		}
		run.TestSet = int32(t.sets.of(run.TestSet))
		g := t.groups.of(runGroup{run.Run, t.keys.of(run.Key), run.InScope})
		if g == len(t.sizes) {
			t.sizes, t.lastRun = append(t.sizes, 0), append(t.lastRun, 0)
		}
		t.sizes[g]++
		t.place[run.ID], t.groupOf[i], t.lastRun[g] = i, g, max(t.lastRun[g], run.StartedAt.UnixMicro())
	}
	return t
}

// A sightedSubject is one or more signatures with the runs of a table that showed them.
type sightedSubject struct {
	exposure.Subject
	sightings map[int]sighting // by run
}

// A sighting is all that one run showed of a subject.
type sighting struct{ fails, beyondFlake, lost bool }

func (t *runTable) sighted(groups []SightingGroup) sightedSubject {
	s := sightedSubject{sightings: map[int]sighting{}}
	for _, g := range groups {
		inScope := false
		for _, id := range g.Runs {
			if i, ok := t.place[id]; ok {
				was := s.sightings[i]
				s.sightings[i] = sighting{was.fails || g.Role.Fails(), was.beyondFlake || g.Role != ci.Flake, was.lost || t.runs[i].LostTo == g.Signature}
				inScope = inScope || t.runs[i].InScope
			}
		}
		if inScope {
			s.Add(ci.Cause, g.Phase, g.Test) // only a run's gravest role counts, which is known below
		}
	}
	for i, seen := range s.sightings {
		s.Harmless = s.Harmless || t.runs[i].InScope && !seen.fails
	}
	return s
}

// cells counts a subject under each key. Executed tells the test sets that hold one of its tests.
func (t *runTable) cells(s sightedSubject, executed []bool) []cell {
	cells, shown := make([]cell, len(t.keys.values)), make([]int32, len(t.sizes))
	for i, key := range t.keys.values {
		cells[i].key = key
	}
	for i, seen := range s.sightings {
		shown[t.groupOf[i]]++
		c := &cells[t.groups.values[t.groupOf[i]].key]
		c.Runs, c.lastRun = c.Runs+1, max(c.lastRun, t.runs[i].StartedAt.UnixMicro())
		if seen.beyondFlake {
			c.Failed++
		} else {
			c.Flaked++
		}
		if seen.lost {
			c.Lost++
		}
	}
	var holdsTest func(int32) bool
	if executed != nil {
		holdsTest = func(set int32) bool { return executed[set] }
	}
	rule := s.Rule(holdsTest, func(yield func(exposure.Run) bool) {
		for g, group := range t.groups.values {
			if group.inScope && t.sizes[g] > int(shown[g]) && !yield(group.Run) {
				return
			}
		}
	})
	for g := range t.groups.values {
		if group := &t.groups.values[g]; rule.Clean(group.Run) {
			c := &cells[group.key]
			c.Runs, c.lastRun = c.Runs+t.sizes[g]-int(shown[g]), max(c.lastRun, t.lastRun[g])
		}
	}
	return cells[1:]
}
