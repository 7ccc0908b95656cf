// Package localpg runs an installed Postgres on a data folder, so that
// flaketrail needs no database server. It listens on a Unix socket only and
// never deletes data.
//
// The first command on a data folder is its owner: it starts the server,
// restarts it if it dies, and stops it at the end. Later commands are guests
// of that server for as long as the owner stays.
package localpg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	pollInterval  = 20 * time.Millisecond
	watchInterval = 200 * time.Millisecond
	slowStart     = 10 * time.Second
	// startTimeout allows for crash recovery of a large database on a slow disk.
	startTimeout = 10 * time.Minute
)

// Options says where and how to run the server.
type Options struct {
	// Dir is the data folder; empty means the user's data folder. It is created if missing.
	// Only its subfolder "postgres" is touched.
	Dir string
	// Logger hears of the first start and of restarts. Nil means slog.Default.
	Logger *slog.Logger
	// Disposable gives up safety against a power cut for speed: for tests and the demo.
	Disposable bool
}

// Server is a running Postgres, as its owner or a guest sees it.
type Server struct {
	folder *folder
	claim  claim
	owner  bool
	close  func() error
}

// defaultDir returns the data folder to use when none is given.
func defaultDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/lib/flaketrail", nil
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "flaketrail"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no default data folder, so pass --data-dir: %w", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "flaketrail"), nil
	}
	return filepath.Join(home, ".local", "share", "flaketrail"), nil
}

// Start returns the data folder's server once it accepts connections, starting
// it unless another command has. The context bounds only the start: the server
// runs until Close.
func Start(ctx context.Context, opts Options) (*Server, error) {
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	f, err := openFolder(opts.Dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %s", startTimeout))
	defer cancel()
	slow := time.AfterFunc(slowStart, func() {
		opts.Logger.Info("waiting for the database to start", "log", f.path(logName))
	})
	defer slow.Stop()
	s, err := poll(ctx, pollInterval, func() (*Server, error) {
		held, err := f.tryLock()
		if err == nil {
			s, err := own(ctx, f, held, opts)
			return s, backoff.Permanent(err)
		}
		if !errors.Is(err, errLocked) {
			return nil, backoff.Permanent(err)
		}
		if c, ok := f.readClaim(); ok && ping(ctx, c.socketDir, databaseName) == nil {
			return &Server{folder: f, claim: c, close: func() error { return nil }}, nil
		}
		return nil, err
	})
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("wait for the database in %s: %w", f.dir, err)
	}
	return s, err
}

// poll calls try until it succeeds, its error is a backoff.PermanentError, or ctx ends.
func poll[T any](ctx context.Context, interval time.Duration, try backoff.Operation[T]) (T, error) {
	return backoff.Retry(ctx, try, backoff.WithBackOff(backoff.NewConstantBackOff(interval)), backoff.WithMaxElapsedTime(0))
}

// own starts the server and keeps it running. It takes over the held lock.
func own(ctx context.Context, f *folder, held *lock, opts Options) (*Server, error) {
	c, err := openCluster(f, opts)
	if err != nil {
		return nil, errors.Join(err, held.release())
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var supervisor sync.WaitGroup
	s := &Server{folder: f, owner: true, claim: claim{pid: os.Getpid(), socketDir: c.socketDir}}
	s.close = sync.OnceValue(func() error {
		// Withdraw first, so that guests know why their connections break.
		err := held.withdraw()
		stop()
		supervisor.Wait()
		c.close()
		return errors.Join(err, held.release())
	})

	if err := held.publish(s.claim); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if !exists(f.path(dataName)) {
		if err := c.create(ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	p, err := c.start(ctx)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	supervisor.Go(func() { c.supervise(running, p) })
	if err := createDatabase(ctx, c.socketDir); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// URL returns the database's URL, for pgx and for Postgres's own programs. It
// stays valid across restarts of the server.
func (s *Server) URL() string { return socketURL(s.claim.socketDir, databaseName) }

// Owner reports whether this process runs the server.
func (s *Server) Owner() bool { return s.owner }

// Program returns the path of a program such as pg_dump, of the server's version.
func (s *Server) Program(name string) (string, error) {
	major, err := s.folder.dataVersion()
	if err != nil {
		return "", err
	}
	return findProgram(name, major)
}

// Err is nil unless this is a guest whose owner has left. A command whose
// query failed should prefer this error, which says why.
func (s *Server) Err() error {
	if s.owner {
		return nil
	}
	if c, ok := s.folder.readClaim(); ok && c == s.claim && s.folder.locked() {
		return nil
	}
	return ci.Errorf(ci.ErrUnavailable,
		"the flaketrail command that ran the database in %s (pid %d) has ended; what was stored is safe: run this command again",
		s.folder.dir, s.claim.pid)
}

// Watch returns a context that ends when the owner leaves, with Err as its cause.
func (s *Server) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if !s.owner {
		go func() {
			for pace := rate.NewLimiter(rate.Every(watchInterval), 1); pace.Wait(ctx) == nil; {
				if err := s.Err(); err != nil {
					cancel(err)
				}
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}

// Close stops the server if this process owns it, and waits until it has ended.
func (s *Server) Close() error { return s.close() }
