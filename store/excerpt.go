package store

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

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
	// What a concurrent run inserted first is found on the next turn.
	for len(missing) > 0 {
		if err := s.findExcerpts(ctx, missing, found); err != nil {
			return nil, fmt.Errorf("look up excerpts: %w", err)
		}
		if err := s.insertExcerpts(ctx, missing, found); err != nil {
			return nil, fmt.Errorf("store excerpts: %w", err)
		}
	}
	ids := make([]int64, len(bodies))
	for i, hash := range hashes {
		ids[i] = found[hash]
	}
	return ids, nil
}

func (s *Store) findExcerpts(ctx context.Context, missing map[contentHash]string, found map[contentHash]int64) error {
	hashes, _ := excerptColumns(missing)
	rows, _ := s.pool.Query(ctx, `SELECT id, hash FROM excerpts WHERE hash = ANY($1)`, hashes)
	return claimExcerpts(rows, missing, found)
}

func (s *Store) insertExcerpts(ctx context.Context, missing map[contentHash]string, found map[contentHash]int64) error {
	if len(missing) == 0 {
		return nil
	}
	hashes, bodies := excerptColumns(missing)
	rows, _ := s.pool.Query(ctx, `
		INSERT INTO excerpts (hash, body) SELECT * FROM unnest($1::bytea[], $2::text[]) ORDER BY 1
		ON CONFLICT DO NOTHING RETURNING id, hash`, hashes, bodies)
	return claimExcerpts(rows, missing, found)
}

func excerptColumns(excerpts map[contentHash]string) (hashes [][]byte, bodies []string) {
	for hash, body := range excerpts {
		hashes = append(hashes, bytes.Clone(hash[:]))
		bodies = append(bodies, body)
	}
	return hashes, bodies
}

// claimExcerpts moves each row of id and hash from missing to found.
func claimExcerpts(rows pgx.Rows, missing map[contentHash]string, found map[contentHash]int64) error {
	var id int64
	var raw []byte
	_, err := pgx.ForEachRow(rows, []any{&id, &raw}, func() error {
		hash := contentHash(raw)
		found[hash] = id
		delete(missing, hash)
		return nil
	})
	return err
}
