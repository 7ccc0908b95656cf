package ingest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// payloadPatience bounds the wait for a single run's payload, which a later pass can still store.
const payloadPatience = 15 * time.Second

// Ingested is a single run that was stored.
type Ingested struct {
	Run   ci.Run
	Cause string // the title of the leading cause; empty if there is none
	Gaps  []ci.Gap
}

// IngestURL stores the run that a pasted URL names, followed or not, and its
// payload. Only the configured endpoint is contacted, never the URL's host.
// Analyse or Reanalyse then takes it into account.
func (in *Ingester) IngestURL(ctx context.Context, url string) (Ingested, error) {
	at, err := prow.ParseRunURL(url)
	if err != nil {
		return Ingested{}, err
	}
	ingested, err := in.ingestOne(ctx, func() (ci.Run, ci.Artifacts, error) { return in.bucket.Open(ctx, at, time.Now()) })
	if err != nil {
		return ingested, err
	}
	return ingested, in.ingestPayload(ctx, ingested.Run.Payload)
}

// IngestFolder stores a run that somebody downloaded. It contacts nothing.
func (in *Ingester) IngestFolder(ctx context.Context, dir string) (Ingested, error) {
	return in.ingestOne(ctx, func() (ci.Run, ci.Artifacts, error) { return prow.OpenFolder(ctx, dir, time.Now()) })
}

// Ingest is IngestURL followed by Reanalyse.
func (in *Ingester) Ingest(ctx context.Context, url string) (ci.RunKey, error) {
	ingested, err := in.IngestURL(ctx, url)
	if err != nil {
		return ci.RunKey{}, err
	}
	return ingested.Run.RunKey, in.Reanalyse(ctx)
}

func (in *Ingester) ingestOne(ctx context.Context, open func() (ci.Run, ci.Artifacts, error)) (Ingested, error) {
	share := in.memory.share()
	defer share.release()
	if err := share.reserve(ctx, firstShare); err != nil {
		return Ingested{}, err
	}
	// A passing run that somebody asks for by name is worth its logs.
	record, err := in.read(ctx, share, true, open)
	if err != nil {
		return Ingested{}, err
	}
	ingested := Ingested{Run: record.Run, Gaps: slices.Concat(record.Run.Gaps, record.Report.Gaps)}
	if failures := record.Report.Failures; len(failures) > 0 && failures[0].Role == ci.Cause {
		ingested.Cause = failures[0].Signature.Title
	}
	return ingested, in.store.SaveRun(ctx, record)
}

// ingestPayload stores what the release controllers say of one payload, if it is not known yet and they answer soon.
func (in *Ingester) ingestPayload(ctx context.Context, name string) error {
	tag, ok := ci.ParseTag(name)
	if !ok {
		return nil
	}
	progress, err := in.store.PayloadProgress(ctx, []string{name})
	if err != nil || progress[name].Phase != ci.UnknownPhase {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, payloadPatience)
	defer cancel()
	p := &pass{Ingester: in}
	var upstream setbacks
	for _, controller := range in.controllers {
		p.listPayloads(bounded, controller, []string{tag.Stream}, &upstream)
	}
	p.listed = slices.DeleteFunc(p.listed, func(payload listedPayload) bool { return payload.Tag != name })
	if err = p.storeDetails(bounded, p.listed, &upstream); err == nil {
		err = p.storeChangelogs(bounded, map[string]bool{})
	}
	if err != nil && bounded.Err() == nil {
		return err
	}
	if err := errors.Join(append(upstream.errs, p.summary.Warnings...)...); err != nil {
		in.log.Warn("the run is stored, but not all of its payload", "payload", name, "error", err)
	}
	return ctx.Err()
}
