package store

import (
	"context"
	"fmt"
	"time"
)

// Cursor is the span of time in which the runs in one job's folder have been listed.
type Cursor struct {
	Folder string
	From   time.Time
	Until  time.Time // the start of the newest run that was seen
}

// Cursors returns the cursors of a bucket, by folder.
func (s *Store) Cursors(ctx context.Context, bucket string) (map[string]Cursor, error) {
	found, err := queryStructs[Cursor](ctx, s.pool, `SELECT folder, listed_from, listed_until FROM job_cursors WHERE bucket = $1`, bucket)
	if err != nil {
		return nil, fmt.Errorf("read the cursors of %s: %w", bucket, err)
	}
	cursors := make(map[string]Cursor, len(found))
	for _, c := range found {
		cursors[c.Folder] = c
	}
	return cursors, nil
}

// SaveCursor stores a cursor. Its runs must be on the backlog first.
func (s *Store) SaveCursor(ctx context.Context, bucket string, c Cursor) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO job_cursors (bucket, folder, listed_from, listed_until) VALUES ($1, $2, $3, $4)
		ON CONFLICT (bucket, folder) DO UPDATE SET listed_from = $3, listed_until = $4`, bucket, c.Folder, c.From, c.Until)
	return wrap(err, "save the cursor of %s", c.Folder)
}
