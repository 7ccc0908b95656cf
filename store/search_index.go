package store

import (
	"bytes"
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
	// indexLock is the key of the lock that is held to change segments.
	indexLock = `hashtextextended('search index', 0)`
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

// freedSlots are, by segment, the slots that stand for no text any more.
type freedSlots map[int32][]int32

// unindexRun takes a run's sketches out of the index, and adds the slots that they had to freed.
func unindexRun(ctx context.Context, tx pgx.Tx, id int64, startedAt time.Time, freed freedSlots) error {
	batch := &pgx.Batch{}
	// With the lock, no sketch is on its way from the pending ones to a segment.
	batch.Queue(`SELECT pg_advisory_xact_lock(` + indexLock + `)`)
	batch.Queue(`DELETE FROM search_pending WHERE run_id = $1`, id)
	batch.Queue(`
		DELETE FROM search_chunks WHERE run_id = $1 AND segment IN (SELECT id FROM search_segments WHERE $2 BETWEEN oldest AND newest)
		RETURNING segment, slot`, id, startedAt).Query(func(rows pgx.Rows) error {
		var segment, slot int32
		return eachRow(rows, []any{&segment, &slot}, func() { freed[segment] = append(freed[segment], slot) })
	})
	return tx.SendBatch(ctx, batch).Close()
}

// erase clears the slots' bits, so that nothing of their former text can be told from the index.
// It rewrites most of each segment, so it is called once for many runs.
func (freed freedSlots) erase(ctx context.Context, tx pgx.Tx) error {
	for segment, slots := range freed {
		var bit int32
		var slice []byte
		var bits []int32
		var erased [][]byte
		rows, _ := tx.Query(ctx, `SELECT bit, slots FROM search_slices WHERE segment = $1`, segment)
		err := eachRow(rows, []any{&bit, &slice}, func() {
			if without := search.Slice(slice).Without(slots); !bytes.Equal(without, slice) {
				bits, erased = append(bits, bit), append(erased, without)
			}
		})
		if err == nil {
			_, err = tx.Exec(ctx, `
				UPDATE search_slices s SET slots = n.slots FROM unnest($2::int[], $3::bytea[]) AS n (bit, slots)
				WHERE s.segment = $1 AND s.bit = n.bit`, segment, bits, erased)
		}
		if err != nil {
			return wrap(err, "erase text from the index")
		}
	}
	return nil
}

// sealSegments turns pending sketches into segments while there are enough,
// unless another transaction is doing so. Whole text has segments of its own, which go when it does.
func sealSegments(ctx context.Context, tx pgx.Tx) error {
	var full map[bool]int
	var mine bool
	err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(`+indexLock+`)`).Scan(&mine)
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
