// Package api serves the JSON twins of the pages under /api/v1, and describes them in OpenAPI.
package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/server/internal/problem"
	"github.com/flaketrail/flaketrail/server/internal/report"
)

// Prefix is the path under which every route lies.
const Prefix = "/api/v1"

const schemaPrefix = "#/components/schemas/"

// huma says only "validation failed" in an error's detail, which is all that most callers show.
// Its one way to change that is this variable.
func init() {
	plain := huma.NewError
	huma.NewError = func(status int, detail string, faults ...error) huma.StatusError {
		for _, fault := range faults {
			if d, ok := errors.AsType[*huma.ErrorDetail](fault); ok {
				detail += "; " + d.Location + ": " + d.Message
			}
		}
		return plain(status, detail, faults...)
	}
}

// Queue is the work that a request can ask of the ingester.
type Queue interface {
	// Ingest stores the run at a pasted URL.
	Ingest(ctx context.Context, url string) (ci.RunKey, error)
	// Retry queues a run that was set aside.
	Retry(ctx context.Context, key ci.RunKey) error
	// Reanalyse asks for the analysis to catch up, as after a change of rules.
	Reanalyse(ctx context.Context) error
}

// Options are what the routes work with.
type Options struct {
	Report *report.Reporter
	Queue  Queue
	Logger *slog.Logger
}

type api struct {
	Options
	huma huma.API
}

// Mount adds the routes to a router, and returns their description.
func Mount(router chi.Router, opts Options) *huma.OpenAPI {
	config := huma.DefaultConfig("flaketrail", "1")
	config.Info.Description = "Flakes and regressions in OpenShift's upgrade CI."
	config.OpenAPIPath = Prefix + "/openapi"
	// huma's own reference page loads a script from outside, and its hooks add a $schema to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	a := &api{Options: opts, huma: humachi.New(router, config)}

	a.watchRoutes()
	a.streamRoutes()
	a.payloadRoutes()
	a.runRoutes()
	a.signatureRoutes()
	a.bugRoutes()
	a.searchRoutes()
	a.ruleRoutes()
	a.classifyRoutes()
	a.regressionRoutes()
	a.trendRoutes()

	allowNulls(config.Components.Schemas)
	return a.huma.OpenAPI()
}

// route describes an operation. The tag groups it in the reference.
type route struct{ path, id, tag, summary string }

// reply is an answer's body, as huma wants it.
type reply[V any] struct{ Body V }

// get registers a route that answers a query with a view.
func get[Q, V any](a *api, r route, build func(context.Context, Q) (V, error)) {
	send(a, http.MethodGet, r, build)
}

// send is get for any method. The request's JSON is the field Body of Q.
func send[Q, V any](a *api, method string, r route, build func(context.Context, Q) (V, error)) {
	handle(a, r.operation(method), func(ctx context.Context, q *Q) (*reply[V], error) {
		v, err := build(ctx, *q)
		return &reply[V]{v}, err
	})
}

func (r route) operation(method string) huma.Operation {
	return huma.Operation{Method: method, Path: Prefix + r.path, OperationID: r.id, Tags: []string{r.tag}, Summary: r.summary}
}

// handle is huma.Register with our kinds of error, for a route that needs its own status, headers or limits.
func handle[In, Out any](a *api, op huma.Operation, handler func(context.Context, *In) (*Out, error)) {
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handler(ctx, in)
		if err != nil {
			p := problem.Of(ctx, a.Logger, err)
			return nil, huma.NewError(p.Status, p.Detail)
		}
		return out, nil
	})
}
