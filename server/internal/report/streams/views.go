// Package streams builds the views of streams, upgrades, the front page and the status.
package streams

import "github.com/flaketrail/flaketrail/server/internal/report/base"

// Views builds this package's views. It converts to the Views of any other subject.
type Views struct{ *base.Sources }
