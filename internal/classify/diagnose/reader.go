package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/whole"
)

const (
	parallelReads = 4
	maxFiles      = 200 // of one kind
	maxGaps       = 100
)

// reader fetches a run's files within a budget, and notes what it could not read.
// It stops at the first error that is no fault of a file, such as an outage of the bucket.
type reader struct {
	artifacts ci.Artifacts
	budget    int64
	gaps      []ci.Gap
	err       error

	// These see a run's files as they are read, and have no say in the diagnosis.
	hold      func(bytes int)
	whole     *whole.Run // nil if only excerpts are kept
	wholeLogs bool
}

func newReader(run ci.Run, artifacts ci.Artifacts, options Options) *reader {
	r := &reader{artifacts: artifacts, budget: cmp.Or(options.Budget, DefaultBudget), hold: options.Hold}
	if r.hold == nil {
		r.hold = func(int) {}
	}
	if options.Whole {
		r.whole, r.wholeLogs = whole.NewRun(r.hold), run.Outcome != ci.Success
	}
	return r
}

// junit parses a JUnit file, and keeps its failures' whole text if that is wanted.
func (r *reader) junit(name string, in io.Reader) ([]junit.Case, error) {
	observer := junit.Observer{Hold: r.hold}
	if r.whole != nil {
		observer.Failure = r.whole.File(name).Failure
	}
	return parseJUnit(in, observer)
}

// log parses a log, and keeps its whole text if that is wanted.
func (r *reader) log(name string, in io.Reader) (buildlog.Log, error) {
	if r.wholeLogs {
		in = io.TeeReader(in, r.whole.File(name))
	}
	return buildlog.Read(in)
}

func (r *reader) gap(artifact string, kind ci.GapKind, detail string) {
	if len(r.gaps) < maxGaps {
		r.gaps = append(r.gaps, ci.Gap{Artifact: buildlog.Safe(artifact), Kind: kind, Detail: buildlog.Safe(detail)})
	}
}

func (r *reader) list(ctx context.Context, dir, glob string) (files []ci.Artifact) {
	if r.err == nil {
		files, r.err = r.artifacts.List(ctx, dir, glob)
	}
	return files
}

// afford charges files to the budget in their order, and returns the names of those that fit.
func (r *reader) afford(files []ci.Artifact) (names []string) {
	for _, file := range files {
		switch {
		case len(names) == maxFiles:
			r.gap(file.Name, ci.OverLimit, fmt.Sprintf("only %d files of one kind are read", maxFiles))
		case file.Size > r.budget:
			r.gap(file.Name, ci.OverLimit, fmt.Sprintf("its %d bytes are more than the %d left of the run's budget", file.Size, r.budget))
		default:
			r.budget -= file.Size
			names = append(names, file.Name)
		}
	}
	return names
}

type parsed[T any] struct {
	name    string
	content T
}

// readAll parses files concurrently. It returns those that could be read in the
// order of names, so that a report never depends on timing.
func readAll[T any](ctx context.Context, r *reader, names []string, parse func(name string, in io.Reader) (T, error)) (files []parsed[T]) {
	for batch := range slices.Chunk(names, parallelReads) {
		if r.err != nil {
			return nil
		}
		contents, usable, errs := make([]T, len(batch)), make([]bool, len(batch)), make([]error, len(batch))
		var group sync.WaitGroup
		for i, name := range batch {
			group.Go(func() {
				// No caller can recover this goroutine's panic, and one bad file must not end the process.
				defer func() {
					if cause := recover(); cause != nil {
						errs[i] = fmt.Errorf("a bug in flaketrail, please report it: read %s: %v", name, cause)
					}
				}()
				errs[i] = r.artifacts.Read(ctx, name, func(in io.Reader) (err error) {
					contents[i], err = parse(name, in)
					usable[i] = err == nil
					return err
				})
			})
		}
		group.Wait()
		for i, name := range batch {
			fault, isFault := errors.AsType[*ci.FileError](errs[i])
			// The beginning of an overlong log is kept too.
			if errs[i] == nil || isFault && usable[i] && fault.Kind == ci.OverLimit {
				files = append(files, parsed[T]{buildlog.Safe(name), contents[i]})
			}
			switch {
			case errs[i] == nil:
			case isFault:
				r.gap(name, fault.Kind, fault.Detail)
			case errors.Is(errs[i], ci.ErrNotFound):
				r.gap(name, ci.NotGathered, "the run did not upload it")
			default:
				r.err = errs[i]
			}
		}
	}
	return files
}
