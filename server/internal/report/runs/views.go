// Package runs builds the views of runs, and finds where a pasted text leads.
package runs

import "github.com/flaketrail/flaketrail/server/internal/report/base"

// Views builds this package's views. It converts to the Views of any other subject.
type Views struct{ *base.Sources }
