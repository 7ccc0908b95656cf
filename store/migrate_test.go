package store_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	var starts sync.WaitGroup
	for range 3 {
		starts.Go(func() {
			s, err := store.Open(t.Context(), store.Options{URL: url})
			if err != nil {
				t.Error(err)
				return
			}
			defer s.Close()
			wantColumn(t, s, `SELECT count(*) FROM goose_db_version WHERE version_id = 1`, "1")
		})
	}
	starts.Wait()
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	if _, err := s.Pool().Exec(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`); err != nil {
		t.Fatal(err)
	}
	_, err := store.Open(t.Context(), store.Options{URL: s.Pool().Config().ConnString()})
	if err == nil || !strings.Contains(err.Error(), "schema version 9999") || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("Open = %v; want an error that names the version and says to upgrade", err)
	}
}

func TestABadURLDoesNotShowItsPassword(t *testing.T) {
	t.Parallel()
	_, err := store.Open(t.Context(), store.Options{URL: "postgres://user:hunter2@localhost:port/db"})
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("Open = %v; want an error without the password", err)
	}
}
