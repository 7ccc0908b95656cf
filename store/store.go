// Package store holds all of flaketrail's SQL, a file per entity.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"golang.org/x/sync/semaphore"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	defaultConnections = 16
	connectTimeout     = 10 * time.Second
)

// Options say which database to open.
type Options struct {
	// URL is a Postgres URL or keyword string. Its pool_max_conns limits the
	// pool, which otherwise holds up to 16 connections.
	URL string
}

// Store is a flaketrail database. It is safe for concurrent use.
type Store struct {
	pool     *pgxpool.Pool
	tests    *lru.Cache[ci.TestKey, int32] // tests are never deleted
	testSets *lru.Cache[int32, testBits]   // a set never changes, and its id is never used again
	analyst  *analysis.Analyst
	rules    atomic.Pointer[compiledRules]
	choices  atomic.Pointer[rememberedChoices]
	jobQueue *river.Client[pgx.Tx] // works no jobs
	// These keep two kinds of work to a share of the connections, so that pages always have the rest.
	searches *semaphore.Weighted
	previews *semaphore.Weighted // a part of searches
	saves    *semaphore.Weighted // of runs and rules, which all wait while a rule is applied to history
}

// Open connects to a database and brings its schema up to date. It refuses a
// schema that is newer than this binary.
func Open(ctx context.Context, opts Options) (*Store, error) {
	config, err := pgxpool.ParseConfig(opts.URL)
	if err != nil {
		return nil, ci.Errorf(ci.ErrInvalid, "bad database URL: %w", err)
	}
	if !strings.Contains(opts.URL, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// Compiling a plan costs more than any of our queries, and the best plan
		// depends on the arguments: one signature has ten failures, another a million.
		_, err := conn.Exec(ctx, `SET jit = off; SET plan_cache_mode = force_custom_plan; SET timezone = 'UTC'`)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	// A cache fails only for a size below one.
	tests, _ := lru.New[ci.TestKey, int32](cachedTests)
	testSets, _ := lru.New[int32, testBits](cachedTestSets)
	s := &Store{
		pool: pool, tests: tests, testSets: testSets,
		searches: semaphore.NewWeighted(max(1, int64(config.MaxConns)/4)),
		previews: semaphore.NewWeighted(max(1, int64(config.MaxConns)/8)),
		saves:    semaphore.NewWeighted(max(1, int64(config.MaxConns)*3/8)),
	}
	s.analyst = analysis.New(reads{s})
	if s.jobQueue, err = river.NewClient(riverpgxv5.New(pool), &river.Config{Logger: slog.New(slog.DiscardHandler)}); err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	return s, nil
}

// Close waits for queries in progress and closes every connection.
func (s *Store) Close() { s.pool.Close() }

// Pool returns the connections, for the job queue that shares the database.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Unavailable reports whether err, from a method of Store, says that the database is
// away or out of resources, so that the same call may succeed later.
func Unavailable(err error) bool {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch pgErr.Code[:2] {
		case "08", "53", "58": // connection, resources such as disk, system
			return true
		}
		// Shutting down, starting up, or a standby after a failover.
		return strings.HasPrefix(pgErr.Code, "57P") || pgErr.Code == "25006"
	}
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	_, broken := errors.AsType[*net.OpError](err)
	return refused || broken || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}
