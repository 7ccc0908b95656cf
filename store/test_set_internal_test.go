package store

import (
	"math"
	"slices"
	"testing"
)

// UnpackTestIDs lets a benchmark read a test set.
var UnpackTestIDs = unpackTestIDs

func TestPackedTestIDsReadBack(t *testing.T) {
	t.Parallel()
	for _, ids := range [][]int32{{}, {1}, {5, 5, 6, 133, 134, 70_000, math.MaxInt32}} {
		if got := unpackTestIDs(packTestIDs(ids)); !slices.Equal(got, ids) {
			t.Errorf("got %v, want %v", got, ids)
		}
	}
}
