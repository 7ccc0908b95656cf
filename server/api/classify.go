package api

import (
	"context"
	"net/http"
	"time"

	"github.com/flaketrail/flaketrail/internal/classify/paste"
	"github.com/flaketrail/flaketrail/web/view"
)

func (a *api) classifyRoutes() {
	op := route{"/classify", "classify", "Signatures", "Find the signatures and references in a log, a JUnit file or a bug report"}.operation(http.MethodPost)
	op.MaxBodyBytes, op.BodyReadTimeout = paste.MaxBytes, time.Minute
	handle(a, op, func(ctx context.Context, in *struct{ Body view.Paste }) (*reply[view.Classification], error) {
		c, err := a.Report.Classify(ctx, in.Body)
		return &reply[view.Classification]{c}, err
	})
}
