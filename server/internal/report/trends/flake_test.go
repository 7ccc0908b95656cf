package trends

import (
	"testing"

	"github.com/flaketrail/flaketrail/internal/analysis"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

func TestTrendDirection(t *testing.T) {
	t.Parallel()
	// A digit is the flakes in a step of ten runs, and a space is a step without runs.
	for steps, want := range map[string]view.Direction{
		"00000005555555": view.Rising,
		"00000000000099": view.Rising,
		"0000000999    ": view.Rising,
		"55555550000000": view.Falling,
		"12121212321232": view.Flat,
		"00000009990000": view.Flat,
		"99999000000099": view.Flat,
		"       0000099": "",
	} {
		var trend store.Trend
		for i, digit := range steps {
			if digit != ' ' {
				trend[i] = store.Results{Runs: 10, Flaked: int(digit - '0')}
			}
		}
		if got := view.Value(trendOf(&trend, analysis.FlakedRuns).Direction); got != want {
			t.Errorf("%q is %q, want %q", steps, got, want)
		}
	}
}
