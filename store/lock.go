package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// ErrLocked says that another process holds the lock that was asked for.
var ErrLocked = errors.New("another process holds the lock")

const lockCheckInterval = time.Second

// LockOptions name a lock that all processes on the database share.
type LockOptions struct {
	Name string
	// NoWait gives ErrLocked instead of waiting for the holder.
	NoWait bool
}

// WithLock calls work while it holds a lock. The lock ends with its connection,
// so a process that dies leaves none behind. If the connection breaks, work's
// context is cancelled and the error is ci.ErrUnavailable.
func (s *Store) WithLock(ctx context.Context, opts LockOptions, work func(context.Context) error) error {
	// Not from the pool: locks are held for long, and work needs the pool.
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return ci.Errorf(ci.ErrUnavailable, "cannot reach the database: %w", err)
	}
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }()
	if err := acquire(ctx, conn, opts); err != nil {
		return err
	}

	held, release := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		if err := watch(held, conn); err != nil {
			release(ci.Errorf(ci.ErrUnavailable, "the database went away: %w", err))
		}
	})
	err = work(held)
	release(nil)
	watcher.Wait()
	if lost := context.Cause(held); errors.Is(lost, ci.ErrUnavailable) && err != nil {
		return lost
	}
	// Closing releases the lock too, but only some time after we have returned.
	unlockCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
	defer cancel()
	_, _ = conn.Exec(unlockCtx, `SELECT pg_advisory_unlock_all()`)
	return err
}

func acquire(ctx context.Context, conn *pgx.Conn, opts LockOptions) error {
	// Keep-alives free the lock of a machine that vanished within about a minute.
	_, err := conn.Exec(ctx, `SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3`)
	got := true
	switch {
	case err != nil:
	case opts.NoWait:
		err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtextextended($1, 0))`, opts.Name).Scan(&got)
	default:
		_, err = conn.Exec(ctx, `SELECT pg_advisory_lock(hashtextextended($1, 0))`, opts.Name)
	}
	if err != nil {
		return fmt.Errorf("take the %s lock: %w", opts.Name, err)
	}
	if !got {
		return ErrLocked
	}
	return nil
}

// watch returns an error when the connection breaks, and nil when ctx ends.
func watch(ctx context.Context, conn *pgx.Conn) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(lockCheckInterval):
		}
		pingCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*connectTimeout)
		err := conn.Ping(pingCtx)
		cancel()
		if err != nil {
			return err
		}
	}
}
