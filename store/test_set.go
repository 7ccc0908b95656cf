package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// cachedTests is room for a few releases, which have about 10,000 tests each.
const cachedTests = 50_000

// contentHash identifies a row by its content.
type contentHash [16]byte

func hashOf(content []byte) contentHash {
	sum := sha256.Sum256(content)
	return contentHash(sum[:16])
}

// compactTests is a run's test results as they are stored: a shared set, and the exceptions.
type compactTests struct {
	setID          int32 // zero when the run has no test results
	passed         int
	failed, flaked []int32
}

func (s *Store) compact(ctx context.Context, results *ci.TestResults) (compactTests, error) {
	if results == nil {
		return compactTests{failed: []int32{}, flaked: []int32{}}, nil
	}
	ids, err := s.internTests(ctx, slices.Concat(results.Failed, results.Flaked, results.Passed))
	if err != nil {
		return compactTests{}, err
	}
	sorted := func(ids []int32) []int32 { return orEmpty(slices.Sorted(slices.Values(ids))) }
	failed, flaked := len(results.Failed), len(results.Flaked)
	c := compactTests{passed: len(results.Passed), failed: sorted(ids[:failed]), flaked: sorted(ids[failed : failed+flaked])}
	c.setID, err = s.internTestSet(ctx, sorted(ids))
	return c, err
}

// internTests returns the id of each key, and stores the keys that are new.
func (s *Store) internTests(ctx context.Context, keys []ci.TestKey) ([]int32, error) {
	ids := make([]int32, len(keys))
	unknown := map[contentHash][]int{}
	for i, key := range keys {
		var ok bool
		if ids[i], ok = s.tests.Get(key); !ok {
			hash := hashOf([]byte(storable(key.Suite) + "\x00" + storable(key.Name)))
			unknown[hash] = append(unknown[hash], i)
		}
	}
	if len(unknown) == 0 {
		return ids, nil
	}

	var hashes [][]byte
	var suites, names []string
	for hash, at := range unknown {
		hashes = append(hashes, bytes.Clone(hash[:]))
		suites = append(suites, storable(keys[at[0]].Suite))
		names = append(names, storable(keys[at[0]].Name))
	}
	// Inserting in one order keeps concurrent runs from deadlocking, and NOT EXISTS from using up ids.
	_, err := s.pool.Exec(ctx, `
		INSERT INTO tests (hash, suite, name)
		SELECT * FROM unnest($1::bytea[], $2::text[], $3::text[]) AS t (hash, suite, name)
		WHERE NOT EXISTS (SELECT FROM tests WHERE tests.hash = t.hash)
		ORDER BY hash ON CONFLICT DO NOTHING`, hashes, suites, names)
	if err != nil {
		return nil, fmt.Errorf("store tests: %w", err)
	}
	stored, err := queryMap[int32, []byte](ctx, s.pool, `SELECT id, hash FROM tests WHERE hash = ANY($1)`, hashes)
	for id, hash := range stored {
		for _, i := range unknown[contentHash(hash)] {
			ids[i] = id
			s.tests.Add(keys[i], id)
		}
	}
	return ids, wrap(err, "read test ids")
}

// packTestIDs takes about a byte a test, since tests that run together have ids that lie close.
func packTestIDs(ascending []int32) []byte {
	packed, last := make([]byte, 0, len(ascending)), int32(0)
	for _, id := range ascending {
		packed, last = binary.AppendUvarint(packed, uint64(id-last)), id
	}
	return packed
}

func unpackTestIDs(packed []byte) []int32 {
	ids, last := make([]int32, 0, len(packed)), int32(0)
	for {
		step, size := binary.Uvarint(packed)
		if size <= 0 {
			return ids
		}
		last += int32(step)
		ids, packed = append(ids, last), packed[size:]
	}
}

func (s *Store) internTestSet(ctx context.Context, ids []int32) (int32, error) {
	packed := packTestIDs(ids)
	hash := hashOf(packed)
	// If a concurrent run inserts the set first, the INSERT returns nothing and the next SELECT finds it.
	for {
		var id int32
		err := s.pool.QueryRow(ctx, `SELECT id FROM test_sets WHERE hash = $1`, hash[:]).Scan(&id)
		if errors.Is(err, pgx.ErrNoRows) {
			err = s.pool.QueryRow(ctx, `INSERT INTO test_sets (hash, test_ids) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id`, hash[:], packed).Scan(&id)
		}
		if err == nil {
			return id, nil
		}
		if !errors.Is(err, pgx.ErrNoRows) {
			return 0, fmt.Errorf("store a test set: %w", err)
		}
	}
}
