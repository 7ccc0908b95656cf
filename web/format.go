package web

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Percent formats a share. It never rounds to 0% or 100% what is neither.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.005:
		return "<1%"
	case share < 1 && share >= 0.995:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Number formats a count with thousands separators.
func Number(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Count formats a count with a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Duration formats a length of time to about two figures.
func Duration(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", max(0, int(d.Seconds())))
	case d < time.Hour:
		return fmt.Sprintf("%d min", int(d.Minutes()))
	case d < 10*time.Hour && int(d.Minutes())%60 > 0:
		return fmt.Sprintf("%d h %d min", int(d.Hours()), int(d.Minutes())%60)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", int(d.Hours()))
	}
	return Count(int(d.Hours()/24), "day")
}

// Timestamp formats a time for a table's text: it sorts, and spreadsheets read it. The zero time is empty.
func Timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// ShortTag is a payload's tag without its stream and year, for where those are plain.
func ShortTag(name string) string {
	tag, ok := ci.ParseTag(name)
	if !ok || tag.BuiltAt.IsZero() {
		return name
	}
	return tag.BuiltAt.Format("01-02-150405")
}

// CompactTag is a payload's tag without the parts that never differ in a list.
func CompactTag(name string) string {
	tag, ok := ci.ParseTag(name)
	if !ok || tag.BuiltAt.IsZero() {
		return name
	}
	return strings.Replace(tag.Stream, ".0-0.", " ", 1) + " " + ShortTag(name)
}

var jobAffix = regexp.MustCompile(`^(periodic-ci-openshift-((release|multiarch)-(master|main)-)?|release-openshift-)|-release-openshift-release-analysis-aggregator$`)

// ShortJob is a job's name without the start or end that nearly all jobs share.
func ShortJob(name string) string { return jobAffix.ReplaceAllString(name, "") }

// Clip shortens text to at most n characters.
func Clip(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		return strings.TrimSpace(string(runes[:n-1])) + "…"
	}
	return text
}

// DimensionName is a dimension of a variant in words.
func DimensionName(d ci.Dimension) string { return capital(strings.ReplaceAll(string(d), "_", " ")) }

// capital is for our own words, which are ASCII.
func capital(word string) string {
	if word == "" {
		return ""
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// PhaseTone is the tone of a payload's phase.
func PhaseTone(phase ci.PayloadPhase) Tone {
	switch phase {
	case ci.Accepted:
		return Good
	case ci.Rejected:
		return Bad
	case ci.NeverBuilt:
		return Warn
	case ci.Pending, ci.Ready:
		return Info
	}
	return Unknown
}

func outcomeTone(outcome ci.Outcome) Tone {
	switch outcome {
	case ci.Success:
		return Good
	case ci.Failed:
		return Bad
	case ci.Errored:
		return Warn
	case ci.Running:
		return Info
	}
	return Unknown
}

// percent is a position in an SVG, as a share of its width or height.
func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) + "%" }
