package redact

import (
	"regexp"
	"slices"
	"strings"
)

// minGenerated is the shortest word that is taken for a credential by its look alone.
const minGenerated = 32

// The classes of the characters of base64, in both its alphabets. Any other has class zero.
const (
	joiner = iota + 1
	digit
	upper
	lower
)

var classes = func() (classes [256]uint8) {
	for class, members := range []string{joiner: "+/_-", digit: "0123456789", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", lower: "abcdefghijklmnopqrstuvwxyz"} {
		for _, c := range []byte(members) {
			classes[c] = uint8(class)
		}
	}
	return classes
}()

// digestLabels come before a digest in base64, which is random but no secret.
var digestLabels = []string{"h1:", "SHA256:", "sha256:", "sha256-", "sha384-", "sha512-"}

// leadingPath is the plain start of a path that ends in a token.
var leadingPath = regexp.MustCompile(`^/?(?:[a-z][a-z0-9-]{2,15}/)+`)

// generatedWords returns the long words of random base64, wherever they stand. They are
// the lines of a key behind any prefix, encoded files, and most vendors' tokens.
func generatedWords(text string) (found []span) {
	for _, word := range longWords(text, span{0, len(text)}, joiner) {
		switch {
		case !hasCapitals(text[word.from:word.to]), isDigest(text, word.from):
		case looksGenerated(text[word.from:word.to]):
			padding := text[word.to:min(len(text), word.to+2)]
			word.from += len(leadingPath.FindString(text[word.from:word.to]))
			found = append(found, span{word.from, word.to + len(padding) - len(strings.TrimLeft(padding, "="))})
		default: // a path may have a token as one of its parts
			for _, part := range longWords(text, word, digit) {
				if looksGenerated(text[part.from:part.to]) {
					found = append(found, part)
				}
			}
		}
	}
	return found
}

// hasCapitals is the quick test that rules out nearly all long words: the names of objects, paths and digests.
func hasCapitals(word string) bool {
	capitals := 0
	for i := range len(word) {
		if word[i]-'A' < 26 {
			capitals++
		}
	}
	return capitals >= minGenerated/5
}

func isDigest(text string, word int) bool {
	return slices.ContainsFunc(digestLabels, func(label string) bool {
		return strings.HasSuffix(text[:word], label) || strings.HasPrefix(text[word:], label)
	})
}

// longWords returns the runs of minGenerated or more characters whose class is at least the given one.
func longWords(text string, within span, least uint8) (words []span) {
	// Every such run covers one of these steps, so most of the text is never looked at.
	for i := within.from + minGenerated - 1; i < within.to; i += minGenerated {
		from := i + 1
		for from > within.from && classes[text[from-1]] >= least {
			from--
		}
		if i+1-from < minGenerated {
			i = from - 1
			continue
		}
		for i < within.to && classes[text[i]] >= least {
			i++
		}
		if from > 0 && beginsEscape[text[from-1]] {
			_, size, _ := escapeAt(text[from-1:]) // the n of \n is no part of the word
			from += size - 1
		}
		words = append(words, span{from, i})
	}
	return words
}

// looksGenerated tells random base64 from names, paths and hex digests. It is two fifths capitals, and
// breaks into a new syllable at more than two characters in five, where a name in camel case does at one.
func looksGenerated(word string) bool {
	c, n := count(word), len(word)
	bothCases := c.upper >= n/5 && c.lower >= n/8
	return bothCases && c.breaks*100 >= n*27 && (c.digits > 0 || c.upper*100 >= n*36)
}

// looksRandom tells generated values from words, paths and the names of objects. It asks less than
// looksGenerated, since a key has already said that the value may be a credential.
func looksRandom(value string) bool {
	if len(value) < 16 || strings.ContainsAny(value, " :") || strings.HasPrefix(value, "-----") {
		return false
	}
	c := count(value)
	mixed := c.upper >= len(value)/5 && c.lower > 0 && (c.digits > 0 || c.upper >= len(value)/3)
	unbroken := c.digits >= 2 && !strings.ContainsAny(value, "-/")
	hex := c.digits > 0 && strings.Trim(value, "0123456789abcdef-") == ""
	return mixed || unbroken || hex
}

// objectNameBytes are those of which the name of a Kubernetes object is made, with its namespace.
const objectNameBytes = "abcdefghijklmnopqrstuvwxyz0123456789-./"

// looksChosen tells a short password, which has letters and digits, from a word, a path, an address and most names of objects.
func looksChosen(value string) bool {
	c := count(value)
	name := c.upper == 0 && strings.ContainsAny(value, "-.")
	return len(value) >= 8 && c.digits > 0 && c.upper+c.lower >= 3 && !name && !strings.ContainsAny(value, " :/({")
}

// A census counts a word's characters, and its breaks: the changes of class, except from a capital to a small letter.
type census struct{ upper, lower, digits, breaks int }

func count(s string) census {
	var of [lower + 1]int
	var breaks int
	var last uint8
	for i := range len(s) {
		class := classes[s[i]]
		of[class]++
		if class > joiner && last > joiner && class != last && (last != upper || class != lower) {
			breaks++
		}
		last = class
	}
	return census{of[upper], of[lower], of[digit], breaks}
}
