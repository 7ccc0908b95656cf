package localpg

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func options(dir string) Options {
	return Options{Dir: dir, Disposable: true, Logger: slog.New(slog.DiscardHandler)}
}

func start(t *testing.T, dir string) *Server {
	t.Helper()
	s, err := Start(t.Context(), options(dir))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeServer(t, s) })
	return s
}

func closeServer(t *testing.T, s *Server) {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}

// openDir returns a short folder that every user can enter, which t.TempDir is not.
func openDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "localpg-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// query returns the last statement's first value, if any.
func query(ctx context.Context, url, sql string) (string, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func wantValue(t *testing.T, s *Server, sql, want string) {
	t.Helper()
	if got, err := query(t.Context(), s.URL(), sql); err != nil || got != want {
		t.Fatalf("%s = %q, %v; want %q", sql, got, err, want)
	}
}

const (
	writeNote = `CREATE TABLE notes AS SELECT 'kept' AS note`
	readNote  = `SELECT note FROM notes`
)

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func TestDataSurvivesARestartInAnyFolder(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]func(*testing.T) string{
		"with a space": func(t *testing.T) string { return filepath.Join(openDir(t), "my data+é") },
		"long and under a private parent": func(t *testing.T) string {
			parent := openDir(t)
			must(t, os.Chmod(parent, 0o700))
			return filepath.Join(parent, strings.Repeat("long", 40), `a, "b"`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := folder(t)
			first := start(t, dir)
			wantValue(t, first, writeNote, "")
			wantValue(t, first, `SHOW listen_addresses`, "")
			wantValue(t, first, `SHOW server_encoding`, "UTF8")
			closeServer(t, first)
			if exists(filepath.Join(first.claim.socketDir, socketName)) {
				t.Error("the socket is left behind")
			}

			second := start(t, dir)
			wantValue(t, second, readNote, "kept")
			if info, err := os.Stat(second.claim.socketDir); err != nil || info.Mode().Perm() != 0o700 {
				t.Errorf("the socket's folder is not private: %v, %v", info, err)
			}
			dump, err := second.Program("pg_dump")
			must(t, err)
			if out, err := exec.Command(dump, "--dbname", second.URL()).CombinedOutput(); !strings.Contains(string(out), "kept") {
				t.Errorf("pg_dump: %v\n%s", err, out)
			}
		})
	}
}

func TestOneCommandOwnsAndTheOthersAreGuests(t *testing.T) {
	t.Parallel()
	dir := openDir(t)
	servers := make([]*Server, 4)
	errs := make([]error, len(servers))
	var starts sync.WaitGroup
	for i := range servers {
		starts.Go(func() { servers[i], errs[i] = Start(t.Context(), options(dir)) })
	}
	starts.Wait()
	must(t, errors.Join(errs...))
	var owners, guests []*Server
	for _, s := range servers {
		t.Cleanup(func() { closeServer(t, s) })
		if s.Owner() {
			owners = append(owners, s)
		} else {
			guests = append(guests, s)
		}
	}
	if len(owners) != 1 {
		t.Fatalf("%d owners, want 1", len(owners))
	}

	wantValue(t, guests[0], writeNote, "")
	closeServer(t, guests[0])
	wantValue(t, guests[1], readNote, "kept")
	must(t, guests[1].Err())

	ctx, cancel := guests[1].Watch(t.Context())
	defer cancel()
	closeServer(t, owners[0])
	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, ci.ErrUnavailable) || !strings.Contains(err.Error(), "run this command again") {
		t.Errorf("the guest stops with %v", err)
	}
	if next := start(t, dir); !next.Owner() {
		t.Error("nobody took over the folder")
	}
}

func TestWhatCannotBeServedIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, text, want string }{
		"another major version": {"postgres/data/PG_VERSION", "99\n", "written by Postgres 99"},
		"a damaged version":     {"postgres/data/PG_VERSION", "\x00\x00", "no readable PG_VERSION"},
		"data with no config":   {"postgres/data/PG_VERSION", installedMajor(t), "postgresql.conf"},
		"somebody else's files": {"postgres/thesis.txt", "mine", "files that flaketrail did not write"},
		"a file in the way":     {"postgres", "mine", "--data-dir"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := openDir(t)
			file := filepath.Join(dir, c.file)
			must(t, os.MkdirAll(filepath.Dir(file), 0o700))
			must(t, os.WriteFile(file, []byte(c.text), 0o600))
			s, err := Start(t.Context(), options(dir))
			if err == nil {
				closeServer(t, s)
			}
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
			if text, err := os.ReadFile(file); err != nil || string(text) != c.text {
				t.Errorf("the file now holds %q, %v", text, err)
			}
		})
	}
}

func TestAnInterruptedFirstStartIsDoneAgain(t *testing.T) {
	t.Parallel()
	dir := openDir(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Start(ctx, options(dir)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancelled start", err)
	}
	leftover := filepath.Join(dir, "postgres", unfinishedPrefix+"killed")
	must(t, os.MkdirAll(leftover, 0o700))
	wantValue(t, start(t, dir), `SELECT current_database()`, databaseName)
	if exists(leftover) {
		t.Error("the unfinished folder is still there")
	}
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("the user's own folder was changed: %v, %v", info, err)
	}
}
