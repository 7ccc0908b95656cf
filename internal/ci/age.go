package ci

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours. Stored times are in UTC, which has no longer or shorter days.
const Day = 24 * time.Hour

// The thresholds at which pages warn of old data, and announcements tell of it.
const (
	// StaleAfter is how long a source may go unread, unless --stale-after says otherwise.
	// It is well beyond the default time between two syncs.
	StaleAfter = 3 * time.Hour
	// QuietAfter is how long sources may answer without a new run. Nightlies can pause for a day.
	QuietAfter = 2 * Day
)

// RunsStartWithin is how long after a payload is built its runs are taken to have started.
const RunsStartWithin = Day

const (
	// HistorySpan is the least time that the history of one fault covers.
	HistorySpan = 30 * Day
	// HistoryMargin is how much history goes before an onset, and how long a payload may wait for its runs.
	HistoryMargin = 14 * Day
)

// HistoryAround returns the span in which to look at something that lasted from first to last: a margin
// on either side, and at least HistorySpan. It ends with the newest run if that is known and comes sooner.
func HistoryAround(first, last, newest time.Time) (since, until time.Time) {
	since, until = first.Add(-HistoryMargin), last.Add(HistoryMargin)
	if newest.Before(until) && newest.After(first) {
		until = newest
	}
	if until.Sub(since) < HistorySpan {
		since = until.Add(-HistorySpan)
	}
	return since, until
}

// MaxAge keeps arithmetic on an age far from overflow.
const MaxAge = 100 * 365 * Day

var daysOrWeeks = regexp.MustCompile(`^(\d{1,5})\s*(d|days?|w|weeks?)$`)

// ParseAge reads a positive age of at most 100 years: whole days or weeks (14d, 8 weeks), or a Go duration (36h, 90m).
func ParseAge(text string) (time.Duration, error) {
	duration := strings.ToLower(strings.TrimSpace(text))
	if m := daysOrWeeks.FindStringSubmatch(duration); m != nil {
		days, _ := strconv.Atoi(m[1])
		if m[2][0] == 'w' {
			days *= 7
		}
		duration = strconv.Itoa(24*days) + "h"
	}
	age, err := time.ParseDuration(duration)
	if err != nil || age <= 0 || age > MaxAge {
		return 0, Errorf(ErrInvalid, "%q is not an age such as 36h, 14d or 8w", text)
	}
	return age, nil
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
