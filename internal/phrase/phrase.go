// Package phrase words counts and shares, so that pages, commands and
// announcements say a figure alike.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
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
