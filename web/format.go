package web

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web/view"
)

// roughDuration formats a length of time to about two figures.
func roughDuration(d time.Duration) string {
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
	return phrase.Count(int(d.Hours()/24), "day")
}

// timestamp formats a time for a table's text: it sorts, and spreadsheets read it. The zero time is empty.
func timestamp(t time.Time) string {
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

// compactTag is a payload's tag without the parts that never differ in a list.
func compactTag(name string) string {
	tag, ok := ci.ParseTag(name)
	if !ok || tag.BuiltAt.IsZero() {
		return name
	}
	return strings.Replace(tag.Stream, ".0-0.", " ", 1) + " " + ShortTag(name)
}

var jobAffix = regexp.MustCompile(`^(periodic-ci-openshift-((release|multiarch)-(master|main)-)?|release-openshift-)|-release-openshift-release-analysis-aggregator$`)

// ShortJob is a job's name without the start or end that nearly all jobs share.
func ShortJob(name string) string { return jobAffix.ReplaceAllString(name, "") }

// dimensionName is a dimension of a variant in words.
func dimensionName(d ci.Dimension) string { return capital(strings.ReplaceAll(string(d), "_", " ")) }

// variantWords names each value of a filter with its dimension, such as "topology single".
func variantWords(filter ci.VariantFilter) []string {
	set := only(ci.Dimensions, func(d ci.Dimension) bool { return filter[d] != "" })
	return view.Map(set, func(d ci.Dimension) string { return strings.ToLower(dimensionName(d)) + " " + filter[d] })
}

// capital is for our own words, which are ASCII.
func capital(word string) string {
	if word == "" {
		return ""
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

var (
	phaseTones   = map[ci.PayloadPhase]Tone{ci.Accepted: Good, ci.Rejected: Bad, ci.NeverBuilt: Warn, ci.Pending: Info, ci.Ready: Info}
	outcomeTones = map[ci.Outcome]Tone{ci.Success: Good, ci.Failed: Bad, ci.Errored: Warn, ci.Running: Info}
)

func phaseTone(phase ci.PayloadPhase) Tone { return cmp.Or(phaseTones[phase], Unknown) }

func outcomeTone(outcome ci.Outcome) Tone { return cmp.Or(outcomeTones[outcome], Unknown) }

// percent is a position in an SVG, as a share of its width or height.
func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) + "%" }
