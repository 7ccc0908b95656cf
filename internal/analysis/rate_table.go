package analysis

import (
	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// A runTable indexes groups of runs.
type runTable struct {
	groups  []tableGroup
	groupOf map[int64]int     // by a run's id
	keys    numbering[string] // the first is the empty key
	sets    numbering[int32]  // the first is zero, for no test results
}

type tableGroup struct {
	RunGroup       // its TestSet is an index into runTable.sets
	key      int   // an index into runTable.keys
	last     int64 // as in a cell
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

func newRunTable(groups []RunGroup, withoutInfrastructure bool) *runTable {
	runs := 0
	for _, g := range groups {
		runs += len(g.Runs)
	}
	t := &runTable{groups: make([]tableGroup, len(groups)), groupOf: make(map[int64]int, runs)}
	t.keys.of("")
	t.sets.of(0)
	for i, g := range groups {
		if withoutInfrastructure && g.Phase == ci.PhaseInfrastructure {
			g.Key = ""
		}
		g.TestSet = int32(t.sets.of(g.TestSet))
		t.groups[i] = tableGroup{g, t.keys.of(g.Key), g.Last.UnixMicro()}
		for _, id := range g.Runs {
			t.groupOf[id] = i
		}
	}
	return t
}

// A sightedSubject is one or more signatures with the runs of a table that showed them.
type sightedSubject struct {
	exposure.Subject
	sightings map[int64]sighting // by a run's id
}

// A sighting is all that one run showed of a subject.
type sighting struct {
	group                    int
	fails, beyondFlake, lost bool
}

func (t *runTable) sighted(groups []SightingGroup) sightedSubject {
	s := sightedSubject{sightings: map[int64]sighting{}}
	for _, g := range groups {
		inScope := false
		for _, id := range g.Runs {
			if i, ok := t.groupOf[id]; ok {
				was := s.sightings[id]
				s.sightings[id] = sighting{i, was.fails || g.Role.Fails(), was.beyondFlake || g.Role != ci.Flake, was.lost || t.groups[i].LostTo == g.Signature}
				inScope = inScope || t.groups[i].InScope
			}
		}
		if inScope {
			s.Add(ci.Cause, g.Phase, g.Test) // Harmless goes by each run's gravest role, so it is set below
		}
	}
	for _, seen := range s.sightings {
		s.Harmless = s.Harmless || t.groups[seen.group].InScope && !seen.fails
	}
	return s
}

// cells counts a subject under each key. Executed tells the test sets that hold one of its tests.
func (t *runTable) cells(s sightedSubject, executed []bool) []cell {
	cells, shown := make([]cell, len(t.keys.values)), make([]int32, len(t.groups))
	for i, key := range t.keys.values {
		cells[i].key = key
	}
	for _, seen := range s.sightings {
		shown[seen.group]++
		g := &t.groups[seen.group]
		c := &cells[g.key]
		c.Runs, c.lastRun = c.Runs+1, max(c.lastRun, g.last)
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
		for i := range t.groups {
			if g := &t.groups[i]; g.InScope && len(g.Runs) > int(shown[i]) && !yield(g.Run) {
				return
			}
		}
	})
	for i := range t.groups {
		if g := &t.groups[i]; rule.Clean(g.Run) {
			c := &cells[g.key]
			c.Runs, c.lastRun = c.Runs+len(g.Runs)-int(shown[i]), max(c.lastRun, g.last)
		}
	}
	return cells[1:]
}
