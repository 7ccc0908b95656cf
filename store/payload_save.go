package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// internPayload makes sure that a tag has a row, so that a run counts towards
// its payload even if the release controller has pruned it. A name that is no
// tag is passed over.
func (s *Store) internPayload(ctx context.Context, name string) error {
	tag, ok := ci.ParseTag(name)
	if !ok {
		return nil
	}
	_, err := s.pool.Exec(ctx, `
		INSERT INTO payloads (tag, stream, release, position, built_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		tag.Name, tag.Stream, tag.Release, tag.Order, orNull(tag.BuiltAt))
	return wrap(err, "store payload %s", name)
}

// SavePayload stores what the release controller says of a payload, and reports whether that is news.
func (s *Store) SavePayload(ctx context.Context, p ci.Payload) (bool, error) {
	if _, ok := ci.ParseTag(p.Tag); !ok {
		return false, ci.Errorf(ci.ErrInvalid, "%q is not the tag of a payload", p.Tag)
	}
	if err := s.internPayload(ctx, p.Tag); err != nil {
		return false, err
	}
	updated, err := s.pool.Exec(ctx, `
		UPDATE payloads SET (phase, pull_spec, controller, results, analysed) = ($2, $3, $4, $5, false)
		WHERE tag = $1 AND (phase, pull_spec, controller, results) IS DISTINCT FROM ($2, $3, $4, $5::jsonb)`,
		p.Tag, storable(string(p.Phase)), storable(p.PullSpec), p.Controller, jsonList(p.Results))
	return updated.RowsAffected() > 0, wrap(err, "save payload %s", p.Tag)
}

// SaveChangelog stores what a payload changed since its predecessor. A changelog
// without From records that its changes are unknown. The first word is final.
func (s *Store) SaveChangelog(ctx context.Context, tag string, log ci.Changelog) error {
	if err := s.internPayload(ctx, tag); err != nil {
		return err
	}
	state, pulls := "none", (*int)(nil)
	if log.From != "" {
		state, pulls = "stored", new(int)
		for _, c := range log.Changes {
			if c.Kind == ci.PullRequest {
				*pulls++
			}
		}
	}
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		updated, err := tx.Exec(ctx, `
			UPDATE payloads SET (changelog, changelog_from, pull_count, analysed) = ($2, $3, $4, false)
			WHERE tag = $1 AND changelog = 'pending'`, tag, state, orNull(log.From), pulls)
		if err != nil || updated.RowsAffected() == 0 {
			return err
		}
		_, err = tx.CopyFrom(ctx, pgx.Identifier{"changes"},
			[]string{"payload", "position", "kind", "url", "repo", "number", "subject", "images", "bugs"},
			pgx.CopyFromSlice(len(log.Changes), func(i int) ([]any, error) {
				c := log.Changes[i]
				return []any{tag, i, c.Kind, storable(c.URL), storable(c.Repo), c.Number, storable(c.Subject),
					storableAll(c.Images), storableAll(c.Bugs)}, nil
			}))
		return err
	})
	return wrap(err, "save the changelog of %s", tag)
}

// PayloadProgress says how much of a payload is stored.
type PayloadProgress struct {
	Tag            string
	Phase          ci.PayloadPhase // ci.UnknownPhase while only runs name it
	ResultsPending bool
	NeedsChangelog bool
	ChangelogDue   bool // it is needed, and not in the pause after a failure
}

// PayloadProgress returns, by tag, the progress of those of the tags that are stored.
func (s *Store) PayloadProgress(ctx context.Context, tags []string) (map[string]PayloadProgress, error) {
	found, err := queryStructs[PayloadProgress](ctx, s.pool, `
		SELECT tag, phase, results @> '[{"state": "Pending"}]', changelog = 'pending',
			changelog = 'pending' AND coalesce(changelog_retry_at <= now(), true)
		FROM payloads WHERE tag = ANY($1)`, storableAll(tags))
	if err != nil {
		return nil, fmt.Errorf("read the progress of payloads: %w", err)
	}
	progress := make(map[string]PayloadProgress, len(found))
	for _, p := range found {
		progress[p.Tag] = p
	}
	return progress, nil
}
