// Package bugs builds the views of bugs, drafts and the triage list.
package bugs

import "github.com/flaketrail/flaketrail/server/internal/report/base"

// Views builds this package's views. It converts to the Views of any other subject.
type Views struct{ *base.Sources }
