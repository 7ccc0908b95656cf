package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
)

const (
	// failuresSource stands for all of a run's failures where a log has its position.
	failuresSource = -1
	// firstBlockSource stands for the first block of a run's whole text. Later blocks count down from it.
	firstBlockSource = -2
	// sealEvery is how many sketches arrive between two looks at whether a segment is full.
	sealEvery = 256
)

// sketchRun returns the sketches of a run's text as it is stored, and the source of each.
func sketchRun(report ci.Report) (sources []int32, sketches []search.Sketch) {
	add := func(source int, texts ...string) {
		for _, sketch := range search.Sketches(storableAll(texts)...) {
			sources, sketches = append(sources, int32(source)), append(sketches, sketch)
		}
	}
	var failures []string
	for _, f := range report.Failures {
		failures = append(failures, f.Test.Name, f.Excerpt)
	}
	if len(failures) > 0 {
		add(failuresSource, failures...)
	}
	for position, log := range report.Logs {
		add(position, log.Text)
	}
	if report.Whole != nil {
		for position, block := range report.Whole.Blocks {
			for _, sketch := range block.Sketches {
				sources, sketches = append(sources, int32(firstBlockSource-position)), append(sketches, sketch)
			}
		}
	}
	return sources, sketches
}

// indexRun makes a run's text searchable in the transaction that stores it. It
// waits for no other transaction, so it cannot deadlock.
func indexRun(ctx context.Context, tx pgx.Tx, id int64, startedAt time.Time, report ci.Report) error {
	sources, sketches := sketchRun(report)
	if len(sketches) == 0 {
		return nil
	}
	added, err := queryColumn[int64](ctx, tx, `
		INSERT INTO search_pending (run_id, started_at, source, sketch)
		SELECT $1, $2, * FROM unnest($3::int[], $4::bytea[]) RETURNING id`, id, startedAt, sources, sketches)
	if err == nil && slices.ContainsFunc(added, func(id int64) bool { return id%sealEvery == 0 }) {
		err = sealSegments(ctx, tx)
	}
	return wrap(err, "index its text")
}

// sealSegments turns pending sketches into segments while there are enough,
// unless another transaction is doing so. Whole text has segments of its own, which go when it does.
func sealSegments(ctx context.Context, tx pgx.Tx) error {
	var full map[bool]int
	var mine bool
	err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(hashtextextended('search index', 0))`).Scan(&mine)
	if err == nil && mine {
		full, err = queryMap[bool, int](ctx, tx, `
			SELECT source <= $1, count(*) / $2 FROM search_pending GROUP BY 1`, firstBlockSource, search.SegmentSize)
	}
	for whole, n := range full {
		for ; err == nil && n > 0; n-- {
			err = sealSegment(ctx, tx, whole)
		}
	}
	return err
}

func sealSegment(ctx context.Context, tx pgx.Tx, whole bool) error {
	type pending struct {
		Run       int64
		StartedAt time.Time
		Source    int32
		Sketch    []byte
	}
	chunks, err := queryStructs[pending](ctx, tx, `
		DELETE FROM search_pending WHERE id = ANY(ARRAY(SELECT id FROM search_pending WHERE (source <= $2) = $3 ORDER BY id LIMIT $1))
		RETURNING run_id, started_at, source, sketch`, search.SegmentSize, firstBlockSource, whole)
	if err != nil || len(chunks) == 0 {
		return err
	}
	slices.SortFunc(chunks, func(a, b pending) int { return a.StartedAt.Compare(b.StartedAt) })
	var runs []int64
	var sources []int32
	var sketches []search.Sketch
	for _, c := range chunks {
		runs, sources, sketches = append(runs, c.Run), append(sources, c.Source), append(sketches, c.Sketch)
	}
	_, err = tx.Exec(ctx, `
		WITH segment AS (INSERT INTO search_segments (oldest, newest, whole) VALUES ($1, $2, $6) RETURNING id),
		chunks AS (
			INSERT INTO search_chunks (segment, slot, run_id, source)
			SELECT id, n - 1, run, source FROM segment, unnest($3::bigint[], $4::int[]) WITH ORDINALITY AS c (run, source, n)
		)
		INSERT INTO search_slices (segment, bit, slots)
		SELECT id, n - 1, slots FROM segment, unnest($5::bytea[]) WITH ORDINALITY AS s (slots, n)`,
		chunks[0].StartedAt, chunks[len(chunks)-1].StartedAt, runs, sources, search.Slices(sketches), whole)
	if err != nil {
		return err
	}
	// Segments go once retention has dropped all their runs.
	_, err = tx.Exec(ctx, dropSegments("newest < (SELECT min(started_at) FROM runs)"))
	return err
}

// dropSegments is the statement that deletes the segments that meet a condition.
func dropSegments(condition string) string {
	return `
		WITH gone AS (DELETE FROM search_segments WHERE ` + condition + ` RETURNING id),
		chunks AS (DELETE FROM search_chunks WHERE segment = ANY(ARRAY(SELECT id FROM gone)))
		DELETE FROM search_slices WHERE segment = ANY(ARRAY(SELECT id FROM gone))`
}
