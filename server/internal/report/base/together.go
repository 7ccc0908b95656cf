package base

import (
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Together builds the independent parts of a view at the same time, since each mostly waits for the database.
// No two parts may write the same field. It returns the first error.
func Together(parts ...func() error) error {
	var group errgroup.Group
	for _, part := range parts {
		group.Go(func() (err error) {
			// The server recovers only the request's own goroutine, so a panic here would end the process.
			defer func() {
				if p := recover(); p != nil {
					err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
				}
			}()
			return part()
		})
	}
	return group.Wait()
}
