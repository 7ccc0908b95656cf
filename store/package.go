package store

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// LackingPackages returns those of the payloads whose OS image changed in packages that
// are not stored yet, each with the payload at which its changelog starts.
func (s *Store) LackingPackages(ctx context.Context, tags []string) (map[string]string, error) {
	from, err := queryMap[string, string](ctx, s.pool, `
		SELECT tag, changelog_from FROM payloads JOIN changes ON payload = tag
		WHERE tag = ANY ($1) AND kind = $2 AND packages IS NULL`, storableAll(tags), ci.OSImage)
	return from, wrap(err, "list the payloads that lack their OS packages")
}

// SavePackages stores the packages that changed in a payload's OS image. They are clues, so the payload is analysed again.
func (s *Store) SavePackages(ctx context.Context, tag string, packages []ci.Package) error {
	_, err := s.pool.Exec(ctx, `
		WITH saved AS (UPDATE changes SET packages = $3 WHERE payload = $1 AND kind = $2)
		UPDATE payloads SET analysed = false WHERE tag = $1 AND $3::jsonb <> '[]'`, tag, ci.OSImage, jsonList(packages))
	return wrap(err, "save the OS packages of %s", tag)
}
