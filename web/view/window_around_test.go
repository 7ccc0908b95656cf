package view

import (
	"testing"
	"time"
)

func TestWindowAround(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 6, n, 12, 0, 0, 0, time.UTC) }
	for name, c := range map[string]struct {
		first, last, newest time.Time
		want                string
	}{
		"recent":                  {day(10), day(12), day(20), HistoryWindow},
		"long past":               {day(1), day(10), day(60), "2026-05-18..2026-06-24"},
		"one day, widened to 30":  {day(1), day(1), day(60), "2026-05-16..2026-06-15"},
		"began long ago, is open": {day(1), day(28), day(28), "2026-05-18..2026-06-28"},
		"a link keeps its dates":  {day(1), day(1), time.Time{}, "2026-05-16..2026-06-15"},
	} {
		if got := WindowAround(c.first, c.last, c.newest); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
