package ci

import (
	"errors"
	"testing"
	"time"
)

func TestParseAge(t *testing.T) {
	const typed = " 14 Days "
	for text, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "36h": 36 * time.Hour, "1h30m": 90 * time.Minute, "14d": 14 * Day, typed: 14 * Day, "8w": 56 * Day,
	} {
		if got, err := ParseAge(text); got != want || err != nil {
			t.Errorf("ParseAge(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "14", "d", "0d", "0", "-1h", "1.5d", "99999d", "99999w", "3 months"} {
		if _, err := ParseAge(text); !errors.Is(err, ErrInvalid) {
			t.Errorf("ParseAge(%q): %v, want it refused", text, err)
		}
	}
}
