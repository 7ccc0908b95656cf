package store

import (
	"context"
	"time"
)

// EndSession records that a session was signed out of, and forgets those that have expired since.
func (s *Store) EndSession(ctx context.Context, id string, expires time.Time) error {
	_, err := s.pool.Exec(ctx, `
		WITH expired AS (DELETE FROM ended_sessions WHERE expires_at < now() - interval '1 day')
		INSERT INTO ended_sessions (id, expires_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, expires)
	return wrap(err, "end the session")
}

// SessionEnded reports whether a session was signed out of.
func (s *Store) SessionEnded(ctx context.Context, id string) (ended bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ended_sessions WHERE id = $1)`, id).Scan(&ended)
	return ended, wrap(err, "look the session up")
}
