// Package backup copies a flaketrail database to a file and back, with Postgres's own pg_dump and pg_restore.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// magic starts every file in pg_dump's custom format.
const magic = "PGDMP"

// Options name a database and the program that reads or writes it.
type Options struct {
	URL string
	// Program is the path of pg_dump for Write, and of pg_restore for Restore.
	Program string
}

// Write writes a consistent copy of the database, which may be in use meanwhile.
func Write(ctx context.Context, w io.Writer, opts Options) error {
	db, err := connect(ctx, opts)
	if err != nil {
		return err
	}
	defer db.close(ctx)
	var ours bool
	if err := db.conn.QueryRow(ctx, `SELECT to_regclass('signatures') IS NOT NULL`).Scan(&ours); err != nil {
		return fmt.Errorf("look at the database: %w", err)
	}
	if !ours {
		return ci.Errorf(ci.ErrInvalid, "the database holds no flaketrail data; check --data-dir or --database-url")
	}
	// Jobs are left out: the next pass queues whatever is on the backlog.
	return db.run(ctx, nil, w, "--format=custom", "--exclude-table-data=river_job", "--exclude-table-data=river_leader")
}

// Restore fills an empty database from a backup, wholly or not at all. It never overwrites data.
func Restore(ctx context.Context, r io.Reader, opts Options) error {
	r, err := Open(r)
	if err != nil {
		return err
	}
	db, err := connect(ctx, opts)
	if err != nil {
		return err
	}
	defer db.close(ctx)
	rows, _ := db.conn.Query(ctx, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return fmt.Errorf("look at the database: %w", err)
	}
	if len(tables) > 0 {
		return ci.Errorf(ci.ErrInvalid, "the database is in use already, and restore never overwrites: give it a new --data-dir or an empty database")
	}
	if err := db.run(ctx, r, io.Discard, "--single-transaction", "--no-owner", "--no-privileges", "--no-comments"); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	// A backup holds no statistics, and without them the first queries get bad plans.
	if _, err := db.conn.Exec(ctx, `ANALYZE`); err != nil {
		return fmt.Errorf("analyse the restored tables: %w", err)
	}
	return nil
}

// Open returns the backup that r holds, gzipped or not, or says that it holds none.
func Open(r io.Reader) (io.Reader, error) {
	buffered := textfile.Gunzip(r)
	head, err := buffered.Peek(len(magic))
	if errors.Is(err, ci.ErrInvalid) {
		return nil, err
	}
	if string(head) != magic {
		return nil, ci.Errorf(ci.ErrInvalid, `it is not a file that "flaketrail backup" wrote`)
	}
	return buffered, nil
}
