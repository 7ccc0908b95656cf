package analysis

import (
	"context"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/exposure"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/together"
)

// A runTable indexes groups of runs, and counts subjects over them.
type runTable struct {
	db          Reads
	groups      []RunGroup        // their TestSet is an index into sets
	groupOf     map[int64]int     // by a run's id
	keys        numbering[string] // the first is the empty key
	sets        numbering[int32]  // the first is zero, for no test results
	first, last time.Time         // of the runs' starts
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

func (a *Analyst) readRuns(ctx context.Context, q RateQuery) (*runTable, error) {
	groups, err := a.db.RunGroups(ctx, q)
	runs := 0
	for _, g := range groups {
		runs += len(g.Runs)
	}
	t := &runTable{db: a.db, groups: groups, groupOf: make(map[int64]int, runs)}
	t.keys.of("")
	t.sets.of(0)
	for i := range groups {
		g := &groups[i]
		if q.WithoutInfrastructure && g.Phase == ci.PhaseInfrastructure {
			g.Key = ""
		}
		g.key, g.TestSet = t.keys.of(g.Key), int32(t.sets.of(g.TestSet))
		g.Cause, g.Run.Family = exposure.NameOf(g.LostTo), exposure.NameOf(g.Family)
		for _, id := range g.Runs {
			t.groupOf[id] = i
		}
		if i == 0 || g.First.Before(t.first) {
			t.first = g.First
		}
		if g.Last.After(t.last) {
			t.last = g.Last
		}
	}
	return t, err
}

// A sightedSubject is one or more signatures with the runs of a table that showed them.
type sightedSubject struct {
	exposure.Subject
	sightings map[int64]sighting // by a run's id
	cells     []cell             // set by count
}

// A cell is one subject's results under one key of a grouping.
type cell struct {
	Results
	key     string
	lastRun int64 // the newest RunGroup.Last among its runs, in Unix microseconds
}

func (s sightedSubject) rate() Rate {
	rate := Rate{Phase: s.Phase, Parts: map[string]ci.Count{}}
	for _, c := range s.cells {
		if c.Runs > 0 {
			rate.Parts[c.key] = ci.Count{Runs: c.Runs, Shown: c.Flaked + c.Failed}
		}
	}
	return rate
}

// signature counts some signatures, taken as one.
func (t *runTable) signature(ctx context.Context, ids ...string) (sightedSubject, error) {
	groups, err := t.db.SightingsBetween(ctx, ids, t.first, t.last)
	if err != nil {
		return sightedSubject{}, err
	}
	subject := t.sighted(groups)
	err = t.count(ctx, &subject)
	return subject, err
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
			s.Add(g.Role, g.Phase, g.Test)
		}
	}
	s.Harmless = false // it goes by each run's gravest role
	for _, seen := range s.sightings {
		s.Harmless = s.Harmless || t.groups[seen.group].InScope && !seen.fails
	}
	return s
}

// bySignature makes a subject of each signature that was sighted.
func (t *runTable) bySignature(groups []SightingGroup) map[string]*sightedSubject {
	own := map[string][]SightingGroup{}
	for _, g := range groups {
		own[g.Signature] = append(own[g.Signature], g)
	}
	subjects := map[string]*sightedSubject{}
	for id, groups := range own {
		subjects[id] = new(t.sighted(groups))
	}
	return subjects
}

// count applies the exposure rule to each subject.
func (t *runTable) count(ctx context.Context, subjects ...*sightedSubject) error {
	tests, executed := make([][]int32, len(subjects)), make([][]bool, len(subjects))
	for i, s := range subjects {
		if tests[i] = s.Tests; len(s.Tests) > 0 {
			executed[i] = make([]bool, len(t.sets.values))
		}
	}
	var current int32
	var place int
	err := t.db.EachExecuted(ctx, t.sets.values[1:], tests, func(set int32, subject int) {
		if set != current {
			current, place = set, t.sets.of(set)
		}
		executed[subject][place] = true
	})
	if err != nil {
		return err
	}
	parts := make([]func() error, len(subjects))
	for i, s := range subjects {
		parts[i] = func() error {
			s.cells = t.cells(s, executed[i])
			return nil
		}
	}
	return together.Do(parts...)
}

// cells counts a subject under each key. Executed tells the test sets that hold one of its tests.
func (t *runTable) cells(s *sightedSubject, executed []bool) []cell {
	cells, shown := make([]cell, len(t.keys.values)), make([]int32, len(t.groups))
	for i, key := range t.keys.values {
		cells[i].key = key
	}
	for _, seen := range s.sightings {
		shown[seen.group]++
		g := &t.groups[seen.group]
		c := &cells[g.key]
		c.Runs, c.lastRun = c.Runs+1, max(c.lastRun, g.Last.UnixMicro())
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
	}).Learn(func(yield func(exposure.Run, ci.Count) bool) {
		for i := range t.groups {
			if g := &t.groups[i]; g.InScope && !yield(g.Run, ci.Count{Runs: len(g.Runs), Shown: int(shown[i])}) {
				return
			}
		}
	})
	for i := range t.groups {
		if g := &t.groups[i]; rule.Clean(g.Run) {
			c := &cells[g.key]
			c.Runs, c.lastRun = c.Runs+len(g.Runs)-int(shown[i]), max(c.lastRun, g.Last.UnixMicro())
		}
	}
	return cells[1:]
}
