package storetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/flaketrail/flaketrail/store/localpg"
)

const urlVariable = "FLAKETRAIL_TEST_DATABASE_URL"

// serverURL returns the URL of a server that stays up until the test has ended.
func serverURL(t testing.TB) *url.URL {
	t.Helper()
	address := os.Getenv(urlVariable)
	if address == "" {
		var err error
		if address, err = private.acquire(); err != nil {
			t.Fatalf("storetest: start Postgres (or set %s): %v", urlVariable, err)
		}
		t.Cleanup(func() {
			if err := private.release(); err != nil {
				t.Errorf("storetest: stop Postgres: %v", err)
			}
		})
	}
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "postgres" && u.Scheme != "postgresql") {
		t.Fatalf("storetest: %s must be a URL such as postgres://user@localhost/postgres", urlVariable)
	}
	return u
}

var (
	private privateServer
	// Read at start, since a test may point HOME at a folder that ends with it.
	cacheDir, errNoCache = os.UserCacheDir()
)

// privateServer is this process's own Postgres. It runs only while a test uses
// it, so no package needs a TestMain to stop it. Its folder is kept in the
// user's cache, which spares the next process initdb and the migrations.
type privateServer struct {
	mu     sync.Mutex
	users  int
	server *localpg.Server
	dir    string
	// reserved holds the lock on dir until the process ends.
	reserved *os.File
}

func (p *privateServer) acquire() (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A failed start leaves its mark, so the second begins afresh: the cached
	// folder may be of a Postgres that is no longer installed.
	if p.users == 0 && p.start() != nil {
		if err := p.start(); err != nil {
			return "", err
		}
	}
	p.users++
	return p.server.URL(), nil
}

func (p *privateServer) release() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.users--; p.users > 0 {
		return nil
	}
	return errors.Join(p.server.Close(), os.Remove(p.inUseMark()))
}

func (p *privateServer) start() error {
	if p.reserved == nil {
		if err := p.reserve(); err != nil {
			return err
		}
	}
	// A test that was killed left its databases behind, and perhaps torn pages.
	if _, err := os.Stat(p.inUseMark()); err == nil {
		if err := os.RemoveAll(p.dir); err != nil {
			return err
		}
	}
	if err := os.WriteFile(p.inUseMark(), nil, 0o600); err != nil {
		return err
	}
	var err error
	p.server, err = localpg.Start(context.Background(), localpg.Options{
		Dir: p.dir, Disposable: true, Logger: slog.New(slog.DiscardHandler),
	})
	return err
}

func (p *privateServer) inUseMark() string { return p.dir + ".in-use" }

// reserve takes the first cached folder that no other test process holds.
func (p *privateServer) reserve() error {
	if errNoCache != nil {
		return errNoCache
	}
	parent := filepath.Join(cacheDir, "flaketrail", "test-postgres")
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	for n := 0; ; n++ {
		dir := filepath.Join(parent, strconv.Itoa(n))
		file, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			p.dir, p.reserved = dir, file
			return nil
		}
		file.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", dir, err)
		}
	}
}
