package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// liveBugLinks are the links of signatures that have not been merged away.
const liveBugLinks = `(SELECT signature_id, target FROM links JOIN signatures ON id = signature_id WHERE kind = 'bug' AND successor IS NULL)`

// followedBugs is a WITH clause whose table chain holds the keys of the linked bugs, of the pull
// requests that are named as fixes, and of all that they duplicate.
const followedBugs = `WITH RECURSIVE chain (key) AS (
	SELECT target FROM ` + liveBugLinks + ` l UNION SELECT pull_key(target) FROM links WHERE kind = 'fix' AND pull_key(target) IS NOT NULL
	UNION SELECT duplicate_of FROM bugs JOIN chain USING (key))`

// hasKnownBug is a condition on signatures s. A bug does not count if its tracker's last answer was that
// it knows none such: the key may be mistyped. While the tracker is away, that shows in the lack of a status.
const hasKnownBug = `EXISTS (
	SELECT FROM links JOIN bugs ON key = target WHERE signature_id = s.id AND kind = 'bug'
		AND (read_at IS NULL OR status <> '' OR lookup IN ('found', 'restricted', 'private')))`

const bugColumns = `key, tracker, url, lookup, problem, title, status, resolution, component, closed, duplicate_of, backports, pull, merged_at, read_at, retry_at`

func scanBug(row pgx.CollectableRow) (b ci.Bug, err error) {
	err = row.Scan(&b.Key, &b.Tracker, &b.URL, &b.Lookup, &b.Problem, &b.Title, &b.Status, &b.Resolution, &b.Component,
		&b.Closed, &b.DuplicateOf, &b.Backports, &b.IsPull, (*zeronull.Timestamptz)(&b.MergedAt), (*zeronull.Timestamptz)(&b.ReadAt), (*zeronull.Timestamptz)(&b.RetryAt))
	return b, err
}

// bugsAndChains returns, by key, the bugs and all that they duplicate.
func (s *Store) bugsAndChains(ctx context.Context, keys []string) (map[string]ci.Bug, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	bugs, err := queryWith(ctx, s.pool, scanBug, `
		WITH RECURSIVE chain (key) AS (SELECT unnest($1::text[]) UNION SELECT duplicate_of FROM bugs JOIN chain USING (key))
		SELECT `+bugColumns+` FROM bugs JOIN chain USING (key)`, storableAll(keys))
	if err != nil {
		return nil, fmt.Errorf("read bugs: %w", err)
	}
	known := make(map[string]ci.Bug, len(bugs))
	for _, b := range bugs {
		known[b.Key] = b
	}
	return known, nil
}

// Bug returns a stored bug with its chain of duplicates. A bug that moved is also found under its old key.
func (s *Store) Bug(ctx context.Context, key string) (ci.LinkedBug, error) {
	if err := s.pool.QueryRow(ctx, `SELECT coalesce((SELECT moved_to FROM bugs WHERE key = $1), $1)`, storable(key)).Scan(&key); err != nil {
		return ci.LinkedBug{}, fmt.Errorf("read bug %s: %w", key, err)
	}
	known, err := s.bugsAndChains(ctx, []string{key})
	if err != nil {
		return ci.LinkedBug{}, err
	}
	bug, ok := known[key]
	if !ok {
		return ci.LinkedBug{}, ci.Errorf(ci.ErrNotFound, "%s is not linked to any signature", key)
	}
	return ci.FollowDuplicates(bug, known), nil
}

// Bugs returns, by key, those of the bugs that a signature is linked to, with their chains of duplicates.
func (s *Store) Bugs(ctx context.Context, keys []string) (map[string]ci.LinkedBug, error) {
	linked, err := queryColumn[string](ctx, s.pool, `SELECT DISTINCT target FROM `+liveBugLinks+` l WHERE target = ANY($1)`, storableAll(keys))
	if err != nil {
		return nil, fmt.Errorf("read the links of bugs: %w", err)
	}
	known, err := s.bugsAndChains(ctx, linked)
	bugs := make(map[string]ci.LinkedBug, len(linked))
	for _, key := range linked {
		bugs[key] = ci.FollowDuplicates(known[key], known)
	}
	return bugs, err
}

// TrackerHold is a rate limit that has not ended.
type TrackerHold struct {
	Tracker ci.Tracker
	Until   time.Time
}

// TrackerHolds returns the rate limits that any process has met.
func (s *Store) TrackerHolds(ctx context.Context) ([]TrackerHold, error) {
	holds, err := queryStructs[TrackerHold](ctx, s.pool, `SELECT tracker, max(retry_at) FROM bugs WHERE retry_at > now() GROUP BY tracker`)
	return holds, wrap(err, "read the trackers' rate limits")
}

// BugsToRefresh returns the linked bugs and those that they duplicate, the least recently read first.
// It leaves out the pull requests that are only named as fixes and have merged: their time is all that is used.
func (s *Store) BugsToRefresh(ctx context.Context) ([]ci.Bug, error) {
	bugs, err := queryWith(ctx, s.pool, scanBug, followedBugs+` SELECT `+bugColumns+` FROM bugs JOIN chain USING (key) 
		WHERE merged_at IS NULL OR key IN (SELECT target FROM links) ORDER BY read_at NULLS FIRST, key`)
	return bugs, wrap(err, "list the bugs to refresh")
}

// ForgetUnlinkedBugs wipes the details of bugs that are no longer refreshed, since they
// may become private unseen. It spares one that was just looked up in order to be linked.
func (s *Store) ForgetUnlinkedBugs(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, followedBugs+`
		UPDATE bugs SET (lookup, problem, title, status, resolution, component, closed, duplicate_of, backports, merged_at, read_at)
			= (DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, NULL, NULL)
		WHERE read_at < now() - interval '1 minute' AND key NOT IN (SELECT key FROM chain)`)
	return wrap(err, "forget unlinked bugs")
}

// SaveBugs stores the results of lookups. Where the tracker did not answer, the
// old details stay; where it says that a bug is not public, they are wiped.
func (s *Store) SaveBugs(ctx context.Context, bugs []ci.Bug) error {
	bugs = slices.Clone(bugs)
	slices.SortFunc(bugs, func(a, b ci.Bug) int { return strings.Compare(a.Key, b.Key) }) // so that concurrent saves lock rows in one order
	var batch pgx.Batch
	if slices.ContainsFunc(bugs, hasMoved) {
		batch.Queue(lockLinks)
	}
	for _, b := range bugs {
		batch.Queue(`
			INSERT INTO bugs (key, tracker, url, lookup, problem, retry_at) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (key) DO UPDATE SET (url, lookup, problem, retry_at) = ($3, $4, $5, $6) WHERE $4 <> 'pending' OR bugs.lookup = 'pending'`,
			b.Key, b.Tracker, b.URL, b.Lookup, storable(b.Problem), orNull(b.RetryAt))
		if !b.Lookup.Answered() {
			continue
		}
		batch.Queue(`
			UPDATE bugs SET (title, status, resolution, component, closed, backports, merged_at, pull, read_at, moved_to) = ($2, $3, $4, $5, $6, $7, $9, $10, now(), NULL),
				duplicate_of = coalesce((SELECT moved_to FROM bugs WHERE key = $8), $8)
			WHERE key = $1`,
			b.Key, storable(b.Title), storable(b.Status), storable(b.Resolution), storable(b.Component), b.Closed, orEmpty(b.Backports), b.DuplicateOf, orNull(b.MergedAt), b.IsPull)
	}
	for _, b := range bugs {
		if hasMoved(b) {
			queueNewKey(&batch, b)
		}
	}
	return wrap(s.pool.SendBatch(ctx, &batch).Close(), "save bugs")
}

// queueNewKey replaces a moved bug's former key with its new one, wherever it is stored.
func queueNewKey(batch *pgx.Batch, b ci.Bug) {
	batch.Queue(`DELETE FROM bugs WHERE key = $1`, b.FormerKey)
	batch.Queue(`INSERT INTO bugs (key, tracker, moved_to) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, b.FormerKey, b.Tracker, b.Key)
	batch.Queue(`UPDATE bugs SET moved_to = $2 WHERE moved_to = $1`, b.FormerKey, b.Key)
	batch.Queue(`UPDATE bugs SET duplicate_of = $2 WHERE duplicate_of = $1`, b.FormerKey, b.Key)
	batch.Queue(`UPDATE link_statements SET target = $2 WHERE kind = 'bug' AND target = $1`, b.FormerKey, b.Key)
	batch.Queue(`
		WITH old AS (DELETE FROM links WHERE kind = 'bug' AND target = $1 RETURNING *)
		INSERT INTO links (signature_id, kind, target, actor, linked_at)
		SELECT signature_id, kind, $2, actor, linked_at FROM old ON CONFLICT DO NOTHING`, b.FormerKey, b.Key)
}

func hasMoved(b ci.Bug) bool { return b.FormerKey != "" && b.FormerKey != b.Key }
