package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/cluster"
	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	maxOperatorSpans = 100
	maxSpanDetail    = 200
)

// timeline returns the run's steps and upgrades, and then the times when operators were in trouble.
func (e *evidence) timeline(ranked []finding) []ci.Span {
	var steps, operators []ci.Span
	for _, s := range e.log.Steps {
		if !s.Start.IsZero() {
			name := strings.TrimPrefix(s.Name, e.run.Target+"-")
			steps = append(steps, ci.Span{Kind: ci.StepSpan, Name: name, Start: s.Start, End: s.End, Failed: s.Failed, Detail: s.Exit.Text})
		}
	}
	for i, u := range e.state.history {
		if i > 0 && u.Start.After(e.run.StartedAt) && len(steps) < maxFiles {
			steps = append(steps, ci.Span{Kind: ci.StepSpan, Name: "upgrade to " + u.Version, Start: u.Start, End: cmp.Or(u.End, u.Start), Failed: !u.Completed})
		}
	}
	for _, r := range e.results {
		if r.Status == junit.Failed && strings.Contains(r.Name, "clusteroperator/") {
			for _, span := range transitions(r.Text, e.run.StartedAt) {
				span.Failed = !r.Flaked
				operators = append(operators, span)
			}
		}
	}
	for _, problem := range e.state.problems {
		if p := problem.content; p.Source == cluster.Operator && !p.Since.IsZero() {
			_, detail, _ := strings.Cut(p.Text, " ")
			operators = append(operators, ci.Span{Kind: ci.OperatorSpan, Name: p.Name, Start: p.Since, End: p.Since, Failed: true, Detail: detail})
		}
	}

	for _, f := range ranked {
		if f.final && f.kind == operatorTrouble && f.Test.Name != "" && f.Role.Fails() {
			operators = failLast(operators, f, steps)
		}
	}

	// A monitor reports a change twice: as a moment, and with how long it lasted.
	slices.SortStableFunc(operators, func(a, b ci.Span) int {
		return cmp.Or(ci.CompareBool(b.Failed, a.Failed), a.Start.Compare(b.Start), cmp.Compare(a.Name, b.Name), b.End.Compare(a.End))
	})
	operators = slices.CompactFunc(operators, func(a, b ci.Span) bool { return a.Name == b.Name && a.Start.Equal(b.Start) })
	operators = operators[:min(len(operators), maxOperatorSpans)]

	byStart := func(a, b ci.Span) int { return a.Start.Compare(b.Start) }
	slices.SortStableFunc(steps, byStart)
	slices.SortStableFunc(operators, byStart)
	spans := slices.Concat(steps, operators)
	for i, span := range spans {
		first, _, _ := strings.Cut(span.Detail, "\n")
		spans[i].Name, spans[i].Detail = buildlog.Safe(span.Name), buildlog.Safe(buildlog.Cut(first, maxSpanDetail))
	}
	return spans
}

// failLast marks the last trouble of an operator that failed its final check, even if the monitor
// excused it. If no trouble was seen, it is drawn where the first failed step ended.
func failLast(operators []ci.Span, check finding, steps []ci.Span) []ci.Span {
	var last time.Time
	for _, span := range operators {
		if span.Name == check.operator && span.Start.After(last) {
			last = span.Start
		}
	}
	for i, span := range operators {
		operators[i].Failed = span.Failed || span.Name == check.operator && span.Start.Equal(last)
	}
	if i := slices.IndexFunc(steps, func(s ci.Span) bool { return s.Failed }); last.IsZero() && i >= 0 {
		return append(operators, ci.Span{Kind: ci.OperatorSpan, Name: check.operator, Start: steps[i].End, End: steps[i].End, Failed: true, Detail: check.Excerpt})
	}
	return operators
}

// transitions returns the times when an operator went bad, from a monitor's lines such as
//
//	Jul 13 06:32:34.985 - 30s E clusteroperator/dns condition/Degraded reason/X status/True message
//
// If the test failed, it leaves out the transitions that the monitor goes on to excuse.
func transitions(text string, near time.Time) (spans []ci.Span) {
	for line := range strings.Lines(text) {
		if len(spans) > 0 && strings.Contains(line, "unwelcome but acceptable") {
			break
		}
		before, rest, found := strings.Cut(line, " clusteroperator/")
		name, detail, _ := strings.Cut(rest, " ")
		_, status, _ := strings.Cut(detail, " status/")
		bad := strings.HasPrefix(detail, "condition/Degraded") && strings.HasPrefix(status, "True") ||
			strings.HasPrefix(detail, "condition/Available") && strings.HasPrefix(status, "False")
		if !found || !bad {
			continue
		}
		if at := cluster.Stamp(strings.TrimSpace(before), near); !at.IsZero() {
			_, lasted, _ := strings.Cut(before, " - ")
			lasted, _, _ = strings.Cut(lasted, " ")
			took, _ := time.ParseDuration(lasted) // a moment has none
			spans = append(spans, ci.Span{Kind: ci.OperatorSpan, Name: name, Start: at, End: at.Add(max(took, 0)), Detail: detail})
		}
	}
	return spans
}
