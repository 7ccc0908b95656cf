package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/analysis/fix"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// fixHorizon is how far before its last failure a signature's history is read.
	fixHorizon = 180 * 24 * time.Hour
	// fixMargin is the number of payloads read before the last failure, and after it or the last fix.
	fixMargin = 200
	// struckSample is how many of its newest failures tell which streams and jobs a signature has struck.
	struckSample = 5000
	// revertedSuspects is how many of a regression's suspects count as fixed by a revert.
	revertedSuspects = 10
)

// NamedFix is a person's word that a pull request or a payload fixes a signature.
type NamedFix struct {
	SignatureID string
	Target      string // a pull request's URL or a payload's tag
	Actor       string
}

// NameFix records a fix, and reports whether it is new.
func (s *Store) NameFix(ctx context.Context, f NamedFix) (added bool, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		added, err = addLink(ctx, tx, fixLink, ci.AuditEntry{Actor: f.Actor, Action: ci.FixNamed, SignatureID: f.SignatureID, Subject: f.Target})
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
type FixReport struct {
	Named []NamedFix
	Fixes []fix.Fix
	// BySource says that the fault follows the version upgraded from, so that the runs are counted towards that.
	BySource bool
	// Streams has the streams in which the signature failed, the latest to fail first.
	Streams []fix.Judgement
}

// FixReport judges the fixes of a signature from what is stored now. Without a
// fix there is nothing to judge, and no runs are read.
func (s *Store) FixReport(ctx context.Context, signatureID string) (FixReport, error) {
	return s.fixReport(ctx, signatureID, false)
}

// FixReportWithRuns reads the runs even without a fix, so that a judgement can tell whether the signature has gone.
func (s *Store) FixReportWithRuns(ctx context.Context, signatureID string) (FixReport, error) {
	return s.fixReport(ctx, signatureID, true)
}

func (s *Store) fixReport(ctx context.Context, signatureID string, withRuns bool) (report FixReport, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("judge the fixes of signature %s: %w", signatureID, err)
		}
	}()
	rows, _ := s.pool.Query(ctx, `SELECT signature_id, target, actor FROM links WHERE signature_id = $1 AND kind = 'fix' ORDER BY linked_at`, signatureID)
	if report.Named, err = pgx.CollectRows(rows, pgx.RowToStructByPos[NamedFix]); err != nil {
		return report, err
	}
	regressions, err := s.Regressions(ctx, RegressionFilter{Signatures: []string{signatureID}, WithEffects: true})
	if err != nil {
		return report, err
	}
	report.BySource = len(regressions) > 0 && regressions[0].Verdict == ci.VerdictSourceVersion
	clues, err := s.fixClues(ctx, signatureID, report.Named, regressions)
	if err != nil {
		return report, err
	}
	if report.Fixes, err = s.findFixes(ctx, signatureID, clues); err != nil {
		return report, err
	}
	if len(report.Fixes) == 0 {
		if report.Fixes, err = s.verifiedReverts(ctx, signatureID); err != nil {
			return report, err
		}
	}
	streams, err := s.struckStreams(ctx, signatureID, report.BySource)
	if err != nil {
		return report, err
	}
	for _, stream := range streams {
		history := fix.History{Stream: stream.Name, Fixes: report.Fixes}
		// A person may name a pull request that no payload holds yet.
		for _, named := range report.Named {
			history.Fixes = append(slices.Clip(history.Fixes), fix.Fix{Landed: fix.Landed{Change: ci.Change{URL: named.Target}}})
		}
		if withRuns || len(history.Fixes) > 0 {
			if history.Payloads, err = s.fixHistory(ctx, signatureID, stream, report); err != nil {
				return report, err
			}
		}
		report.Streams = append(report.Streams, fix.Judge(history))
	}
	return report, nil
}

func (s *Store) fixClues(ctx context.Context, signatureID string, named []NamedFix, regressions []ci.Regression) (clues fix.Clues, err error) {
	for _, f := range named {
		clues.Named = append(clues.Named, f.Target)
	}
	for i, r := range regressions {
		for _, suspect := range r.Suspects[:min(len(r.Suspects), revertedSuspects)] {
			clues.Suspects = append(clues.Suspects, suspect.Change)
			if i == len(regressions)-1 { // the earliest; a failed fix may well be a suspect of a later one
				clues.Culprits = append(clues.Culprits, suspect.URL)
			}
		}
	}
	// A fix may name any duplicate of the bug, not only the ones on the way to the end of the chain.
	err = s.pool.QueryRow(ctx, `
		WITH RECURSIVE same (key) AS (
			SELECT target FROM links WHERE signature_id = $1 AND kind = 'bug'
			UNION
			SELECT other.key FROM same, LATERAL (
				SELECT unnest(backports || duplicate_of) AS key FROM bugs WHERE key = same.key
				UNION ALL SELECT key FROM bugs WHERE duplicate_of = same.key AND duplicate_of <> '' OR moved_to = same.key) other
			WHERE other.key <> ''
		) SELECT ARRAY(SELECT key FROM same)`, signatureID).Scan(&clues.Bugs)
	return clues, err
}

var keyNumber = regexp.MustCompile(`\d+$`)

// findFixes reads the changes that may be a fix or undo one, and lets package fix decide.
func (s *Store) findFixes(ctx context.Context, signatureID string, clues fix.Clues) ([]fix.Fix, error) {
	if len(clues.Bugs)+len(clues.Named)+len(clues.Suspects) == 0 {
		return nil, nil
	}
	urls := slices.Clone(clues.Named)
	var numbers, repos []string
	for _, key := range clues.Bugs {
		urls = append(urls, "https://github.com/"+strings.Replace(key, "#", "/pull/", 1))
		numbers = append(numbers, keyNumber.FindString(key))
	}
	for _, suspect := range clues.Suspects {
		repos = append(repos, suspect.Repo)
	}
	rows, _ := s.pool.Query(ctx, `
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
		orEmpty(clues.Bugs), orEmpty(urls), orEmpty(numbers), orEmpty(repos), ci.PullRequest, signatureID, fixHorizon)
	changes, err := pgx.CollectRows(rows, scanLanded)
	return fix.Find(clues, changes), err
}

func scanLanded(row pgx.CollectableRow) (c fix.Landed, err error) {
	c.Kind = ci.PullRequest
	err = row.Scan(&c.Payload, &c.URL, &c.Repo, &c.Number, &c.Subject, &c.Bugs)
	return c, err
}

// verifiedReverts keeps a revert as the fix after later runs have changed the
// verdict and with it the suspects. Otherwise a fault could come back unnoticed.
func (s *Store) verifiedReverts(ctx context.Context, signatureID string) ([]fix.Fix, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT c.payload, c.url, c.repo, c.number, c.subject, c.bugs FROM events e JOIN changes c ON c.payload = e.key
		WHERE e.signature_id = $1 AND e.kind = $2 AND c.subject ILIKE '%revert%' ORDER BY e.id, c.number`, signatureID, ci.VerifiedFix)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (fix.Fix, error) {
		landed, err := scanLanded(row)
		return fix.Fix{Landed: landed, Reason: "it is a revert in the payload that was verified as fixed"}, err
	})
}

// struckStream says where and how a signature failed in one stream.
type struckStream struct {
	Name        string
	LastPayload string // the position of the newest payload that failed
	LastFailure time.Time
	Jobs        []int32
	Phases      []ci.Phase
}

func (s *Store) struckStreams(ctx context.Context, signatureID string, bySource bool) ([]struckStream, error) {
	payload := "f.payload"
	if bySource {
		payload = "(SELECT from_payload FROM runs WHERE id = f.run_id)"
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT p.stream, max(p.position), max(f.started_at), array_agg(DISTINCT f.job_id), array_agg(DISTINCT f.phase)
		FROM (SELECT * FROM failures WHERE signature_id = $1 AND counts ORDER BY started_at DESC LIMIT $3) f
		CROSS JOIN `+payloadRow(payload)+`
		WHERE f.started_at >= (SELECT max(started_at) FROM failures WHERE signature_id = $1 AND counts) - $2::interval
		GROUP BY p.stream ORDER BY 3 DESC, 1`, signatureID, fixHorizon, struckSample)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[struckStream])
}

// fixHistory counts only the runs that could have shown the signature: those of
// jobs that it has struck, which got as far as its phase. A thousand clean runs
// on another platform verify nothing.
func (s *Store) fixHistory(ctx context.Context, signatureID string, stream struckStream, report FixReport) ([]fix.Payload, error) {
	var reached []ci.Phase
	for _, phase := range ci.Phases {
		if slices.ContainsFunc(stream.Phases, phase.Reached) {
			reached = append(reached, phase)
		}
	}
	payload, end := "r.payload", stream.LastPayload
	if report.BySource {
		payload = "r.from_payload"
	}
	for _, f := range report.Fixes {
		if tag, _ := ci.ParseTag(f.Payload); tag.Stream == stream.Name {
			end = max(end, tag.Order)
		}
	}
	// No joins: the planner may take a signature for rare, and then reads its failures again for every run.
	rows, _ := s.pool.Query(ctx, `
		WITH span AS (
			(SELECT tag, position, changelog FROM payloads WHERE stream = $2 AND position <= $3 ORDER BY position DESC LIMIT $5)
			UNION ALL SELECT tag, position, changelog FROM payloads WHERE stream = $2 AND position > $3 AND position <= $4
			UNION ALL (SELECT tag, position, changelog FROM payloads WHERE stream = $2 AND position > $4 ORDER BY position LIMIT $5)
		), tallies AS MATERIALIZED (
			SELECT tag, count(*) AS runs, count(*) FILTER (WHERE struck) AS failures, max(started_at) AS last_run
			FROM (
				SELECT span.tag, r.*, r.id IN (SELECT run_id FROM failures WHERE signature_id = $1 AND started_at >= $6) AS struck
				FROM span, LATERAL (SELECT id, job_id, phase, counts, started_at FROM runs r WHERE `+payload+` = span.tag OFFSET 0) r
				WHERE r.counts AND r.started_at >= $6
					AND r.job_id = ANY(ARRAY(SELECT id FROM jobs WHERE family IN (SELECT family FROM jobs WHERE id = ANY($8))))
				OFFSET 0
			) exposed WHERE phase = ANY($7) OR struck
			GROUP BY tag
		)
		SELECT tag, coalesce(runs, 0), coalesce(failures, 0), changelog <> 'stored', coalesce(last_run, 'epoch')
		FROM span LEFT JOIN tallies USING (tag) ORDER BY position`,
		signatureID, stream.Name, stream.LastPayload, end, fixMargin, stream.LastFailure.Add(-fixHorizon), orEmpty(reached), stream.Jobs)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (p fix.Payload, err error) {
		err = row.Scan(&p.Tag, &p.Runs, &p.Failures, &p.ChangesUnknown, &p.LastRun)
		return p, err
	})
}

// WatchedSignatures returns the signatures whose fix may bring news: those with
// a link, a regression or a verified fix that have failed since the given time.
func (s *Store) WatchedSignatures(ctx context.Context, since time.Time) ([]ci.Signature, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, title, component FROM signatures s
		WHERE id IN (SELECT signature_id FROM links UNION SELECT signature_id FROM regressions WHERE verdict <> 'outage'
				UNION SELECT signature_id FROM events WHERE kind = $2)
			AND EXISTS (SELECT FROM failures WHERE signature_id = s.id AND started_at >= $1) ORDER BY id`, since, ci.VerifiedFix)
	signatures, err := pgx.CollectRows(rows, pgx.RowToStructByPos[ci.Signature])
	if err != nil {
		return nil, fmt.Errorf("list the watched signatures: %w", err)
	}
	return signatures, nil
}
