// Package migrations holds the schema as numbered goose files. A released file is never edited.
package migrations

import "embed"

// FS holds every migration.
//
//go:embed *.sql
var FS embed.FS
