package diagnose

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/whole"
)

// observers see a run's files as they are read, and have no say in the diagnosis.
type observers struct {
	hold      func(bytes int)
	whole     *whole.Run // nil if only excerpts are kept
	wholeLogs bool
}

func (o *observers) observe(run ci.Run, options Options) {
	if o.hold = options.Hold; o.hold == nil {
		o.hold = func(int) {}
	}
	if options.Whole {
		o.whole, o.wholeLogs = whole.NewRun(o.hold), run.Outcome != ci.Success
	}
}

func (o *observers) junitObserver(name string) junit.Observer {
	observer := junit.Observer{Hold: o.hold}
	if o.whole != nil {
		observer.Failure = o.whole.File(name).Failure
	}
	return observer
}

// teeLog returns a reader of a log that also keeps its whole text, if that is wanted.
func (o *observers) teeLog(name string, in io.Reader) io.Reader {
	if !o.wholeLogs {
		return in
	}
	return io.TeeReader(in, o.whole.File(name))
}

// readLaterStepLogs reads, for search alone, the logs of the steps that failed after the first.
func (e *evidence) readLaterStepLogs(ctx context.Context, r *reader, logs []ci.Artifact) {
	if !r.wholeLogs {
		return
	}
	logs = slices.DeleteFunc(logs, func(a ci.Artifact) bool {
		return slices.IndexFunc(e.steps, func(s step) bool { return s.name == stepOfLog(a.Name) }) < 1
	})
	readAll(ctx, r, r.afford(logs), func(name string, in io.Reader) (int64, error) {
		size, err := io.Copy(io.Discard, r.teeLog(name, in))
		if errors.Is(err, ci.ErrTooLarge) {
			return size, nil // the part that is kept has ended long before
		}
		return size, err
	})
}
