package ingest

import (
	"context"
	"slices"
	"sync"
)

const (
	defaultMemory = 256 << 20
	// Runs may hold this fraction of the process's memory. The rest is for the copies that
	// classifying and saving make, for garbage, and for the program itself.
	runsPerMemory = 5
	// firstShare is what a run is taken to need before it has read anything.
	firstShare = 256 << 10
)

// memoryBudget is the memory that the runs which a process is reading may hold together.
//
// Nobody knows what a run needs until it is read, so its share grows as it goes. One that finds no
// room must not wait there: it holds connections that the others need in order to finish. It lets go
// of everything and begins again with a larger share. The run that came first may always grow, as
// far as the limits on one run allow, so the work never stalls.
type memoryBudget struct {
	size  int64
	door  chan struct{} // held by the run that is next to begin, so that small ones cannot pass a large one for ever
	freed chan struct{}

	mu     sync.Mutex
	used   int64
	shares []*memoryShare // oldest first
}

func newMemoryBudget(processMemory int64) *memoryBudget {
	return &memoryBudget{size: processMemory / runsPerMemory, door: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
}

// memoryShare is one run's part of a budget.
type memoryShare struct {
	budget         *memoryBudget
	reserved, held int64
}

// share returns a share with nothing in it yet. It must be released.
func (b *memoryBudget) share() *memoryShare { return &memoryShare{budget: b} }

// reserve gives up what the share holds, and waits until it can have size bytes.
func (s *memoryShare) reserve(ctx context.Context, size int64) error {
	s.release()
	select {
	case s.budget.door <- struct{}{}:
		defer func() { <-s.budget.door }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for !s.begin(size) {
		select {
		case <-s.budget.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// begin leaves a quarter of the budget for those that have begun to grow into.
func (s *memoryShare) begin(size int64) bool {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.shares) > 0 && b.used+size > b.size*3/4 {
		return false
	}
	s.reserved, s.held = size, 0
	b.used, b.shares = b.used+size, append(b.shares, s)
	return true
}

// hold counts more bytes, and reports whether there is room for them.
func (s *memoryShare) hold(bytes int) bool {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	s.held += int64(bytes)
	more := max(0, s.held-s.reserved)
	if more > 0 && b.used+more > b.size && b.shares[0] != s {
		return false
	}
	s.reserved, b.used = s.reserved+more, b.used+more
	return true
}

func (s *memoryShare) release() {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used, s.reserved = b.used-s.reserved, 0
	b.shares = slices.DeleteFunc(b.shares, func(other *memoryShare) bool { return other == s })
	select {
	case b.freed <- struct{}{}:
	default:
	}
}

// fit calls work until it has fitted into the share. When it does not, its context ends, and
// it is called again once there is room for twice what it had come to hold.
func (s *memoryShare) fit(ctx context.Context, work func(ctx context.Context, hold func(bytes int)) error) error {
	for {
		attempt, giveUp := context.WithCancel(ctx)
		err := work(attempt, func(bytes int) {
			if !s.hold(bytes) {
				giveUp()
			}
		})
		crowdedOut := attempt.Err() != nil && ctx.Err() == nil
		if giveUp(); !crowdedOut {
			return err
		}
		if err := s.reserve(ctx, 2*s.held); err != nil {
			return err
		}
	}
}
