package storetest_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/store/storetest"
)

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

func hasTable(t *testing.T, conn *pgx.Conn, name string) bool {
	t.Helper()
	var found bool
	if err := conn.QueryRow(t.Context(), `SELECT to_regclass($1) IS NOT NULL`, name).Scan(&found); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestDatabasesAreMigratedAndSeparate(t *testing.T) {
	t.Parallel()
	first := connect(t, storetest.URL(t))
	if _, err := first.Exec(t.Context(), `CREATE TABLE mine ()`); err != nil {
		t.Fatal(err)
	}
	second := connect(t, storetest.URL(t))
	if !hasTable(t, second, "runs") {
		t.Error("the database is not migrated")
	}
	if hasTable(t, second, "mine") {
		t.Error("one database sees another's table")
	}
}

func TestEmptyDatabaseHasNoSchemaAndEndsWithItsTest(t *testing.T) {
	t.Parallel()
	storetest.New(t) // keeps a private server up
	var url string
	t.Run("user", func(t *testing.T) {
		url = storetest.EmptyURL(t)
		if hasTable(t, connect(t, url), "runs") {
			t.Error("the empty database has a schema")
		}
	})
	if conn, err := pgx.Connect(t.Context(), url); err == nil {
		conn.Close(t.Context())
		t.Error("the database outlived its test")
	}
}
