package search

import (
	"strings"
	"testing"
)

func TestAPastedLineIsTextAndAWrittenPatternARegex(t *testing.T) {
	t.Parallel()
	for want, patterns := range map[string][]string{
		"literal": {
			"fail [example.com/suite/dns.go:12]: the lookup timed out", "[sig-node] pods", "main.(*Server).Run(0xc0001)  went wrong here",
			"kubelet[812]: stopping", `{"reason":"Timeout"}`, "the pool is degraded (2 of 3 nodes", "sync.go:12] could not list pods",
		},
		"regex": {"lease lost", "10.0.1.7", "lease.*lost", "(lost|expired)", `etcd-\d+`, "etcd-[0-9]", "[Ll]ease", "^panic:", "colou?r", "x(ab)+y"},
		// A short one that is no valid regex is refused only if it finds nothing as text.
		"literal regex": {"lease (lost", "expected the name to match ^[a-z]+$", "the lease is (lost|expired)", "is it there yet?"},
	} {
		for _, pattern := range patterns {
			if got := strings.Join(Terms{Patterns: []string{pattern}, Syntax: ByShape}.Syntaxes(), " "); got != want {
				t.Errorf("%q is read as %s, want %s", pattern, got, want)
			}
		}
	}
}

func TestTextIsFoundAsItStands(t *testing.T) {
	t.Parallel()
	const line = `error: [a.go:1] got (*T)(nil), want \d+`
	const pasted = " [a.go:1]\u00a0got\r\n"
	for text, want := range map[string]bool{line: true, pasted: true, "(*t)": true, "(*T)(Nil)": false, "[a.go.1]": false} {
		q, err := Compile(Terms{Patterns: []string{text}, Syntax: AsLiteral})
		if err != nil || q.Patterns[0].Match(line) != want {
			t.Errorf("%q: %v, want a match to be %t", text, err, want)
		}
	}
}
