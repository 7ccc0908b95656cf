// Package trends builds the views of flakes, tests and jobs, and lists the runs behind a bisection's counts.
package trends

import "github.com/flaketrail/flaketrail/server/internal/report/base"

// Views builds this package's views. It converts to the Views of any other subject.
type Views struct{ *base.Sources }
