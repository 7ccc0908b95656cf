package ingest_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
)

// start runs an ingester on a schedule until the test ends.
func (r *rig) start(schedule string) *ingest.Ingester {
	in := r.ingester()
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := in.Run(ctx, ingest.RunOptions{Schedule: schedule}); err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(func() { stop(); running.Wait() })
	return in
}

func TestTheScheduleOutlastsAnUpstreamOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallCI())
	r.SetTrouble(citest.Trouble{Down: http.StatusBadGateway})
	r.start("@every 1s")
	r.await(`SELECT count(*) = 2 FROM sources WHERE error LIKE '%502%'`)
	r.SetTrouble(citest.Trouble{})
	r.await(`SELECT count(*) = 2 FROM sources WHERE error = '' AND kind <> 'tracker'`)
	r.want(`SELECT count(*) FROM runs`, "12")
}

func TestIngestersThatShareAScheduleMakeEachPassOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.start("@every 1s")
	r.start("@every 1s")
	// Each also makes a pass of its own at its start, which falls on no whole second.
	const scheduled = `FROM river_job WHERE kind = 'pass' AND args->>'due' NOT LIKE '%.%'`
	r.await(`SELECT count(*) >= 3 ` + scheduled)
	r.want(`SELECT count(*) - count(DISTINCT args) `+scheduled, "0")
}

func TestAPassThatPanicsIsReported(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	reported := make(chan struct{})
	// The logger is the one part of a scheduled pass that a test supplies.
	r.opts.Logger = slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch {
		case a.Value.String() == "pass done":
			panic("out of range")
		case a.Key == "panic":
			close(reported)
		}
		return a
	}}))
	r.start("@yearly")
	select {
	case <-reported:
	case <-time.After(time.Minute):
		t.Error("the panic was not logged")
	}
}

func TestCheckSchedule(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"*/10 * * * *": "", "@hourly": "", "10m": "no cron schedule", "0 0 30 2 *": "never comes", "TZ=UTC": "only a time zone",
	} {
		if err := ingest.CheckSchedule(expression); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("CheckSchedule(%q) = %v; want %q", expression, err, want)
		}
	}
}

func TestMoreWorkersThanTheQueueTakesAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, citest.New())
	r.opts.Workers = 10_001
	if _, err := ingest.New(r.opts); !errors.Is(err, ci.ErrInvalid) {
		t.Errorf("New = %v; want ErrInvalid", err)
	}
}
