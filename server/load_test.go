package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
)

// read is a GET for any goroutine. The error tells of any answer but a whole 200.
func (s scaledSite) read(ctx context.Context, path string) error {
	reply, err := s.Client.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, nil)))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return fmt.Errorf("GET %s: %w", path, err)
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: status %d: %.300s", path, reply.StatusCode, body)
	}
	return nil
}

func TestPagesAnswerUnderLoad(t *testing.T) {
	t.Parallel()
	const runs = 286 // enough to show its incidents
	world := benchtest.NewSteadyCI(runs)
	upstream := world.Serve(t)
	database := firstEra(t, world, upstream, runs).URL
	site := openScaled(t, database, upstream)
	var pages, searches []string
	for _, request := range readingRequests(t, site) {
		switch {
		case request.body != "":
		case strings.Contains(request.name, "search=") || request.previewsRule():
			searches = append(searches, request.path)
		default:
			pages = append(pages, request.path)
		}
	}

	t.Run("of more searches than there are connections", func(t *testing.T) {
		// While the index is locked, a search that has its turn keeps it.
		blocker := must(pgx.Connect(t.Context(), database))
		var searchers sync.WaitGroup
		defer searchers.Wait()
		defer blocker.Close(t.Context())
		must(blocker.Exec(t.Context(), `BEGIN; LOCK search_pending`))
		connections := int(site.Store.Pool().Config().MaxConns)
		for n := range 3 * connections {
			searchers.Go(func() {
				if err := site.read(t.Context(), searches[n%len(searches)]); err != nil {
					t.Error(err)
				}
			})
		}
		blocked := func() (n int) {
			must(0, blocker.QueryRow(t.Context(), `
				SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'search_pending'::regclass
					AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`).Scan(&n))
			return n
		}
		for blocked() < connections/4 && !t.Failed() {
			time.Sleep(10 * time.Millisecond)
		}
		for _, page := range pages {
			if err := site.read(t.Context(), page); err != nil {
				t.Error(err)
			}
			if n := blocked(); n > connections/2 {
				t.Fatalf("searches hold %d of %d connections", n, connections)
			}
		}
	})

	t.Run("of 200 readers during a sync", func(t *testing.T) {
		const readers, newRuns = 200, 10
		paths := slices.Concat(pages, searches)
		synced := make(chan struct{})
		var reading sync.WaitGroup
		defer reading.Wait()
		defer close(synced)
		for reader := range readers {
			reading.Go(func() {
				for round := 0; ; round++ {
					if err := site.read(t.Context(), paths[(reader+round)%len(paths)]); err != nil {
						t.Error(err)
					}
					// Readers that never paused would draw the sync out to a minute on a small machine.
					select {
					case <-synced:
						return
					case <-time.After(time.Duration(round) * time.Second):
					}
				}
			})
		}
		world.Advance(newRuns)
		site.sync(t, newRuns)
	})
}
