package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/backup"
	"github.com/flaketrail/flaketrail/store/localpg"
)

type backupCmd struct {
	File string `arg:"" help:"The file to write, or - for standard output."`
	settings
}

func (*backupCmd) Help() string {
	return `It can run beside "serve". An earlier backup in FILE is replaced only once the new one is whole.`
}

func (c *backupCmd) Run(ctx context.Context, proc Process) error {
	if c.File == "-" && isTerminal(proc.Stdout) {
		return errors.New("a backup is not text; name a file, or redirect the output")
	}
	if _, err := os.Stat(c.DataDir); c.DatabaseURL == "" && c.DataDir != "" && err != nil {
		return fmt.Errorf("there is no data to back up: %w", err)
	}
	return c.withProgram(ctx, proc, "pg_dump", func(ctx context.Context, opts backup.Options) error {
		if c.File == "-" {
			return backup.Write(ctx, proc.Stdout, opts)
		}
		if err := replaceBackup(c.File, func(w io.Writer) error { return backup.Write(ctx, w, opts) }); err != nil {
			return err
		}
		say(proc.Stdout, "Wrote %s.", c.File)
		return nil
	})
}

// replaceBackup writes a file beside path and renames it, unless path holds something else than a backup.
func replaceBackup(path string, write func(io.Writer) error) error {
	switch old, err := os.Open(path); {
	case err == nil:
		defer old.Close()
		info, statErr := old.Stat()
		if _, err := backup.Open(old); statErr != nil || !info.Mode().IsRegular() || err != nil && info.Size() > 0 {
			return fmt.Errorf("%s exists and is not a backup, so it is left alone", path)
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	if err := errors.Join(write(partial), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

type restoreCmd struct {
	File string `arg:"" help:"The backup, or - for standard input."`
	settings
}

func (*restoreCmd) Help() string {
	return `The data folder must be new, or the database empty: nothing is overwritten. An older release's backup is migrated.`
}

func (c *restoreCmd) Run(ctx context.Context, proc Process) error {
	in, name, err := openInput(ctx, proc, c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	source, err := backup.Open(in)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return c.withProgram(ctx, proc, "pg_restore", func(ctx context.Context, opts backup.Options) error {
		if err := backup.Restore(ctx, source, opts); err != nil {
			return err
		}
		db, err := store.Open(ctx, store.Options{URL: opts.URL})
		if err != nil {
			return err
		}
		db.Close()
		say(proc.Stdout, "Restored %s.", name)
		return nil
	})
}

// withProgram calls work with the database and one of Postgres's programs that suits it.
func (s *settings) withProgram(ctx context.Context, proc Process, name string, work func(context.Context, backup.Options) error) error {
	return s.withDatabase(ctx, s.logger(proc), func(ctx context.Context, url string, pg *localpg.Server) error {
		find := localpg.Program
		if pg != nil {
			find = pg.Program
		}
		program, err := find(name)
		if err != nil {
			return err
		}
		return work(ctx, backup.Options{URL: url, Program: program})
	})
}
