package paste

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

// This file tells a person's sentence from a program's error, for lines that have no logger's prefix.
var (
	// personalWords are those that a person writes and an error does not.
	personalWords = strings.Fields(`i i'm i've i'll i'd me my we're we've our us you're think guess seems looks maybe probably
		anyone somebody someone yesterday today tomorrow thanks hi hello screenshot attachment customer`)
	// chainStart is how Go's and kubectl's errors begin.
	chainStart = regexp.MustCompile(`^(?i:(?:failed|unable) to \w|error (?:\w+ing|when|while|in|on|at) |could(?: not|n't) \w|cannot \w|timed out |error from server |error response from )` +
		`|^(?:Get|Put|Post|Patch|Delete) "?http|^dial (?:tcp|udp)|curl: \(\d+\)|^[a-z].* failed: [a-z]|^[\w./-]+: .*(?:No such file or directory|Permission denied|command not found)$`)
	// ocError is how oc's own errors begin. Some of them address the user, as people do.
	ocError = regexp.MustCompile(`^(?:error: You |Error from server|Unable to connect to the server|The connection to the server \S+ was refused|The \S+ "\S+" is invalid)`)
	// machineToken is what people do not type: a field with a quoted value, a digest, a port, or a quoted name or a path before a colon.
	machineToken = regexp.MustCompile(`\w="|sha256:\w|\d:\d{3,5}\b|(?:"[\w./:-]+"|/[\w.-]+/[\w./-]+): `)
	// generatedName is a masked name of a pod or the like, outside any URL.
	generatedName = regexp.MustCompile(`(?:^|[ "'])[a-z][a-z0-9/-]*-\*`)
	// chainEnd is how the errors of libraries end.
	chainEnd = regexp.MustCompile(`: (?:timed out waiting for the condition|context (?:deadline exceeded|canceled)|connection (?:refused|reset by peer)|` +
		`i/o timeout|no such (?:host|file or directory)|no route to host|permission denied|EOF|exit status \d+)\.?$`)
)

// quietErrors are errors of the system and of libraries that hold no word of trouble.
var quietErrors = []string{
	"x509: ", "already in use", "read-only file system", "too many open files", "out of memory", "resource busy",
	"exec format", "manifest unknown", "authentication required", "toomanyrequests", "leader changed", "is immutable",
}

// isTroubled reports whether a line says that something went wrong.
func isTroubled(text string) bool {
	return signature.Troubled(text) || logline.Holds(text, quietErrors...)
}

// isProse reports whether a person wrote the beginning of a line. Its end may be
// what followed an error in a report that lost its line ends.
func isProse(text string) bool {
	sentence, _, _ := strings.Cut(text[:min(len(text), 200)], ". ")
	isPersonal := func(word string) bool {
		return slices.Contains(personalWords, strings.ToLower(strings.Trim(word, ",.:;!?()")))
	}
	return strings.HasSuffix(sentence, "?") || hasPrefix(sentence, "We ", "we ", "You ") || slices.ContainsFunc(strings.Fields(sentence), isPersonal)
}

// isSentence reports whether a line is capitalised, ends in a full stop and holds no digit.
func isSentence(text string) bool {
	return text != "" && text[0] >= 'A' && text[0] <= 'Z' && strings.HasSuffix(text, ".") && !strings.ContainsAny(text, "0123456789")
}

// isErrorChain reports whether a bare line is an error as a program words one.
func isErrorChain(text string) bool {
	return strings.Contains(text, ": ") &&
		(chainStart.MatchString(text) || chainEnd.MatchString(text[max(0, len(text)-80):]) || machineToken.MatchString(text[:min(len(text), 400)]))
}

// hasMachineValues reports whether a finding holds what only a program would write out.
func hasMachineValues(f signature.Finding) bool {
	return f.Component != "" || generatedName.MatchString(signature.Mask(f.Statement))
}
