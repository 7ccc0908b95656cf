package store

import (
	"context"
	"math/bits"
)

// cachedTestSets is room for a month in which no two runs share a set, at about 3 kB a set.
const cachedTestSets = 10_000

// testBits is a set of test ids as a sparse bitmap. Tests that run together were
// stored together, so their ids lie close.
type testBits []testBlock

// testBlock holds the ids from 64 times its index on.
type testBlock struct {
	index int32
	bits  uint64
}

func newTestBits(ascending []int32) testBits {
	var set testBits
	for _, id := range ascending {
		if len(set) == 0 || set[len(set)-1].index != id/64 {
			set = append(set, testBlock{index: id / 64})
		}
		set[len(set)-1].bits |= 1 << (id % 64)
	}
	return set
}

// testOwners tells the subjects, by their index, to which each test belongs.
type testOwners map[int32]*ownedBlock

type ownedBlock struct {
	bits     uint64
	subjects [64][]int
}

func (o testOwners) add(test int32, subject int) {
	block := o[test/64]
	if block == nil {
		block = &ownedBlock{}
		o[test/64] = block
	}
	block.bits |= 1 << (test % 64)
	block.subjects[test%64] = append(block.subjects[test%64], subject)
}

// EachExecuted calls visit once for each set and each of the lists of tests that has a test in it.
func (s reads) EachExecuted(ctx context.Context, sets []int32, tests [][]int32, visit func(set int32, list int)) error {
	owners := testOwners{}
	for i, list := range tests {
		for _, test := range list {
			owners.add(test, i)
		}
	}
	if len(owners) == 0 {
		return nil
	}
	lastSet := make([]int32, len(tests))
	return s.eachTestSet(ctx, sets, func(id int32, set testBits) {
		for _, block := range set {
			owned := owners[block.index]
			if owned == nil {
				continue
			}
			for both := block.bits & owned.bits; both != 0; both &= both - 1 {
				for _, subject := range owned.subjects[bits.TrailingZeros64(both)] {
					if lastSet[subject] != id {
						lastSet[subject] = id
						visit(id, subject)
					}
				}
			}
		}
	})
}

func (s *Store) eachTestSet(ctx context.Context, ids []int32, visit func(id int32, set testBits)) error {
	var unread []int32
	for _, id := range ids {
		if set, ok := s.testSets.Get(id); ok {
			visit(id, set)
		} else {
			unread = append(unread, id)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	var id int32
	var tests []byte
	rows, _ := s.pool.Query(ctx, `SELECT id, test_ids FROM test_sets WHERE id = ANY($1)`, unread)
	err := eachRow(rows, []any{&id, &tests}, func() {
		set := newTestBits(unpackTestIDs(tests))
		s.testSets.Add(id, set)
		visit(id, set)
	})
	return wrap(err, "read test sets")
}
