package view

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestParseWindow(t *testing.T) {
	newest := time.Date(2026, 7, 13, 10, 0, 0, 0, time.UTC)
	at := func(p *time.Time) string {
		if p == nil {
			return ""
		}
		return p.Format("01-02 15h")
	}
	for text, want := range map[string]string{
		"": "..", "all": "..", "36h": "07-11 22h..", "1d": "07-12 10h..", "1w": "07-06 10h..",
		PinWindow("2d", newest.Add(-ci.Day)): "07-10 10h..", "2026-07-01..2026-07-01": "07-01 00h..07-02 00h",
	} {
		w, err := ParseWindow(text, newest)
		if got := at(w.Since) + ".." + at(w.Until); err != nil || got != want {
			t.Errorf("ParseWindow(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"14", "d", "0d", "-1d", "1.5d", "99999999999d", "2026-07-02..2026-07-01", "2026-07-01..", "..."} {
		if _, err := ParseWindow(text, newest); !errors.Is(err, ci.ErrInvalid) {
			t.Errorf("ParseWindow(%q): %v, want it refused", text, err)
		}
	}
}

func TestPagesOpenInTheDefaultWindows(t *testing.T) {
	for query, want := range map[reflect.Type]string{reflect.TypeFor[Filter](): ListWindow, reflect.TypeFor[RegressionsQuery](): HistoryWindow} {
		if field, _ := query.FieldByName("Window"); field.Tag.Get("page") != want {
			t.Errorf("%s opens in %q, want %s", query, field.Tag.Get("page"), want)
		}
	}
	if age, err := ci.ParseAge(HistoryWindow); age != ci.HistorySpan {
		t.Errorf("HistoryWindow is %v (%v), but ci.HistorySpan is %v", age, err, ci.HistorySpan)
	}
}

func TestRateInterval(t *testing.T) {
	// Wilson's bounds solve (p̂ - p)² = z² p (1 - p) / n.
	for _, c := range []struct {
		failures, runs int
		want           string
	}{{0, 5, "0.000-0.351"}, {3, 5, "0.272-0.857"}, {5, 5, "0.649-1.000"}, {50, 100, "0.419-0.581"}} {
		r := NewRate(c.failures, c.runs)
		if got := fmt.Sprintf("%.3f-%.3f", *r.Low, *r.High); got != c.want {
			t.Errorf("%d of %d: %s, want %s", c.failures, c.runs, got, c.want)
		}
	}
}
