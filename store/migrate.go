package store

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/migrations"
)

// migrate applies our migrations and River's under one lock, since River's migrator takes none.
func (s *Store) migrate(ctx context.Context) error {
	return s.WithLock(ctx, LockOptions{Name: "migration"}, func(ctx context.Context) error {
		if err := s.migrateSchema(ctx); err != nil {
			return err
		}
		queue, err := rivermigrate.New(riverpgxv5.New(s.pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
		if err == nil {
			_, err = queue.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		return wrap(err, "migrate the job queue")
	})
}

func (s *Store) migrateSchema(ctx context.Context) error {
	db := stdlib.OpenDBFromPool(s.pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.FS, goose.WithAllowOutofOrder(true))
	if err != nil {
		return fmt.Errorf("load the migrations: %w", err)
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if stored > known {
		return ci.Errorf(ci.ErrInvalid, "the database has schema version %d and this binary knows only %d: "+
			"a newer flaketrail has used it, so upgrade this one; nothing was changed", stored, known)
	}
	_, err = provider.Up(ctx)
	return wrap(err, "migrate the database")
}
