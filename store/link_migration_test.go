package store_test

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/migrations"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// releasedLinks is what 6063ce2 stores after a merge, a split and a deleted rule on logs. were linked
// before the merge and A-3 after it. were linked before the split; then A-5 was unlinked from the
// rule's half and A-6 from the other. A-7 was linked to the rule on logs.
const releasedLinks = `
	INSERT INTO jobs VALUES (DEFAULT, 'aws', '', '', '', '', '', '', '', '', ''), (DEFAULT, 'azure', '', '', '', '', '', '', '', '', '');
	INSERT INTO signatures (id, title, component, successor) VALUES ('MERGED', 'quota', 'installer', NULL), ('PART', 'azure timeout', '', NULL),
		('OOPS', 'oops', '', NULL), ('vcpu', 'vcpu', '', 'MERGED'), ('disks', 'disks', '', 'MERGED'), ('timeout', 'timeout', '', NULL);
	INSERT INTO excerpts (hash, body) VALUES ('1', 'vCPU quota exceeded'), ('2', 'Quota reached for disks'), ('3', 'timed out');
	CREATE TEMPORARY TABLE f (run, job, excerpt, computed, signature) AS
	VALUES (1, 1, 1, 'vcpu', 'MERGED'), (2, 1, 2, 'disks', 'MERGED'), (3, 1, 3, 'timeout', 'timeout'), (4, 2, 3, 'timeout', 'PART');
	INSERT INTO runs (job_id, build_id, bucket, path, kind, outcome, aggregator, started_at, counts, cause_id, tests_passed,
		failed_tests, flaked_tests, sample, settled, classifier)
	SELECT job, run, '', '', 'periodic', 'failure', false, now(), false, signature, 0, '{}', '{}', false, true, 1 FROM f ORDER BY run;
	INSERT INTO failures (run_id, excerpt_id, started_at, job_id, position, counts, signature_id, computed_id, role, phase, artifact)
	SELECT run, excerpt, now(), job, 0, false, signature, computed, 'cause', 'test', '' FROM f;
	INSERT INTO rules (signature_id, title, component, text_pattern, test_pattern, job_pattern, logs, leads, note, changed_by) VALUES
		('MERGED', 'quota', 'installer', '(?i)quota (exceeded|reached)', '', '', false, false, '', 'ada'),
		('PART', 'azure timeout', '', 'timed out', '', 'azure', false, false, '', 'ada');
	INSERT INTO audit (actor, action, signature_id, subject, detail) SELECT 'ada', 'rule-created', unnest('{MERGED,PART,OOPS}'::text[]), '', '';
	INSERT INTO signature_moves (from_id, to_id) VALUES ('vcpu', 'MERGED'), ('disks', 'MERGED'), ('timeout', 'PART');
	INSERT INTO links (signature_id, target, carried_from, kind, actor) SELECT s, t, c::text[], 'bug', 'ada' FROM (VALUES
		('vcpu', 'A-1', '{}'), ('MERGED', 'A-1', '{vcpu}'), ('disks', 'A-2', '{}'), ('MERGED', 'A-2', '{disks}'), ('MERGED', 'A-3', '{}'),
		('timeout', 'A-4', '{}'), ('PART', 'A-4', '{timeout}'), ('timeout', 'A-5', '{}'), ('PART', 'A-6', '{timeout}'), ('OOPS', 'A-7', '{}')) l (s, t, c);
	INSERT INTO bugs (key, tracker) SELECT DISTINCT target, 'jira' FROM links`

func TestReleasedLinksMigrateInPlace(t *testing.T) {
	t.Parallel()
	url, l := storetest.EmptyURL(t), linker{t: t}
	merged, part, oops := mergeQuota.Signature().ID, splitAzure.Signature().ID, findOops.Signature().ID
	db, err := sql.Open("pgx", url)
	l.check(err)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.FS)
	l.check(err)
	_, err = provider.UpTo(t.Context(), 5)
	l.check(err)
	_, err = db.ExecContext(t.Context(), strings.NewReplacer("MERGED", merged, "PART", part, "OOPS", oops).Replace(releasedLinks))
	l.check(err)

	l.Store, err = store.Open(t.Context(), store.Options{URL: url})
	l.check(err)
	defer l.Close()
	inPlace := map[string]string{merged: "A-1 A-2 A-3", "vcpu": "A-1 A-2 A-3", "timeout": "A-4 A-5", part: "A-4 A-6", oops: "A-7"}
	l.want(inPlace)

	// An edit of each rule derives all its links from the migrated statements.
	for i, r := range []rule.Rule{mergeQuota, splitAzure} {
		r.Note = "edited"
		saveRule(t, l.Store, int64(i+1), r)
	}
	l.want(inPlace)

	l.deleteRule(1)
	l.deleteRule(2)
	l.want(map[string]string{"vcpu": "A-1 A-3", "disks": "A-2 A-3", "timeout": "A-4 A-5 A-6", oops: "A-7"})
}
