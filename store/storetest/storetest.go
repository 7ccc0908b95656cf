// Package storetest gives each test a real Postgres database of its own.
//
// The databases are made on the server at $FLAKETRAIL_TEST_DATABASE_URL, whose
// user must be allowed to create them. Without that variable a private server
// runs while tests need it. With no Postgres at all a test fails; it never skips.
package storetest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/migrations"
	"github.com/flaketrail/flaketrail/store"
)

const (
	databasePrefix = "flaketrail_test_"
	templatePrefix = "flaketrail_template_"
	timeout        = 3 * time.Minute
)

// New returns a store on a new, migrated database. Both end with the test.
func New(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), store.Options{URL: URL(t)})
	if err != nil {
		t.Fatalf("storetest: %v", err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// URL returns the URL of a new, migrated database, which is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	return newDatabase(t, migratedTemplate)
}

// EmptyURL is URL for a database without a schema, for tests of migrations and restores.
func EmptyURL(t testing.TB) string {
	t.Helper()
	return newDatabase(t, func(context.Context, *url.URL) (string, error) { return "template0", nil })
}

func newDatabase(t testing.TB, template func(context.Context, *url.URL) (string, error)) string {
	t.Helper()
	server := serverURL(t)
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	name := databasePrefix + strings.ToLower(rand.Text())
	source, err := template(ctx, server)
	if err == nil {
		err = execute(ctx, server, "CREATE DATABASE "+name+" TEMPLATE "+source)
	}
	if err != nil {
		t.Fatalf("storetest: create a database: %v", err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		if err := execute(ctx, server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("storetest: drop the database: %v", err)
		}
	})
	return databaseURL(server, name)
}

// migratedTemplate returns the name of a database with today's schema, making
// it if no test of any process has yet. Copying it is far quicker than migrating.
func migratedTemplate(ctx context.Context, server *url.URL) (string, error) {
	name, err := templateName()
	if err != nil {
		return "", err
	}
	conn, err := pgx.Connect(ctx, server.String())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx) // releases the lock
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtext($1))`, name); err != nil {
		return "", err
	}
	var found bool
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, name).Scan(&found)
	if err != nil || found {
		return name, err
	}

	// It gets its name last, so that a killed test leaves no half-made template.
	draft := name + "_draft"
	if err := execute(ctx, server, "DROP DATABASE IF EXISTS "+draft+" WITH (FORCE)", "CREATE DATABASE "+draft+" TEMPLATE template0"); err != nil {
		return "", err
	}
	s, err := store.Open(ctx, store.Options{URL: databaseURL(server, draft)})
	if err != nil {
		return "", fmt.Errorf("migrate the template: %w", err)
	}
	s.Close()
	return name, execute(ctx, server, "ALTER DATABASE "+draft+" RENAME TO "+name)
}

// templateName changes whenever a migration does.
func templateName() (string, error) {
	files, err := fs.Glob(migrations.FS, "*.sql")
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, file := range files {
		text, err := migrations.FS.ReadFile(file)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%s\x00%s\x00", file, text)
	}
	return fmt.Sprintf("%s%x", templatePrefix, hash.Sum(nil)[:8]), nil
}

func execute(ctx context.Context, server *url.URL, statements ...string) error {
	conn, err := pgx.Connect(ctx, server.String())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func databaseURL(server *url.URL, name string) string {
	u := *server
	u.Path = "/" + name
	return u.String()
}
