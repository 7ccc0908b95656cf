package paste

import (
	"cmp"
	"context"
	"regexp"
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
	aside            // the reporter says that it is beside the point
	summary          // it says only that something else failed
	timedOut         // a logged timeout
	stalled          // a test or an operator that only waited in vain
	complaint        // a line without a level that speaks of trouble
	stated           // logged as an error
	failed           // a test's or a task's failure
	degraded         // an operator's condition
	stopped          // a unit failed on a node, beneath every operator
	crashed          // a panic, or a fatal line of klog or in a journal
)

type found struct {
	ci.Failure
	weight  weight
	doubt   int // 1 for a unit or an error without a logger's prefix: a log is the better evidence
	section section
}

// search finds the errors in a text that may be mostly prose. The gravest are its causes.
func search(ctx context.Context, text string, by authors) ([]ci.Failure, error) {
	lines := statements(text, by)
	alone := !strings.Contains(strings.TrimSpace(strings.Join(lines, "\n")), "\n")
	parts := sections(lines, by, strings.Contains(text, stepEnd))
	var all []found
	judged, part := 0, 0
	for p := range passages(lines) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p.author = by.of(lines[p.at])
		if !p.block && !worthJudging(p, judged == 0) {
			continue
		}
		if judged++; judged > MaxErrors {
			return nil, ci.Errorf(ci.ErrTooLarge, "more than %d lines of the text speak of trouble; keep only the part around the failure", MaxErrors)
		}
		passageText := strings.TrimSpace(strings.Join(p.lines, "\n"))
		finding := signature.Find("", passageText)
		w := weigh(p, finding, alone)
		if w == none {
			continue
		}
		for parts[part].to <= p.at {
			part++
		}
		f := quoted(passageText, discount(w, p, finding, parts[part]))
		if f.section = parts[part]; (w == stopped || w == stated) && !p.first.Framed {
			f.doubt = 1
		}
		all = append(all, f)
	}
	slices.SortStableFunc(all, func(a, b found) int { return cmp.Or(int(b.weight-a.weight), a.doubt-b.doubt) })
	if len(all) == 0 {
		return withRoles(gravestFirst(nil, text)), nil
	}
	if top := all[0]; top.weight <= stated && top.weight != stalled {
		// A report begins with what it is about, so its first section counts. Within that, a program's last error does.
		all = gravestFirst(all, strings.Join(lines[top.section.from:top.section.to], "\n"))
	}
	return withRoles(all), nil
}

// waits are the words of a title that tells only that something did not happen in time.
var waits = regexp.MustCompile(`(?i)timed out (?:wait|after|progress)|timeout waiting|deadline ?exceeded|not making progress|cannot roll out|(?:not|yet) ready|waiting for|` +
	`(?:are|is) unavailable|(?:un|have |no )available (?:replicas|pods)|minimum availability|CrashLoopBackOff|back-off.* restarting|` +
	`is degraded$|is not available|in time$|no (?:\S+ )?pods available|no node runs|latest revision`)

// generalities are the version operator's words for a whole class of errors.
var generalities = regexp.MustCompile(`may not be safe to|the update could not be applied|could not download the update|is experiencing an error`)

// discount lowers the weight of an aside, of a generality, and of a timeout or a hung rollout, which any other error may explain.
func discount(w weight, p passage, f signature.Finding, in section) weight {
	switch {
	case in.aside:
		return min(w, aside)
	case generalities.MatchString(f.Title):
		return min(w, summary)
	case w <= summary || w >= stopped || !waits.MatchString(f.Title):
		return w
	case w >= failed:
		return stalled
	case p.first.Framed && strings.Contains(p.lines[0], ".go:"):
		return complaint // what a pod waited for explains why others wait for the pod
	}
	return timedOut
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
	if at < 0 && strings.Contains(end, stepEnd) && isTroubled(last.Statement) && !logline.Noise(last.Statement) {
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
		if f.Role = ci.Effect; f.weight == top && (top >= failed || top == stalled || len(failures) == 0) {
			f.Role = ci.Cause
		}
		failures = append(failures, f.Failure)
	}
	return failures
}

// worthJudging spares most lines the classifier. The opening line of a text may
// be a well-known failure that holds no word of trouble.
func worthJudging(p passage, opening bool) bool {
	line := p.first
	if p.author == person {
		return false
	}
	telling := opening || p.author == program && !line.Framed ||
		line.Level != logline.Info && line.Weight(isTroubled(line.Text)) > logline.Plain
	return telling && !logline.Noise(line.Text) && (line.Framed || isCondition(p) || isOCError(p) || !isProse(line.Text))
}

// isCondition reports whether a passage is a failed condition, as statements words one.
func isCondition(p passage) bool {
	return p.author == program && hasPrefix(p.lines[0], "condition/", "clusteroperator/")
}

func isOCError(p passage) bool { return ocError.MatchString(strings.TrimSpace(p.lines[0])) }

// isAdvice reports whether a line only advises against a later update, and refuses none that was asked for.
func isAdvice(text string) bool {
	return logline.Holds(text, "Upgradeable=False", "Upgradeable is False", "Upgradeable False", "condition/Upgradeable", "should not be upgraded between") &&
		!logline.Holds(text, "recondition", "ReleaseAccepted", "Unable to apply", "condition/Failing")
}

// reassures reports whether all that a passage says of trouble is that there is none. A failed condition,
// a test's failure and a line that is logged as an error are trouble whatever their words.
func reassures(p passage) bool {
	if p.block || p.first.Level >= logline.Warning || isCondition(p) {
		return false
	}
	rest := logline.WithoutDenials(p.first.Text)
	return rest != p.first.Text && !isTroubled(rest) && !logline.Holds(rest, "expected", "want", "should")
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
	troubled := isTroubled(line.Text)
	own := line.Weight(troubled)
	switch {
	case line.Level == logline.Info && !p.block && !alone, isAdvice(line.Text), reassures(p):
		return none
	case f.Kind == signature.Panic:
		return crashed
	case f.Kind == signature.Unit:
		return stopped
	case f.Kind != signature.Condition && !p.block && !line.Framed && line.Level == logline.Unstated && isSentence(line.Text) && p.author != program && !isOCError(p):
		return none
	case f.Kind == signature.Summary:
		return summary
	case strings.HasPrefix(line.Text, "condition/RetrievedUpdates "):
		return warning // a disconnected cluster always has it
	case isCondition(p):
		return degraded
	case line.Process == "systemd":
		return none // it repeats a unit's failure in other words
	case line.Interval && line.Level < logline.Error && f.Kind != signature.Known && !troubled:
		return none
	case f.Kind == signature.Condition && (p.block || alone || isTroubled(f.Title) || troubled):
		return degraded
	case p.block, f.Kind == signature.Known && line.Level != logline.Warning:
		return failed
	case own == logline.Final && (line.Process != "" || strings.Contains(p.lines[0], ".go:")):
		return crashed
	case own >= logline.Stated, isOCError(p):
		return stated
	case own == logline.Warned:
		return warning
	case own == logline.Hint && (p.author == program && strings.Count(line.Text, " ") >= minQuotedWords-1 || line.Framed && !hasPrefix(p.lines[0], "INFO[") || isErrorChain(line.Text) || alone && hasMachineValues(f)):
		return complaint
	}
	return none
}
