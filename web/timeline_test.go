package web

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestALongTimelineKeepsTheStepThatNeverEnded(t *testing.T) {
	t.Parallel()
	start := time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)
	end := start.Add(time.Hour)
	spans := []ci.Span{{Kind: ci.StepSpan, Name: "install", Start: start, End: end}, {Kind: ci.StepSpan, Name: "hung", Start: end, End: end}}
	for i := range 20 {
		spans = append(spans, ci.Span{Kind: ci.StepSpan, Name: fmt.Sprint("quick-", i), Start: start, End: start.Add(time.Second)})
	}
	s := newSchedule(spans)
	if s.brief != 20 || !slices.ContainsFunc(s.tracks, func(t track) bool { return t.name == "hung" }) {
		t.Errorf("left out %d steps, and drew %v", s.brief, s.tracks)
	}
}
