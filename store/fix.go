package store

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// sampledFailures is how many of its newest failures tell in which streams and jobs a signature shows.
const sampledFailures = 5000

// NamedFix is a person's word that a pull request or a payload fixes a signature.
type NamedFix = analysis.NamedFix

// NameFix records a fix, and reports whether it is new.
func (s *Store) NameFix(ctx context.Context, f NamedFix) (added bool, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		added, err = addLink(ctx, tx, fixLink, ci.AuditEntry{Actor: f.Actor, Action: ci.FixNamed, SignatureID: f.SignatureID, Subject: f.Target})
		if err == nil {
			_, err = tx.Exec(ctx, `INSERT INTO bugs (key, tracker) SELECT pull_key($1), $2 WHERE pull_key($1) IS NOT NULL ON CONFLICT DO NOTHING`, f.Target, ci.GitHub)
		}
		return err
	})
	return added, err
}

// UnnameFix withdraws a named fix. The error is ci.ErrNotFound if it was not named.
func (s *Store) UnnameFix(ctx context.Context, f NamedFix) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		return removeLink(ctx, tx, fixLink, ci.AuditEntry{Actor: f.Actor, Action: ci.FixUnnamed, SignatureID: f.SignatureID, Subject: f.Target})
	})
}

// FixReport is how the fixes of one signature stand.
type FixReport = analysis.FixReport

// FixReport judges the fixes of a signature, and reads no runs if it has none.
//
// Deprecated: Use the method of [Store.Analyst].
func (s *Store) FixReport(ctx context.Context, signatureID string) (FixReport, error) {
	return s.Analyst().FixReport(ctx, signatureID, false)
}

// FixReportWithRuns reads the runs even without a fix, so that a judgement can tell whether the signature has gone.
//
// Deprecated: Use the FixReport method of [Store.Analyst].
func (s *Store) FixReportWithRuns(ctx context.Context, signatureID string) (FixReport, error) {
	return s.Analyst().FixReport(ctx, signatureID, true)
}

func (s reads) NamedFixes(ctx context.Context, signatureID string) ([]NamedFix, error) {
	return queryStructs[NamedFix](ctx, s.pool, `SELECT signature_id, target, actor FROM links WHERE signature_id = $1 AND kind = 'fix' ORDER BY linked_at`, signatureID)
}

func (s reads) RelatedBugs(ctx context.Context, signatureID string) (keys []string, err error) {
	// A fix may name any duplicate of the bug, not only the ones on the way to the end of the chain.
	err = s.pool.QueryRow(ctx, `
		WITH RECURSIVE same (key) AS (
			SELECT target FROM links WHERE signature_id = $1 AND kind = 'bug'
			UNION
			SELECT other.key FROM same, LATERAL (
				SELECT unnest(backports || duplicate_of) AS key FROM bugs WHERE key = same.key
				UNION ALL SELECT key FROM bugs WHERE duplicate_of = same.key AND duplicate_of <> '' OR moved_to = same.key) other
			WHERE other.key <> ''
		) SELECT ARRAY(SELECT key FROM same)`, signatureID).Scan(&keys)
	return keys, err
}

var keyNumber = regexp.MustCompile(`\d+$`)

func (s reads) PossibleFixes(ctx context.Context, signatureID string, clues fix.Clues, horizon time.Duration) ([]fix.Landed, error) {
	urls := slices.Clone(clues.Named)
	var numbers, repos []string
	for _, key := range clues.Bugs {
		urls = append(urls, "https://github.com/"+strings.Replace(key, "#", "/pull/", 1))
		numbers = append(numbers, keyNumber.FindString(key))
	}
	for _, suspect := range clues.Suspects {
		repos = append(repos, suspect.Repo)
	}
	return queryWith(ctx, s.pool, scanLanded, `
		WITH direct AS (
			SELECT * FROM changes WHERE bugs && $1 OR lower(url) = ANY($2)
		), titled AS (
			SELECT * FROM changes WHERE numbers_in(subject) && $3
			UNION ALL
			SELECT * FROM changes WHERE subject ILIKE '%revert%' AND repo = ANY($4::text[] || ARRAY(SELECT repo FROM direct))
		)
		SELECT c.payload, c.url, c.repo, c.number, c.subject, c.bugs
		FROM (SELECT * FROM direct UNION SELECT titled.* FROM titled JOIN payloads ON tag = payload
			WHERE built_at IS NULL OR built_at >= (SELECT max(started_at) FROM failures WHERE signature_id = $6) - $7::interval
		) c JOIN payloads p ON p.tag = c.payload
		WHERE c.kind = $5 ORDER BY p.stream, p.position, c.number`,
		orEmpty(clues.Bugs), orEmpty(urls), orEmpty(numbers), orEmpty(repos), ci.PullRequest, signatureID, horizon)
}

func scanLanded(row pgx.CollectableRow) (c fix.Landed, err error) {
	c.Kind = ci.PullRequest
	err = row.Scan(&c.Payload, &c.URL, &c.Repo, &c.Number, &c.Subject, &c.Bugs)
	return c, err
}

func (s reads) PossibleRevertsVerified(ctx context.Context, signatureID string) ([]fix.Landed, error) {
	return queryWith(ctx, s.pool, scanLanded, `
		SELECT c.payload, c.url, c.repo, c.number, c.subject, c.bugs FROM events e JOIN changes c ON c.payload = e.key
		WHERE e.signature_id = $1 AND e.kind = $2 AND c.subject ILIKE '%revert%'
			AND NOT EXISTS (SELECT FROM link_statements WHERE signature_id = $1 AND NOT linked AND said_at > e.at) -- it may rest on what was withdrawn
		ORDER BY e.id, c.number`, signatureID, ci.VerifiedFix)
}

func (s reads) ChangelogStarts(ctx context.Context, payloads []string) (map[string]string, error) {
	return queryMap[string, string](ctx, s.pool, `SELECT tag, changelog_from FROM payloads WHERE tag = ANY($1) AND changelog_from IS NOT NULL`, payloads)
}

func (s reads) UnmergedUntil(ctx context.Context, urls []string) (map[string]time.Time, error) {
	return queryMap[string, time.Time](ctx, s.pool, `
		SELECT asked, coalesce(merged_at, read_at) FROM unnest($1::text[]) asked JOIN bugs ON key = pull_key(lower(asked))
		WHERE pull AND read_at IS NOT NULL`, urls)
}

func (s reads) SameChanges(ctx context.Context, payload string) ([]fix.Fix, error) {
	return queryWith(ctx, s.pool, func(row pgx.CollectableRow) (f fix.Fix, err error) {
		err = row.Scan(&f.PartlyIn, &f.Payload)
		return f, err
	}, `
		WITH wanted AS (SELECT DISTINCT kind, url, subject FROM changes WHERE payload = $1), arrivals AS (
			SELECT DISTINCT ON (p.stream, kind, url, subject) p.stream, p.position, p.tag
			FROM wanted JOIN changes c USING (kind, url, subject) JOIN payloads p ON p.tag = c.payload
			WHERE p.release = (SELECT release FROM payloads WHERE tag = $1) ORDER BY p.stream, kind, url, subject, p.position)
		SELECT (array_agg(tag ORDER BY position))[1], (array_agg(tag ORDER BY position DESC))[1]
		FROM arrivals GROUP BY stream HAVING count(*) = (SELECT count(*) FROM wanted) ORDER BY stream`, payload)
}

func (s reads) FailingStreams(ctx context.Context, signatureID string, bySource bool, horizon time.Duration) ([]analysis.FailingStream, error) {
	payload := "f.payload"
	if bySource {
		payload = "(SELECT from_payload FROM runs WHERE id = f.run_id)"
	}
	return queryStructs[analysis.FailingStream](ctx, s.pool, `
		SELECT p.stream, max(p.position), max(f.started_at),
			ARRAY(SELECT DISTINCT family FROM unnest(array_agg(DISTINCT f.job_id)) failing (id) JOIN jobs USING (id))
		FROM (SELECT * FROM failures WHERE signature_id = $1 AND counts ORDER BY started_at DESC LIMIT $3) f
		CROSS JOIN `+payloadRow(payload)+`
		WHERE f.started_at >= (SELECT max(started_at) FROM failures WHERE signature_id = $1 AND counts) - $2::interval
		GROUP BY p.stream ORDER BY 3 DESC, 1`, signatureID, horizon, sampledFailures)
}

func (s reads) PayloadsAround(ctx context.Context, stream, first, last string, margin int) ([]fix.Payload, error) {
	return queryWith(ctx, s.pool, pgx.RowToStructByNameLax[fix.Payload], `
		SELECT tag, changelog <> 'stored' AS changes_unknown, coalesce(changelog_from, '') AS changes_from FROM (
			(SELECT tag, position, changelog, changelog_from FROM payloads WHERE stream = $1 AND position <= $2 ORDER BY position DESC LIMIT $4)
			UNION ALL SELECT tag, position, changelog, changelog_from FROM payloads WHERE stream = $1 AND position > $2 AND position <= $3
			UNION ALL (SELECT tag, position, changelog, changelog_from FROM payloads WHERE stream = $1 AND position > $3 ORDER BY position LIMIT $4)
		) span ORDER BY position`, stream, first, last, margin)
}

// WatchedSignatures returns the signatures whose fix may bring news: those with
// a link, a regression or a verified fix that have failed since the given time.
func (s *Store) WatchedSignatures(ctx context.Context, since time.Time) ([]ci.Signature, error) {
	signatures, err := queryStructs[ci.Signature](ctx, s.pool, `
		SELECT id, title, component FROM signatures s
		WHERE id IN (SELECT signature_id FROM links UNION SELECT signature_id FROM regressions WHERE verdict <> 'outage' AND minor = ''
				UNION SELECT signature_id FROM events WHERE kind = $2)
			AND EXISTS (SELECT FROM failures WHERE signature_id = s.id AND started_at >= $1) ORDER BY id`, since, ci.VerifiedFix)
	return signatures, wrap(err, "list the watched signatures")
}
