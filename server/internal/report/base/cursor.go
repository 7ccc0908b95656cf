package base

import (
	"fmt"
	"time"

	"github.com/flaketrail/flaketrail/web/view"
)

// A list in order of time has as its cursor the last item's time and id, which new items do not shift.
const timeCursorFormat = "%d_%d"

// TimeCursor returns the cursor of a list that is ordered by time, then id.
func TimeCursor(at time.Time, id int64) *string {
	return new(fmt.Sprintf(timeCursorFormat, at.UnixMicro(), id))
}

// ParseTimeCursor returns zeros for an empty cursor.
func ParseTimeCursor(cursor string) (at time.Time, id int64, err error) {
	if cursor == "" {
		return at, 0, nil
	}
	var micros int64
	_, err = fmt.Sscanf(cursor, timeCursorFormat, &micros, &id)
	if at = time.UnixMicro(micros); err != nil || id < 1 || at.Year() < 0 || at.Year() > 9999 {
		return time.Time{}, 0, view.ErrCursor
	}
	return at, id, nil
}
