// Package view holds what each page shows and the query that asks for it. The
// same structs are the API's JSON, so a page and its twin cannot drift apart.
//
// An absent value is a nil pointer, which is null in JSON. A query's fields
// carry path and query tags, which both the pages and the API bind.
package view

// OrNil returns nil for the zero value, and otherwise a pointer to v.
func OrNil[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// Value returns what p points to, or the zero value.
func Value[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}

// Map converts each item. The result is never nil, so an empty list is [] in JSON.
func Map[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// All returns items, or an empty list in place of nil.
func All[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
