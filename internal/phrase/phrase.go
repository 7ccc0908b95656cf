// Package phrase words counts, shares, lists and quotations, so that pages, commands and
// announcements say them alike.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Number formats a count with thousands separators.
func Number(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Count formats a count with a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Percent formats a share. It never rounds to 0% or 100% what is neither.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.005:
		return "<1%"
	case share < 1 && share >= 0.995:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Probability is Percent for a belief. It never says 0% or 100%: no number of runs makes anything certain.
func Probability(p float64) string { return Percent(Belief(p)) }

// Belief is the share that Probability words, for where it is drawn or given as a number.
func Belief(p float64) float64 { return min(max(p, 0.001), 0.99) }

// Clip shortens text to at most n characters.
func Clip(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		return strings.TrimSpace(string(runes[:n-1])) + "…"
	}
	return text
}

// ClipAround is Clip for a line with a match, which starts at the byte offset at. A line that is
// too long loses its beginning too, so that the match stays in its first third.
func ClipAround(line string, at, n int) string {
	if from := at - n/3; from > 0 && utf8.RuneCountInString(line) > n {
		line = "…" + strings.ToValidUTF8(line[from:], "")
	}
	return Clip(line, n)
}

// Quote puts text, shortened to at most n characters, in quotation marks. It cuts between words, unless that loses over a quarter.
func Quote(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		kept := string(runes[:n])
		if space := strings.LastIndexByte(kept, ' '); space >= len(kept)*3/4 {
			return "“" + kept[:space] + "…”"
		}
	}
	return "“" + Clip(text, n) + "”"
}

// List joins at most n names with commas, and counts the rest.
func List(names []string, n int) string {
	if len(names) <= n {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:n], ", "), len(names)-n)
}
