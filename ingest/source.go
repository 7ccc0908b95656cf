package ingest

import (
	"context"
	"sync"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/store"
)

func (in *Ingester) bucketSource() string { return "gs://" + in.opts.Bucket }

// reportSilence returns a context whose requests show on the status page as soon
// as a source leaves one unanswered, rather than when their tries have run out.
func (in *Ingester) reportSilence(ctx context.Context, kind store.SourceKind, name string) context.Context {
	return fetch.OnSilence(ctx, func(silence error) {
		if err := in.store.RecordSource(ctx, kind, name, silence); err != nil {
			in.log.Debug("could not report a silent source", "error", err)
		}
	})
}

func (p *pass) forgetOldSources(ctx context.Context) error {
	var controllers []string
	for _, c := range p.controllers {
		controllers = append(controllers, c.URL())
	}
	if err := p.store.KeepSources(ctx, store.ControllerSource, controllers); err != nil {
		return err
	}
	return p.store.KeepSources(ctx, store.BucketSource, []string{p.bucketSource()})
}

// setbacks collects what one source could not deliver.
type setbacks struct {
	mu   sync.Mutex
	errs []error
}

func (s *setbacks) add(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.errs = append(s.errs, err)
}

// recordSource notes how the contact with a source went, on the status page and in the summary.
func (p *pass) recordSource(ctx context.Context, kind store.SourceKind, name string, s *setbacks) error {
	if err := ctx.Err(); err != nil {
		return err // being stopped is not the source's fault
	}
	if len(s.errs) == 0 {
		return p.store.RecordSource(ctx, kind, name, nil)
	}
	failure := s.errs[0]
	if more := len(s.errs) - 1; more > 0 {
		failure = ci.Errorf(ci.ErrUnavailable, "%w (and %d more errors)", failure, more)
	}
	p.update(func(s *Summary) { s.Problems = append(s.Problems, failure) })
	return p.store.RecordSource(ctx, kind, name, failure)
}
