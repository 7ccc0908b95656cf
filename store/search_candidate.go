package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/search"
)

const (
	segmentsPerRead = 64
	slotsPerRead    = 4096
	bitsPerRound    = 16
	// Reading the text of so few slots is cheaper than another round of slices.
	fewSlots = 2
	// Up to so many slots that all survive a round are most likely matches.
	settledSlots = 8
	// Batches start small, so that a slow pattern finishes some before its time is up.
	firstBatch, largestBatch = 16, 256
)

// searchScope is the runs and the parts of them that a search or a rule covers.
type searchScope struct {
	Scope
	jobs           []int32 // nil for all
	failures, logs bool
	whole          bool // also the whole text, which rules do not read
}

// reads reports whether the scope may cover a source of the index.
func (s searchScope) reads(source int32) bool {
	switch {
	case source <= firstBlockSource:
		return s.whole
	case source == failuresSource:
		return s.failures
	}
	return s.logs
}

// where is the scope as a condition on runs r.
func (s searchScope) where(p *params) string {
	if s.jobs == nil {
		return s.Scope.where("r", p)
	}
	return s.Scope.where("r", p) + " AND r.job_id = ANY(" + p.add(s.jobs) + ")"
}

// jobsWhere leaves patterns to Go, whose syntax is not Postgres's.
func jobsWhere(ctx context.Context, tx pgx.Tx, covers func(name string) bool) ([]int32, error) {
	names, err := queryMap[int32, string](ctx, tx, `SELECT id, name FROM jobs`)
	maps.DeleteFunc(names, func(_ int32, name string) bool { return ctx.Err() != nil || !covers(name) })
	return orEmpty(slices.Sorted(maps.Keys(names))), cmp.Or(err, ctx.Err())
}

// candidate is a run that the index could not rule out, with the sources that may hold a match.
type candidate struct {
	run       int64
	startedAt time.Time
	sources   []int32
}

// candidateWalk reads the index from its newest segment to its oldest, only as
// far as its visitor goes.
type candidateWalk struct {
	tx    pgx.Tx
	plan  search.Plan
	scope searchScope
	visit func([]candidate) error

	waiting   map[int64]*candidate // an unread segment may add sources to these, or newer runs
	visited   map[int64]bool
	batchSize int
}

type segmentSpan struct {
	ID     int32
	Newest time.Time
}

// walkCandidates visits, newest first and in batches, every run in scope that may
// hold a line that the plan is for. No segment may be sealed within tx's view meanwhile.
func walkCandidates(ctx context.Context, tx pgx.Tx, plan search.Plan, scope searchScope, visit func([]candidate) error) error {
	w := &candidateWalk{
		tx: tx, plan: plan, scope: scope, visit: visit,
		waiting: map[int64]*candidate{}, visited: map[int64]bool{}, batchSize: firstBatch,
	}
	p := params{scope.Since}
	// The bound on id lets the scan pass over the room that sealed sketches left.
	pending := `
		SELECT r.id, r.started_at, c.source FROM search_pending c,
			LATERAL (SELECT id, started_at FROM runs r WHERE id = c.run_id AND ` + scope.where(&p) + ` OFFSET 0) r
		WHERE c.id >= (SELECT min(id) FROM search_pending) AND c.started_at >= $1 AND ` + sketchCondition(plan)
	// The statement differs with every plan, so it is not worth keeping prepared.
	if err := w.collect(tx.Query(ctx, pending, append([]any{pgx.QueryExecModeDescribeExec}, p...)...)); err != nil {
		return err
	}
	segments, err := queryStructs[segmentSpan](ctx, tx, `
		SELECT id, newest FROM search_segments
		WHERE newest >= $1 AND oldest < coalesce($2::timestamptz, 'infinity') AND ($3 OR NOT whole) ORDER BY newest DESC`,
		scope.Since, orNull(scope.Until), scope.whole)
	if err != nil {
		return err
	}
	var slots map[int32][]int32
	var segmentColumn, slotColumn []int32
	for i, segment := range segments {
		if i%segmentsPerRead == 0 {
			if slots, err = w.readSlots(ctx, segments[i:min(i+segmentsPerRead, len(segments))]); err != nil {
				return err
			}
		}
		for _, slot := range slots[segment.ID] {
			segmentColumn, slotColumn = append(segmentColumn, segment.ID), append(slotColumn, slot)
		}
		if next := i + 1; next < len(segments) && (len(slotColumn) >= slotsPerRead || next%segmentsPerRead == 0) {
			if err := w.advance(ctx, segmentColumn, slotColumn, &segments[next]); err != nil {
				return err
			}
			segmentColumn, slotColumn = nil, nil
		}
	}
	return w.advance(ctx, segmentColumn, slotColumn, nil)
}

// sketchCondition writes a plan in SQL. It holds numbers only, never a pattern's text.
func sketchCondition(plan search.Plan) string {
	all := []string{"true"}
	for _, bit := range plan.Bits {
		all = append(all, fmt.Sprintf("get_bit(sketch, %d) = 1", bit))
	}
	for _, sub := range plan.All {
		all = append(all, sketchCondition(sub))
	}
	var either []string
	for _, sub := range plan.Any {
		either = append(either, sketchCondition(sub))
	}
	if len(either) > 0 {
		all = append(all, "("+strings.Join(either, " OR ")+")")
	}
	return "(" + strings.Join(all, " AND ") + ")"
}

// readSlots returns, for each segment, the slots that may meet the plan. It reads
// slices in rounds, and leaves a segment alone once hardly a slot is left in it.
func (w *candidateWalk) readSlots(ctx context.Context, segments []segmentSpan) (map[int32][]int32, error) {
	open := map[int32]map[uint16]search.Slice{}
	for _, segment := range segments {
		open[segment.ID] = map[uint16]search.Slice{}
	}
	slots := map[int32][]int32{}
	for needs := w.plan.Needs(); len(open) > 0; {
		round := needs[:min(len(needs), max(bitsPerRound, len(needs)/4))]
		needs = needs[len(round):]
		if err := w.readSlices(ctx, open, round); err != nil {
			return nil, err
		}
		for segment, read := range open {
			var left []int32
			for slot := range w.plan.Slots(read) {
				if left = append(left, int32(slot)); len(needs) > 0 && len(left) > settledSlots {
					break
				}
			}
			settled := len(left) <= settledSlots && len(left) == len(slots[segment])
			if slots[segment] = left; len(needs) == 0 || len(left) <= fewSlots || settled {
				delete(open, segment)
			}
		}
	}
	return slots, nil
}

func (w *candidateWalk) readSlices(ctx context.Context, into map[int32]map[uint16]search.Slice, bits []uint16) error {
	var segment int32
	var bit uint16
	var slice []byte
	// OFFSET 0 keeps the planner, whose statistics lag behind a backfill, to the primary key.
	rows, _ := w.tx.Query(ctx, `
		SELECT id, s.* FROM unnest($1::int[]) id,
			LATERAL (SELECT bit, slots FROM search_slices WHERE segment = id AND bit = ANY($2::int[]) OFFSET 0) s`,
		slices.Collect(maps.Keys(into)), bits)
	return eachRow(rows, []any{&segment, &bit, &slice}, func() {
		into[segment][bit] = slice
	})
}

// advance finds the runs behind slots, and visits those that are newer than all in the unread segments.
func (w *candidateWalk) advance(ctx context.Context, segments, slots []int32, unread *segmentSpan) error {
	if len(slots) > 0 {
		p := params{segments, slots}
		query := `
			SELECT found.* FROM unnest($1::int[], $2::int[]) AS wanted (segment, slot), LATERAL (
				SELECT r.id, r.started_at, c.source FROM search_chunks c JOIN runs r ON r.id = c.run_id
				WHERE c.segment = wanted.segment AND c.slot = wanted.slot AND ` + w.scope.where(&p) + ` OFFSET 0
			) found`
		if err := w.collect(w.tx.Query(ctx, query, p...)); err != nil {
			return err
		}
	}
	var ready []candidate
	for run, c := range w.waiting {
		if unread == nil || c.startedAt.After(unread.Newest) {
			ready, w.visited[run] = append(ready, *c), true
			delete(w.waiting, run)
		}
	}
	slices.SortFunc(ready, func(a, b candidate) int { return cmp.Or(b.startedAt.Compare(a.startedAt), cmp.Compare(b.run, a.run)) })
	for len(ready) > 0 {
		n := min(w.batchSize, len(ready))
		if err := w.visit(ready[:n]); err != nil {
			return err
		}
		ready, w.batchSize = ready[n:], min(2*w.batchSize, largestBatch)
	}
	return nil
}

// collect takes rows of a run's id, its start and a source.
func (w *candidateWalk) collect(rows pgx.Rows, _ error) error {
	var run int64
	var startedAt time.Time
	var source int32
	_, err := pgx.ForEachRow(rows, []any{&run, &startedAt, &source}, func() error {
		if w.visited[run] || !w.scope.reads(source) {
			return nil
		}
		if w.waiting[run] == nil {
			w.waiting[run] = &candidate{run: run, startedAt: startedAt}
		}
		if c := w.waiting[run]; !slices.Contains(c.sources, source) {
			c.sources = append(c.sources, source)
		}
		return nil
	})
	return err
}
