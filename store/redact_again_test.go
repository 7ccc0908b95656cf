package store_test

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/search"
	"github.com/flaketrail/flaketrail/internal/search/whole"
	"github.com/flaketrail/flaketrail/migrations"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// releasedSecret adds to releasedLinks a made-up password in forms that 6063ce2 stored. The title of "leak" has it
// without its key, "retired" has no failures left, and the last excerpt belongs to no run.
const releasedSecret = `;
	INSERT INTO signatures (id, title, component) VALUES ('leak', 'refused swordfish', ''), ('retired', 'ADMIN_PASS=swordfish', '');
	INSERT INTO excerpts (hash, body) VALUES
		('4', 'error: login refused for ADMIN_PASS=swordfish'), ('5', '+ copy --dest-creds me:swordfish a b'), ('6', 'DB_PASS=swordfish');
	INSERT INTO tests (hash, suite, name) VALUES ('1', '', 'logs in with --creds me:swordfish');
	INSERT INTO failures (run_id, excerpt_id, test_id, started_at, job_id, position, counts, signature_id, computed_id, role, phase, artifact)
	SELECT run, 4, 1, now(), 1, 1, false, 'leak', 'leak', 'effect', 'test', '' FROM f WHERE run <= 2;
	INSERT INTO run_logs VALUES (1, 0, 'build-log', 'build-log.txt', 5);
	INSERT INTO run_details VALUES (1, '', 'DB_PASS=swordfish', '', '[]', '[{"Detail": "DB_PASS=swordfish"}]', '[]');
	INSERT INTO events (kind, signature_id, key, span, title, body, path, silent)
	VALUES ('regression', 'leak', '', 'empty', 'New: refused swordfish', 'See refused swordfish', '', false);
	INSERT INTO bugs (key, tracker) VALUES ('A-8', 'jira'), ('A-9', 'jira');
	INSERT INTO links (signature_id, target, kind, actor) VALUES ('leak', 'A-8', 'bug', 'ada'), ('retired', 'A-9', 'bug', 'ada')`

const tablesWithSecret = `
	SELECT tablename::text FROM pg_tables
	WHERE schemaname = current_schema() AND query_to_xml('TABLE ' || tablename, false, false, '')::text LIKE '%swordfish%' ORDER BY 1`

func (l linker) reclassifyAll() {
	l.t.Helper()
	for n := 1; n > 0; {
		var err error
		n, err = l.Reclassify(l.t.Context(), store.Classifier{Version: signature.Version, Of: signature.Of})
		l.check(err)
	}
}

func (l linker) wantFound(pattern string, runs int) {
	l.t.Helper()
	result, err := l.Search(l.t.Context(), store.Scope{}, compileSearch(l.t, search.Terms{Patterns: []string{pattern}, Type: "all"}))
	if err != nil || len(result.Runs) != runs {
		l.t.Errorf("%q is found in %d runs, want %d; %v", pattern, len(result.Runs), runs, err)
	}
}

func TestAReleasedDatabaseLosesItsSecretAndKeepsItsLinks(t *testing.T) {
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
	_, err = db.ExecContext(t.Context(), strings.NewReplacer("MERGED", merged, "PART", part, "OOPS", oops).Replace(releasedLinks+releasedSecret))
	l.check(err)

	l.Store, err = store.Open(t.Context(), store.Options{URL: url})
	l.check(err)
	defer l.Close()
	wantColumn(t, l.Store, tablesWithSecret, "events", "excerpts", "run_details", "signatures", "tests")
	l.reclassifyAll()

	wantColumn(t, l.Store, tablesWithSecret)
	l.wantFound("swordfish", 0)
	l.wantFound(`refused for ADMIN_PASS=\[REDACTED`, 2)
	l.wantFound(`dest-creds \[REDACTED`, 1)
	l.want(map[string]string{
		merged: "A-1 A-2 A-3", "vcpu": "A-1 A-2 A-3", "timeout": "A-4 A-5", part: "A-4 A-6", oops: "A-7", "leak": "A-8", "retired": "A-9",
	})
}

func TestTextThatIsRedactedAgainLeavesTheIndex(t *testing.T) {
	t.Parallel()
	l := linker{storetest.New(t), t}
	leaky := textRun("job", 0, "a: ADMIN_PASS=swordfish")
	leaky.Report.Whole = &ci.WholeText{Blocks: []ci.TextBlock{whole.Pack(true, []whole.Text{{Artifact: "log", Body: "DB_PASS=swordfish"}})}}
	mustSave(t, l.Store, leaky, textRun("job", 1, "a: lease lost"))
	l.check(l.SealPending(t.Context()))
	l.wantFound("swordfish", 1)
	_, err := l.Pool().Exec(t.Context(), `UPDATE runs SET redactor = 0, classifier = $1`, signature.Version)
	l.check(err)
	l.reclassifyAll()

	l.wantFound("swordfish", 0)
	l.wantFound(`DB_PASS=\[REDACTED`, 1)
	l.wantFound("lease lost", 1)
	// The only slot with any bit left is that of the other run.
	wantColumn(t, l.Store, `
		SELECT DISTINCT (EXISTS (SELECT FROM search_chunks c WHERE (c.segment, c.slot) = (s.segment, n)))::text
		FROM search_slices s, generate_series(0, 7) n WHERE get_bit(slots, n) = 1`, "true")
	wantColumn(t, l.Store, `SELECT count(*)::text FROM search_chunks`, "1")
}

func TestDiffsAndKeptAdviceAreRedactedAgain(t *testing.T) {
	t.Parallel()
	l := linker{storetest.New(t), t}
	_, err := l.Pool().Exec(t.Context(), strings.ReplaceAll(`
		INSERT INTO payloads (tag, stream, release, position) VALUES ('p', 's', 'r', 'p');
		INSERT INTO pulls (url, diff) VALUES ('u', LEAK);
		INSERT INTO step_changes VALUES ('step', 'u', now(), LEAK);
		INSERT INTO kept_advice (payload, kept_at, advice) VALUES ('p', now(), LEAK);
		INSERT INTO conclusions (payload, kind, signatures, whole, failed_at, suspect, note, actor) VALUES ('p', 'confirm', '{}', true, now(), LEAK, '', 'ada');
		UPDATE shared_redaction SET version = 0`, "LEAK", `'{"lines": ["{User:me Password:swordfish Host:db}"]}'`))
	l.check(err)
	wantColumn(t, l.Store, tablesWithSecret, "conclusions", "kept_advice", "pulls", "step_changes")
	l.reclassifyAll()

	wantColumn(t, l.Store, tablesWithSecret)
	wantColumn(t, l.Store, `SELECT diff->'lines'->>0 FROM pulls`, "{User:me Password:[REDACTED] Host:db}")
}
