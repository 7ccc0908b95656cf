package view

import (
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// WindowAround is the window in which a page opens on something that lasted from first to last. That is HistoryWindow
// if it began lately, counted from the newest run. Newest is zero for a link that must keep its dates.
func WindowAround(first, last, newest time.Time) string {
	if !newest.IsZero() && newest.Sub(first) <= ci.HistorySpan-ci.HistoryMargin {
		return HistoryWindow
	}
	return DateWindow(ci.HistoryAround(first, last, newest))
}
