package backup

import "testing"

func TestAProgramsArgumentsHoldNoPassword(t *testing.T) {
	t.Parallel()
	for connection, want := range map[string]string{
		"postgres://me:secret@db/ci?pool_max_conns=4&sslmode=require": "postgres://me@db/ci?sslmode=require",
		"postgres://me@/ci?host=%2Frun%2Fa%20b&password=secret":       "postgres://me@/ci?host=%2Frun%2Fa%20b",
		`host=db user=me password = 'se\'c ret' pool_max_conns=4`:     "host=db user=me",
	} {
		if got := forProgram(connection); got != want {
			t.Errorf("forProgram(%q) = %q, want %q", connection, got, want)
		}
	}
}
