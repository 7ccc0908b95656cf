package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// convincingOdds are the odds against chance below which a sentence admits doubt.
const convincingOdds = 20

// sentence says the verdict in one sentence.
func (r *Rise) sentence() string {
	const clock = "2006-01-02 15:04"
	runs, showed := "runs", "showed it"
	if r.OnlyJob != "" {
		runs += " of " + r.OnlyJob
	} else if len(r.ConfinedTo) > 0 {
		runs += " with " + describe(r.ConfinedTo)
	}
	if r.Test != "" {
		showed = "failed the test " + phrase.Quote(r.Test, 120)
	}
	rates := fmt.Sprintf("%d of %d %s %s", r.During.Shown, r.During.Runs, runs, showed)
	if !r.OpenLeft {
		rates += fmt.Sprintf(", against %d of %d before", r.Before.Shown, r.Before.Runs)
	}

	var s string
	switch began := r.BeganAt.UTC().Format(clock); {
	case r.Minor == ci.MinorShift:
		return fmt.Sprintf("A change of wording, not a regression: since %s UTC, %s, but another signature fell in the same tests, and they fail no more than before.", began, rates)
	case r.Minor != "":
		return fmt.Sprintf("A minor rise, which costs no more runs and raises no test's rate: since %s UTC, %s.", began, rates)
	case r.Verdict == ci.VerdictOutage && r.Ended:
		s = fmt.Sprintf("An outage or a change in CI, not a payload: from %s to %s UTC, %s", began, r.LastSeenAt.UTC().Format(clock), rates)
	case r.Verdict == ci.VerdictOutage:
		s = fmt.Sprintf("An outage or a change in CI, not a payload: since %s UTC, %s", began, rates)
	case r.Verdict == ci.VerdictSourceVersion:
		s = fmt.Sprintf("A fault in the version upgraded from, %s: %s", origin(r.Ranges), rates)
	default:
		s = fmt.Sprintf("A regression, %s: %s", origin(r.Ranges), rates)
	}
	if len(r.ConfinedTo) > 0 && r.OnlyJob == "" {
		s += "; it is confined to that variant"
	}
	switch {
	case r.Untested:
		s += "; it is no longer tested, and is not known to be fixed"
	case r.Subsided:
		s += "; its rate has since fallen back"
	case r.Ended && r.Verdict != ci.VerdictOutage:
		s += "; it has been fixed"
	}
	if r.Rival != "" && !r.OpenLeft {
		s += "; " + map[ci.Verdict]string{
			ci.VerdictRegression:    "a regression in the payload",
			ci.VerdictSourceVersion: "a fault in the version upgraded from",
			ci.VerdictOutage:        "an outage",
		}[r.Rival] + " fits about as well"
	}
	if r.Evidence < math.Log(convincingOdds) {
		s += "; so few runs may still be chance"
	}
	return s + "."
}

// origin names the surest of the ranges.
func origin(ranges []ci.Range) string {
	best := slices.MinFunc(ranges, func(a, b ci.Range) int { return doubt(a) - doubt(b) })
	switch {
	case best.LastGood == "":
		return fmt.Sprintf("already in %s, with no good payload known", best.FirstBad)
	case len(best.Candidates()) == 1:
		return "introduced by " + best.FirstBad
	}
	return fmt.Sprintf("introduced by one of the %d payloads up to %s", len(best.Candidates()), best.FirstBad)
}

func doubt(r ci.Range) int {
	if r.LastGood == "" {
		return 1 << 30
	}
	return len(r.Candidates())
}

func describe(variant ci.VariantFilter) string {
	var parts []string
	for _, d := range ci.Dimensions {
		if value := variant[d]; value != "" {
			parts = append(parts, strings.ReplaceAll(string(d), "_", " ")+" "+value)
		}
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return parts[0]
}
