package store

import (
	"encoding/json"
	"strings"
)

// storable returns s without what Postgres's text refuses: NUL and invalid UTF-8.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// orNull turns a zero value into SQL's NULL.
func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// orEmpty keeps a nil slice from being stored as NULL.
func orEmpty[T any](s []T) []T {
	if s == nil {
		return []T{}
	}
	return s
}

// jsonList returns a slice as jsonb accepts it: never null, and without NUL.
func jsonList[T any](items []T) storableJSON[T] { return storableJSON[T]{orEmpty(items)} }

type storableJSON[T any] struct{ items []T }

// Escaped backslashes are passed over, so that the text \u0000 is not taken for a NUL.
var withoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

func (l storableJSON[T]) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(l.items)
	return []byte(withoutNUL.Replace(string(text))), err
}

func storableAll(texts []string) []string {
	clean := make([]string, len(texts))
	for i, text := range texts {
		clean[i] = storable(text)
	}
	return clean
}
