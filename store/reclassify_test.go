package store_test

import (
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/store/storetest"
)

func TestOldIDsLeadToWhereTheirFailuresWent(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	mustSave(t, s, failedRecord(1, "dns down", "etcd slow"), failedRecord(2, "dns gone"))
	firstWord := store.Classifier{Version: 2, Of: func(_, excerpt string) ci.Signature {
		word := strings.Fields(excerpt)[0]
		return ci.Signature{ID: "v2-" + word, Title: word}
	}}
	for _, want := range []int{2, 0} {
		if n, err := s.Reclassify(t.Context(), firstWord); n != want || err != nil {
			t.Fatalf("Reclassify = %d, %v; want %d", n, err, want)
		}
	}
	wantColumn(t, s, `SELECT cause_id FROM runs ORDER BY build_id`, "v2-dns", "v2-dns")
	for old, want := range map[string]string{"v1-dns down": "v2-dns", "v1-dns gone": "v2-dns", "v1-etcd slow": "v2-etcd", "v2-dns": "v2-dns"} {
		if got, err := s.Signature(t.Context(), old); got.ID != want || err != nil {
			t.Errorf("Signature(%q) = %q, %v; want %q", old, got.ID, err, want)
		}
	}

	// A later version may well return to an old id.
	whole := store.Classifier{Version: 3, Of: func(_, excerpt string) ci.Signature { return ci.Signature{ID: "v1-" + excerpt, Title: excerpt} }}
	if _, err := s.Reclassify(t.Context(), whole); err != nil {
		t.Fatal(err)
	}
	for old, want := range map[string]string{"v1-dns gone": "v1-dns gone", "v2-etcd": "v1-etcd slow"} {
		if got, err := s.Signature(t.Context(), old); got.ID != want || err != nil {
			t.Errorf("Signature(%q) = %q, %v; want %q", old, got.ID, err, want)
		}
	}
}
