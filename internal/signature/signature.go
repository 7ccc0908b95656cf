// Package signature reduces a failure to what all failures of its fault share:
// the component and the innermost error, without volatile values. It is pure, so
// a failure has the same signature on every machine and in any order.
package signature

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/textfile"
)

// Version rises with every change that gives some failure another signature.
const Version = 1

var volatile = regexp.MustCompile(`[0-9A-Za-z.:]*[0-9][0-9A-Za-z]*`)

// Of returns the signature of a failure's text. The name of its test may be empty.
func Of(test, text string) ci.Signature {
	line, _, _ := strings.Cut(strings.TrimSpace(textfile.Clean(text)), "\n")
	if line == "" {
		line = test
	}
	title := Mask(line)
	sum := sha256.Sum256([]byte(title))
	return ci.Signature{ID: hex.EncodeToString(sum[:6]), Title: title}
}

// Mask replaces the values in a line that vary between runs of one fault.
func Mask(line string) string {
	return volatile.ReplaceAllString(line, "<n>")
}
