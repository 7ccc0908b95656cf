package redact

import (
	"regexp"
)

// maxEntries bounds the work for one Secret.
const maxEntries = 32

var (
	dataEntry = regexp.MustCompile(`^(?:[\s{,]{1,80}|map\[string\]string\{|map\[)"?[\w.-]{1,80}"?: ?["']?([^\s"',{}\]]{1,200})["']?`)
	literal   = regexp.MustCompile(`^` + arguments + `--from-literal[ =]["']?[\w.-]{1,80}=` + argument)
)

// secretData finds the values of a Kubernetes Secret, whatever their keys: all of stringData, and those of data that are text in base64.
func secretData(text string, at, end int) (found []span) {
	plain := key{name: text[:at]}.endsWith("string")
	for range maxEntries {
		if endsLine(text[end:]) {
			end = nextLine(text, at, end) // an entry is deeper, and so still begins with a space
		}
		m := dataEntry.FindStringSubmatchIndex(text[end:])
		if m == nil {
			break
		}
		if value := text[end+m[2] : end+m[3]]; plain && !isPlaceholder(value) || len(value) >= 8 && decodedText(value) != "" {
			found = append(found, span{end + m[2], end + m[3]})
		}
		end += m[1]
	}
	return found
}

// secretLiterals finds the values in a command that creates a Secret, whatever their keys.
func secretLiterals(text string, _, end int) (found []span) {
	for range maxEntries {
		m := literal.FindStringSubmatchIndex(text[end:])
		if m == nil {
			break
		}
		found, end = append(found, span{end + m[2], end + m[3]}), end+m[1]
	}
	return found
}
