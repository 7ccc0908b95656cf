package localpg

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	superuser    = "postgres"
	databaseName = "flaketrail"
	// adminDatabase is the one that initdb makes.
	adminDatabase = "postgres"

	// port only names the socket.
	port       = "5432"
	socketName = ".s.PGSQL." + port
	// maxSocketPath is the limit of macOS; Linux allows four bytes more.
	maxSocketPath = 103
	// A socket that cannot lie in the state folder gets a folder of its own. Not in
	// TMPDIR, which may be just as long or as private.
	spareSocketParent = "/tmp"
	spareSocketPrefix = "flaketrail-socket-"
)

// makeSocketDir returns a private folder for the socket: the state folder if its path will do.
func (f *folder) makeSocketDir() (string, error) {
	// Postgres and its clients read a socket folder as a list, with quotes.
	if len(f.path(socketName)) <= maxSocketPath && !strings.ContainsAny(f.state, ",\"\n") && !f.hidden() {
		return f.state, nil
	}
	dir, err := os.MkdirTemp(spareSocketParent, spareSocketPrefix)
	if err == nil {
		err = f.give(dir)
	}
	if err != nil {
		return "", fmt.Errorf("make a folder for the database's socket: %w", err)
	}
	return dir, nil
}

// removeSocket tidies up after a server, as far as it can: leftovers do no harm.
func (f *folder) removeSocket(dir string) {
	if filepath.Dir(dir) != spareSocketParent || !strings.HasPrefix(filepath.Base(dir), spareSocketPrefix) {
		return
	}
	_ = os.Remove(filepath.Join(dir, socketName))
	_ = os.Remove(filepath.Join(dir, socketName+".lock"))
	_ = os.Remove(dir)
}

// socketURL states every setting, so that PG* variables cannot redirect it.
func socketURL(socketDir, database string) string {
	query := url.Values{"host": {socketDir}, "port": {port}, "user": {superuser}, "sslmode": {"disable"}}
	// libpq does not read "+" as a space.
	return "postgres:///" + database + "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

func ping(ctx context.Context, socketDir, database string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, socketURL(socketDir, database))
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func createDatabase(ctx context.Context, socketDir string) error {
	conn, err := pgx.Connect(ctx, socketURL(socketDir, adminDatabase))
	if err != nil {
		return fmt.Errorf("connect to the embedded Postgres: %w", err)
	}
	defer conn.Close(ctx)
	var name string
	err = conn.QueryRow(ctx, `SELECT datname FROM pg_database WHERE datname = $1`, databaseName).Scan(&name)
	if errors.Is(err, pgx.ErrNoRows) {
		_, err = conn.Exec(ctx, `CREATE DATABASE `+databaseName)
	}
	if err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	return nil
}
