package rule

import "cmp"

// Merge returns a rule that matches all that two suggested rules do, under the first one's title.
func Merge(a, b Rule) Rule {
	merged := Rule{Title: a.Title, Component: a.Component, Text: either(a.Text, b.Text), Test: either(a.Test, b.Test)}
	if merged.Text == "" && merged.Test == "" {
		// One of the rules matches by its test alone. Both signatures come from that test, so that rule covers both.
		merged.Test = cmp.Or(a.Test, b.Test)
	}
	return merged
}

// either returns a pattern for what one of two patterns matches. An empty pattern matches everything.
func either(a, b string) string {
	switch {
	case a == "" || b == "":
		return ""
	case a == b:
		return a
	}
	return a + "|" + b
}
