package store

import (
	"bytes"
	"context"
	"fmt"
)

// excerptUnused is a condition on excerpts e.
const excerptUnused = `NOT EXISTS (SELECT FROM failures WHERE excerpt_id = e.id) AND NOT EXISTS (SELECT FROM run_logs WHERE excerpt_id = e.id)`

// internExcerpts returns the id of each body, and stores the bodies that are new.
func (s *Store) internExcerpts(ctx context.Context, bodies []string) ([]int64, error) {
	hashes := make([]contentHash, len(bodies))
	missing := map[contentHash]string{}
	for i, body := range bodies {
		body = storable(body)
		hashes[i] = hashOf([]byte(body))
		missing[hashes[i]] = body
	}
	found := map[contentHash]int64{}
	// take moves the excerpts whose id and hash a statement returns from missing to found.
	take := func(statement string, args ...any) error {
		ids, err := queryMap[int64, []byte](ctx, s.pool, statement, args...)
		for id, hash := range ids {
			found[contentHash(hash)] = id
			delete(missing, contentHash(hash))
		}
		return err
	}
	// What a concurrent run inserted first is found on the next turn.
	for len(missing) > 0 {
		wanted, _ := excerptColumns(missing)
		err := take(`SELECT id, hash FROM excerpts WHERE hash = ANY($1)`, wanted)
		if wanted, texts := excerptColumns(missing); err == nil && len(wanted) > 0 {
			err = take(`
				INSERT INTO excerpts (hash, body) SELECT * FROM unnest($1::bytea[], $2::text[]) ORDER BY 1
				ON CONFLICT DO NOTHING RETURNING id, hash`, wanted, texts)
		}
		if err != nil {
			return nil, fmt.Errorf("store excerpts: %w", err)
		}
	}
	ids := make([]int64, len(bodies))
	for i, hash := range hashes {
		ids[i] = found[hash]
	}
	return ids, nil
}

func excerptColumns(excerpts map[contentHash]string) (hashes [][]byte, bodies []string) {
	for hash, body := range excerpts {
		hashes = append(hashes, bytes.Clone(hash[:]))
		bodies = append(bodies, body)
	}
	return hashes, bodies
}
