package api

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/flaketrail/flaketrail/web/view"
)

// Reference puts an OpenAPI document into the shape of the reference page.
func Reference(doc *huma.OpenAPI) view.Reference {
	var ref view.Reference
	shared := filterParameters()
	for _, at := range slices.Sorted(maps.Keys(doc.Paths)) {
		item := doc.Paths[at]
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op == nil {
				continue
			}
			route := view.Route{ID: op.OperationID, Method: op.Method, Path: at, Summary: op.Summary, Description: op.Description}
			if len(op.Tags) > 0 {
				route.Group = op.Tags[0]
			}
			var filters []view.Field
			for _, p := range op.Parameters {
				field := describeField(p.Name, p.Schema)
				field.Doc, field.Required = cmp.Or(p.Description, field.Doc), p.Required
				if p.In == "query" && shared[p.Name] == field.Doc && field.Doc != "" {
					filters = append(filters, field)
				} else {
					route.Parameters = append(route.Parameters, field)
				}
			}
			if route.Filtered = len(filters) == len(shared); route.Filtered {
				ref.Filters = filters
			} else {
				route.Parameters = append(route.Parameters, filters...)
			}
			if op.RequestBody != nil {
				route.Takes = describeContent(op.RequestBody.Content)
			}
			for status, response := range op.Responses {
				if strings.HasPrefix(status, "2") {
					route.Gives = describeContent(response.Content)
				}
			}
			route.Try = strings.HasPrefix(op.OperationID, "list-") && !slices.ContainsFunc(route.Parameters, func(f view.Field) bool { return f.Required })
			ref.Routes = append(ref.Routes, route)
		}
	}
	slices.SortStableFunc(ref.Routes, func(a, b view.Route) int { return cmp.Compare(a.Group, b.Group) })

	schemas := doc.Components.Schemas.Map()
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		object := view.Object{Name: name}
		for _, key := range slices.Sorted(maps.Keys(schemas[name].Properties)) {
			object.Fields = append(object.Fields, describeField(key, schemas[name].Properties[key]))
		}
		ref.Objects = append(ref.Objects, object)
	}
	return ref
}

// filterParameters returns the description of each parameter of view.Filter, by name.
func filterParameters() map[string]string {
	docs := map[string]string{}
	for field := range reflect.TypeFor[view.Filter]().Fields() {
		docs[field.Tag.Get("query")] = field.Tag.Get("doc")
	}
	return docs
}

func describeContent(content map[string]*huma.MediaType) *view.Type {
	if media := content["application/json"]; len(content) == 1 && media != nil && media.Schema != nil {
		return new(describeType(media.Schema))
	}
	if len(content) == 0 {
		return nil
	}
	return &view.Type{Name: strings.Join(slices.Sorted(maps.Keys(content)), ", ")}
}

func describeField(name string, s *huma.Schema) view.Field {
	field := view.Field{Name: name, Type: describeType(s), Doc: s.Description}
	for _, value := range s.Enum {
		if text, ok := value.(string); ok {
			field.Values = append(field.Values, text)
		}
	}
	if s.Default != nil {
		field.Default = fmt.Sprint(s.Default)
	}
	return field
}

func describeType(s *huma.Schema) view.Type {
	if len(s.AnyOf) > 0 {
		t := describeType(s.AnyOf[0])
		t.Nullable = true
		return t
	}
	if s.Ref != "" {
		return view.Type{Name: path.Base(s.Ref), Object: true}
	}
	if s.Items != nil {
		t := describeType(s.Items)
		t.Within = "list of " + t.Within
		return t
	}
	if values, ok := s.AdditionalProperties.(*huma.Schema); ok {
		t := describeType(values)
		t.Within = "map of " + t.Within
		return t
	}
	if s.Format == "date-time" {
		return view.Type{Name: "time", Nullable: s.Nullable}
	}
	return view.Type{Name: cmp.Or(s.Type, "any"), Nullable: s.Nullable}
}
