// Package together runs the independent parts of one request at the same time, since most of them only wait for the database.
package together

import (
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// atOnce bounds the parts of one call that run together, so that one request leaves connections for the others.
const atOnce = 4

// Do runs the parts, and returns the first error. No part may write what another uses.
func Do(parts ...func() error) error {
	_, err := Map(parts, func(part func() error) (struct{}, error) { return struct{}{}, part() })
	return err
}

// Map returns what read makes of each item, in the items' order, and the first error. The result is never nil.
func Map[In, Out any](items []In, read func(In) (Out, error)) ([]Out, error) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	results := make([]Out, len(items))
	for i, item := range items {
		group.Go(func() (err error) {
			// A server recovers only the request's own goroutine, so a panic here would end the process.
			defer func() {
				if p := recover(); p != nil {
					err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
				}
			}()
			results[i], err = read(item)
			return err
		})
	}
	return results, group.Wait()
}
