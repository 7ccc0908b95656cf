package store_test

import (
	"context"
	"errors"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

func TestALockHasOneHolder(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	try := func(context.Context) error {
		return s.WithLock(t.Context(), store.LockOptions{Name: "a", NoWait: true}, func(context.Context) error { return nil })
	}
	if err := s.WithLock(t.Context(), store.LockOptions{Name: "a"}, try); !errors.Is(err, store.ErrLocked) {
		t.Errorf("while it is held: %v; want ErrLocked", err)
	}
	if err := try(t.Context()); err != nil {
		t.Errorf("after its release: %v", err)
	}
}

func TestWorkStopsWhenItsLockIsLost(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	err := s.WithLock(t.Context(), store.LockOptions{Name: "a"}, func(ctx context.Context) error {
		wantColumn(t, s, `SELECT pg_terminate_backend(pid) FROM pg_locks
			WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, "true")
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, ci.ErrUnavailable) {
		t.Errorf("WithLock = %v; want ErrUnavailable", err)
	}
}
