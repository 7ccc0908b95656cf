// Package signatures builds the views of signatures, with their regressions, fixes and suggested bugs.
package signatures

import "github.com/flaketrail/flaketrail/server/internal/report/base"

// Views builds this package's views. It converts to the Views of any other subject.
type Views struct{ *base.Sources }
