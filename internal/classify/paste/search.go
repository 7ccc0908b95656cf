package paste

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const (
	stepEnd = "failed to execute wrapped command"

	maxExcerptBytes = 4 << 10
	// maxRedactedBytes is more, so that no secret is cut in two before it is recognised.
	maxRedactedBytes = 4 * maxExcerptBytes
)

// A weight says how likely a failure is to be the cause of the others in its text. It goes
// by the kind of failure first, and by the logline.Weight of its line after that.
type weight int

const (
	none      weight = iota
	warning          // shown only where nothing graver is
	summary          // it says only that something else failed
	complaint        // a line without a level that speaks of trouble
	stated           // logged as an error
	failed           // a test's or a task's failure
	degraded         // an operator's condition
	stopped          // a unit failed on a node, beneath every operator
	crashed          // a panic, or a fatal line in a journal
)

type found struct {
	ci.Failure
	weight weight
	doubt  int // 1 for a unit that no journal line names: the journal is the better evidence
}

// search finds the errors in a text that may be mostly prose. The gravest are its causes.
func search(ctx context.Context, text string) ([]ci.Failure, error) {
	alone := !strings.Contains(strings.TrimSpace(text), "\n")
	var all []found
	judged := 0
	for p := range passages(splitLines(text)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !p.block && !worthJudging(p.first, judged == 0) {
			continue
		}
		if judged++; judged > MaxErrors {
			return nil, ci.Errorf(ci.ErrTooLarge, "more than %d lines of the text speak of trouble; keep only the part around the failure", MaxErrors)
		}
		passageText := strings.TrimSpace(strings.Join(p.lines, "\n"))
		if w := weigh(p, signature.Find("", passageText), alone); w != none {
			f := quoted(passageText, w)
			if w == stopped && !p.first.Framed {
				f.doubt = 1
			}
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b found) int { return cmp.Or(int(b.weight-a.weight), a.doubt-b.doubt) })
	if len(all) == 0 || all[0].weight <= stated {
		all = gravestFirst(all, text)
	}
	return withRoles(all), nil
}

// gravestFirst puts first the failure in the gravest line, as the classifier reads the text's end.
// In a step's log that line may look like prose, and is then added.
func gravestFirst(all []found, text string) []found {
	end := strings.ToValidUTF8(text[max(0, len(text)-maxRedactedBytes):], "")
	last := signature.Find("", redact.Text(end))
	at := slices.IndexFunc(all, func(f found) bool { return f.Signature.ID == last.ID })
	if at >= 0 && all[at].weight == all[0].weight {
		return slices.Concat(all[at:at+1], all[:at], all[at+1:])
	}
	if at < 0 && strings.Contains(end, stepEnd) && signature.Troubled(last.Statement) && !signature.Noise(last.Statement) {
		return append([]found{quoted(last.Statement, stated)}, all...)
	}
	return all
}

// withRoles takes failures, the gravest first.
func withRoles(all []found) []ci.Failure {
	var failures []ci.Failure
	for _, f := range all {
		top := all[0].weight
		if f.weight == warning && top > warning {
			break
		}
		// Tests fail and operators degrade side by side; of a program's errors, only the last is a cause.
		if f.Role = ci.Effect; f.weight == top && (top >= failed || len(failures) == 0) {
			f.Role = ci.Cause
		}
		failures = append(failures, f.Failure)
	}
	return failures
}

// worthJudging spares most lines the classifier. The opening line of a text may
// be a well-known failure that holds no word of trouble.
func worthJudging(line logline.Line, opening bool) bool {
	telling := opening || line.Level != logline.Info && line.Weight(signature.Troubled(line.Text)) > logline.Plain
	return telling && !signature.Noise(line.Text) && (line.Framed || !isProse(line.Text))
}

// quoted classifies the excerpt and not the text, as is done for a stored failure.
func quoted(text string, w weight) found {
	excerpt := buildlog.Cut(redact.Text(buildlog.Cut(text, maxRedactedBytes)), maxExcerptBytes)
	return found{Failure: ci.Failure{Signature: signature.Of("", excerpt), Excerpt: excerpt}, weight: w}
}

// weigh returns none unless a program wrote the passage and it tells of trouble.
// A text of one line is more likely to be an error than a line of a report is.
func weigh(p passage, f signature.Finding, alone bool) weight {
	line := p.first
	troubled := signature.Troubled(line.Text)
	own := line.Weight(troubled)
	switch {
	case line.Level == logline.Info && !p.block && !alone:
		return none
	case f.Kind == signature.Panic:
		return crashed
	case f.Kind == signature.Unit:
		return stopped
	case f.Kind != signature.Condition && !p.block && !line.Framed && line.Level == logline.Unstated && isSentence(line.Text):
		return none
	case f.Kind == signature.Summary:
		return summary
	case line.Process == "systemd":
		return none // it repeats a unit's failure in other words
	case line.Interval && line.Level < logline.Error && f.Kind != signature.Known && !troubled:
		return none
	case f.Kind == signature.Condition && (p.block || alone || signature.Troubled(f.Title) || troubled):
		return degraded
	case p.block, f.Kind == signature.Known && line.Level != logline.Warning:
		return failed
	case own == logline.Final && line.Process != "":
		return crashed
	case own >= logline.Stated:
		return stated
	case own == logline.Warned:
		return warning
	case own == logline.Hint && (line.Framed && !hasPrefix(p.lines[0], "INFO[") || isErrorChain(line.Text) || alone && hasMachineValues(f)):
		return complaint
	}
	return none
}
