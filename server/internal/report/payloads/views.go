// Package payloads builds the views of payloads, comparisons and bisections.
package payloads

import "github.com/flaketrail/flaketrail/server/internal/report/base"

// Views builds this package's views. It converts to the Views of any other subject.
type Views struct{ *base.Sources }
