package routes

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// bind fills a query from a request's path and its parameters, which may be a form's. It goes by the
// tags that huma reads for the API: path, query, default, enum, minimum and maximum. The tag page
// gives a page a default of its own, and page:"-" leaves the field to the API.
func bind[Q any](r *http.Request, query url.Values) (Q, error) {
	var q Q
	v := reflect.ValueOf(&q).Elem()
	for _, field := range reflect.VisibleFields(v.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		if field.Type == reflect.TypeFor[[]string]() {
			v.FieldByIndex(field.Index).Set(reflect.ValueOf(query[name]))
			continue
		}
		text := cmp.Or(query.Get(name), field.Tag.Get("page"), field.Tag.Get("default"))
		if path := field.Tag.Get("path"); path != "" {
			name, text = path, pathValue(r, path)
		}
		if name == "" || text == "" || field.Tag.Get("page") == "-" {
			continue
		}
		if err := setField(v.FieldByIndex(field.Index), field.Tag, text); err != nil {
			return q, ci.Errorf(ci.ErrInvalid, "%s is %q, but must be %w", name, text, err)
		}
	}
	return q, nil
}

// setField's errors complete "must be".
func setField(v reflect.Value, tag reflect.StructTag, text string) error {
	if enum := tag.Get("enum"); enum != "" && !slices.Contains(strings.Split(enum, ","), text) {
		return fmt.Errorf("one of %s", strings.ReplaceAll(enum, ",", ", "))
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%t or %t", true, false)
		}
		v.SetBool(b)
	case reflect.Int, reflect.Int64:
		low, high := cmp.Or(tag.Get("minimum"), "-2147483648"), cmp.Or(tag.Get("maximum"), "2147483647")
		lowest, _ := strconv.ParseInt(low, 10, 64)
		highest, _ := strconv.ParseInt(high, 10, 64)
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < lowest || n > highest {
			return fmt.Errorf("a whole number from %s to %s", low, high)
		}
		v.SetInt(n)
	default:
		panic("a page cannot bind a field of type " + v.Type().String())
	}
	return nil
}

// pathValue returns a route's parameter. chi leaves it escaped when the path holds an escaped slash or the like.
func pathValue(r *http.Request, name string) string {
	value := chi.URLParam(r, name)
	if unescaped, err := url.PathUnescape(value); err == nil && r.URL.RawPath != "" {
		return unescaped
	}
	return value
}
