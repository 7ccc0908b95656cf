package logline

import (
	"regexp"
	"strings"
)

const (
	faults = `(?:errors?|failures?|problems?|issues?|warnings?|timeouts?|crash(?:es)?|restarts?|conflicts?|panics?)`
	faulty = `(?:degraded|fail(?:s|ed|ing)?|unavailable|unhealthy|unreachable|broken|missing|invalid|expired|corrupt(?:ed)?|crash(?:ed|ing)?|rejected|lost|timed? out)`
)

// denial matches the ways of saying that something did not go wrong.
var denial = regexp.MustCompile(`(?i)` + strings.Join([]string{
	// no new errors or failures; 0 failed; without errors
	`\b(?:no|zero|without(?: any)?|0) (?:(?:new|more|further|other|known|fatal|critical|unexpected|obvious) )?(?:` + faults + `|` + faulty + `)\b` +
		`(?:(?:,| or| nor) (?:` + faults + `|` + faulty + `)\b)*`,
	// no pods are failing; none of them failed
	`\b(?:no(?: [\w-]+){1,3} (?:is|are|was|were|has|have)|no [\w-]+s|none(?: of(?: [\w-]+){1,3})?|nothing)(?: is| are| was| were| has| have| been)* ` + faulty + `\b`,
	// is not degraded; did not find any errors
	`(?:\b(?:not|never|no longer)|\b\w+n't)(?: been| currently)? (?:` + faulty + `|(?:\w+ )?any ` + faults + `)\b`,
	// errors: 0; Degraded=False
	`\b(?:` + faults + `|` + faulty + `)(?:[:=] ?| is )(?:0|false|none)(?:$|[\s,;)]|\.(?:$|\s))`,
	// no reboot is required
	`\b(?:no(?: [\w-]+){1,3}|not) (?:needed|required|necessary)(?:$|[,.;])`,
}, "|"))

// WithoutDenials returns a message without what it says did not go wrong, such as "no errors" or
// "not degraded". Any word of trouble that is left can be taken at its face.
func WithoutDenials(message string) string {
	if len(message) > maxJudged {
		return message
	}
	return denial.ReplaceAllLiteralString(message, " ")
}
