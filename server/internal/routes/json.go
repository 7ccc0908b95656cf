package routes

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/server/internal/problem"
)

// APIPrefix is the path under which every JSON route lies.
const APIPrefix = "/api/v1"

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

func newAPI(router chi.Router) huma.API {
	config := huma.DefaultConfig("flaketrail", "1")
	config.Info.Description = "Flakes and regressions in OpenShift's upgrade CI."
	config.OpenAPIPath = APIPrefix + "/openapi"
	// huma's own reference page loads a script from outside, and its hooks add a $schema to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	return humachi.New(router, config)
}

// route describes an operation. The tag groups it in the reference.
type route struct{ path, id, tag, summary string }

// reply is an answer's body, as huma wants it.
type reply[V any] struct{ Body V }

// get registers a JSON route that answers a query with a view. Use twin where a page shows the same view.
func get[Q, V any](s *site, r route, build func(context.Context, Q) (V, error)) {
	send(s, r.operation(http.MethodGet), build)
}

// send is get for any operation. The request's JSON is the field Body of Q.
func send[Q, V any](s *site, op huma.Operation, build func(context.Context, Q) (V, error)) {
	handle(s, op, func(ctx context.Context, q *Q) (*reply[V], error) {
		v, err := build(ctx, *q)
		return &reply[V]{v}, err
	})
}

func (r route) operation(method string) huma.Operation {
	return huma.Operation{Method: method, Path: APIPrefix + r.path, OperationID: r.id, Tags: []string{r.tag}, Summary: r.summary}
}

// download is a file that a browser saves.
type download struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

// getFile registers a route that answers with a file of a media type, which huma would describe as JSON.
func getFile[Q any](s *site, r route, mediaType string, build func(context.Context, Q) (name string, body []byte, err error)) {
	op := r.operation(http.MethodGet)
	op.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: huma.TypeString}}}}}
	handle(s, op, func(ctx context.Context, q *Q) (*download, error) {
		name, body, err := build(ctx, *q)
		return &download{mediaType, mime.FormatMediaType("attachment", map[string]string{"filename": name}), body}, err
	})
}

// handle is huma.Register with our kinds of error, for a route that needs its own headers.
func handle[In, Out any](s *site, op huma.Operation, handler func(context.Context, *In) (*Out, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handler(ctx, in)
		if err != nil {
			p := problem.Of(ctx, s.Logger, err)
			return nil, huma.NewError(p.Status, p.Detail)
		}
		return out, nil
	})
}

// allowNulls mends the places where huma does not know that a nil pointer is
// null: a pointer to an object, to an enum or to a map.
func allowNulls(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		t := schemas.TypeFromRef("#/components/schemas/" + name)
		if t == nil || t.Kind() != reflect.Struct {
			continue
		}
		for _, field := range reflect.VisibleFields(t) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := schema.Properties[key]
			switch {
			case property == nil || field.Type.Kind() != reflect.Pointer:
				continue
			case property.Ref != "":
				property.AnyOf, property.Ref = []*huma.Schema{{Ref: property.Ref}, {Type: "null"}}, ""
			case len(property.Enum) > 0:
				property.Enum = append(property.Enum, nil)
			default:
				property.Nullable = true
			}
			property.PrecomputeMessages()
		}
	}
}
