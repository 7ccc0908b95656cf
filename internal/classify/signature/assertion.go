package signature

import (
	"net/http"
	"strconv"
	"strings"
)

var (
	// comparingWords say that a test compared two values.
	comparingWords = set("expected expect expecting got want wanted actual should")
	// assertionWords are all that a bare assertion is made of, besides those and its values.
	assertionWords = set("a value to be not equal equals but was is true false nil instead of status code")
)

// isBareAssertion reports whether a masked message compares values and does not say what they are.
func isBareAssertion(message string) bool {
	compares := false
	for word := range strings.FieldsSeq(message) {
		word = lower(strings.Trim(word, ",:;.'"))
		isValue := word == "" || !isLetter(word[0])
		if !isValue && !comparingWords[word] && !assertionWords[word] {
			return false
		}
		compares = compares || comparingWords[word]
	}
	return compares
}

// assert titles a bare assertion with its test, since nothing else says what failed.
func (r *reading) assert(message string) {
	r.component, r.message = r.file, message
	if test := testName(r.test.text); test != "" {
		r.message, r.titled = test+": "+message, true
	}
}

// comparesStatuses reports whether a line is an assertion about two HTTP codes, as in
// "got 503, want 200". A number that a noun follows, as in "got 200 pods", is a count.
func comparesStatuses(line string) bool {
	words := strings.FieldsFunc(lower(line), func(c rune) bool { return strings.ContainsRune(` ,:;="'()`, c) })
	compares, codes := false, 0
	for i, word := range words {
		compares = compares || comparingWords[word]
		phrase := statusPhrase(strings.TrimSuffix(word, "."))
		if phrase == "" {
			continue
		}
		if i+1 == len(words) || !isLetter(words[i+1][0]) {
			codes++
		} else if next := words[i+1]; comparingWords[next] || assertionWords[next] || next == "from" || strings.HasPrefix(lower(phrase), next) {
			codes++
		}
	}
	return compares && codes >= 2
}

// statusPhrase names an HTTP code, and is empty for any other word.
func statusPhrase(word string) string {
	if len(word) != 3 || !all(word, isDigit) {
		return ""
	}
	if n, _ := strconv.Atoi(word); n >= http.StatusOK {
		return http.StatusText(n)
	}
	return ""
}
