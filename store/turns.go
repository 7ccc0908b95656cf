package store

import "context"

// turns keep one kind of work to a share of the connections, so that pages always
// have the rest. Work waits for its turn without holding a connection.
type turns chan struct{}

func newTurns(connections int32) turns { return make(turns, max(1, connections)) }

func (t turns) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turns) give() { <-t }
