package paste

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

const (
	minWrapWidth  = 56 // a shorter line was not wrapped
	maxWrapWidth  = 320
	maxWrapPieces = 60
	minLongWord   = 16 // a shorter word leaves no row much shorter than the others
)

var (
	// commonWidths are those of terminals, which break a line even within a word.
	commonWidths = []int{80, 100, 120, 132, 160}
	// danglingEnd is a last word that cannot end a message.
	danglingEnd = regexp.MustCompile(`(?:[,:=]| (?:a|an|the|to|of|for|in|on|at|by|with|from|and|or|is|are|was|not|no|because))$`)
	// assertionLines are the lines that Gomega writes around an error.
	assertionLines = []string{"Expected", "Unexpected error:", "{", "occurred"}
	fieldName      = regexp.MustCompile(`^(?:- )?"?[A-Za-z][\w ]{0,24}"?:(?: |$)`)
)

// unwrap joins the pieces of a program's line that a terminal or a mail program wrapped.
func unwrap(lines []string, by authors) []string {
	out := lines[:0]
	for at := 0; at < len(lines); at++ {
		line, first := lines[at], lines[at]
		width, shortest, longest := 0, maxWrapWidth, 0 // of the terminal, once it shows, and of the rows so far
		for pieces := 1; at+1 < len(lines) && pieces < maxWrapPieces; pieces++ {
			last, next := lines[at], lines[at+1]
			n := utf8.RuneCountInString(last)
			if n > maxWrapWidth || next == "" || n < minWrapWidth && !leftShort(first, last, next) {
				break
			}
			if startsStatement(next) || pieces == 1 && !mayWrap(first, next, by) {
				break
			}
			following := utf8.RuneCountInString(next)
			fills := following <= n && longest <= n && n >= minWrapWidth // so the row may be as wide as the terminal
			if width == 0 && fills && (slices.Contains(commonWidths, n) || following == n) && shortest >= n-1 && breaksAnywhere(lines[at:], n) {
				width = n
			}
			// The widths count only where the text on both sides of the break does not tell.
			within, sure := breaksWord(line, next)
			verbatim := fills && within || !sure && n == width && indent(next) <= 1
			if !verbatim && n != width-1 && !goesOn(line, last, next) {
				break
			}
			if !verbatim {
				next = " " + strings.TrimSpace(next)
			}
			line += next
			at, shortest, longest = at+1, min(shortest, n), max(longest, n)
		}
		if line != first && by.of(first) == program {
			by.note(line, program)
		}
		out = append(out, line)
	}
	return out
}

// leftShort reports whether a row is short only because the next word, such as a URL or a digest, did not fit in it.
func leftShort(first, row, next string) bool {
	word, _, _ := strings.Cut(next, " ")
	return row != "" && len(word) >= minLongWord && len(row)+1+len(word) > max(minWrapWidth, len(first), len(next))
}

// breaksAnywhere tells a terminal's wrapping, which fills each row, from wrapping between
// words that filled one by chance. A row that ended in a space has lost it.
func breaksAnywhere(rows []string, width int) bool {
	for i := 0; i+1 < len(rows) && i < maxWrapPieces && rows[i+1] != "" && !startsStatement(rows[i+1]); i++ {
		if n := utf8.RuneCountInString(rows[i]); n > width || n < width-1 && n >= minWrapWidth && i > 0 && goesOn("", rows[i], rows[i+1]) {
			return false
		}
	}
	return true
}

// mayWrap reports whether a line begins a program's message, or is plainly cut off by the next row.
func mayWrap(line, next string, by authors) bool {
	if isCommand(line) {
		return false
	}
	text := strings.TrimSpace(line)
	if startsStatement(line) || strings.Count(text, "`")%2 == 1 {
		return true
	}
	// Only letters count here, since a sentence may well end in a number or a path.
	if within, _ := breaksWord(line, next); within && unicode.IsLetter(rune(line[len(line)-1])) && unicode.IsLetter(rune(next[0])) {
		return len(line) >= len(next) && !isProse(text)
	}
	unfinished := isUnclosed(text) && strings.ContainsAny(text, "=/")
	return (by.of(line) == program || strings.Contains(text, ": ") || unfinished) && (isTroubled(text) || unfinished) && !isProse(text)
}

// startsStatement reports whether a line has a beginning of its own, and so continues no other.
func startsStatement(line string) bool {
	parsed := logline.Parse(line)
	if parsed.Framed && parsed.Text != "" || parsed.Level != logline.Unstated { // a time alone is a message's last word
		return true
	}
	isRow := logline.Holds(line, "True ", "False ") && operatorRow.MatchString(line)
	opensBlock := hasPrefix(parsed.Text, "fail [", "clusteroperator/", "panic: ", "fatal error: ", "goroutine ", "Traceback (") ||
		slices.Contains(assertionLines, parsed.Text)
	return isRow || opensBlock || isCommand(line) || isLocated(parsed.Text) || conditionField(line) != nil || ocError.MatchString(line)
}

// goesOn reports whether a message, whose last row is given, continues in the next row.
func goesOn(message, last, next string) bool {
	text := strings.TrimSpace(next)
	if text == "" || hasPrefix(text, "* ", "- ", "}") {
		return false
	}
	if nested := indent(next) > indent(last) || indent(next) > 0 && fieldName.MatchString(text); nested && !hangs(message, next) {
		return false
	}
	isMatcher := strings.HasPrefix(strings.TrimSpace(last), "<") && hasPrefix(next, "to ", "not to ")
	// Joined to a routine line, a program's parting error would be lost with it.
	isPartingError := chainStart.MatchString(text) && logline.Parse(message).Level == logline.Info && !isUnclosed(message) && !dangles(last)
	if isMatcher || isPartingError {
		return false
	}
	if isUnclosed(message) || dangles(last) && !isSentence(text) {
		return true
	}
	complete := strings.ContainsAny(last[len(last)-1:], ".}!")
	capital := text[0] >= 'A' && text[0] <= 'Z'
	fresh := capital && (strings.ContainsAny(text[len(text)-1:], ".:") || fieldName.MatchString(text) || len(text) > len(last)+20)
	return !complete && !fresh && !isProse(text)
}

// hangs reports whether an indented row may be the rest of a logged error or of a quotation,
// as editors and mail programs indent it. After a colon or a bracket, it is a list or a dump instead.
func hangs(message, next string) bool {
	if message == "" || next[0] != ' ' || hasPrefix(strings.TrimSpace(next), "<", "at ") {
		return false
	}
	logged := logline.Parse(message).Level >= logline.Warning
	if !logged && strings.Count(message, "`")%2 == 0 {
		return false
	}
	return isUnclosed(message) || !strings.ContainsAny(message[len(message)-1:], ":{(")
}

func dangles(row string) bool { return danglingEnd.MatchString(row[max(0, len(row)-10):]) }

// isUnclosed reports whether a text ends within quotes or brackets.
func isUnclosed(text string) bool {
	quotes := strings.Count(text, `"`) - strings.Count(text, `\"`)
	return quotes%2 == 1 || strings.Count(text, "`")%2 == 1 || strings.Count(text, "[") > strings.Count(text, "]")
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
