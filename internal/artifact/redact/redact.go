// Package redact removes credentials from text before it is stored.
//
// It knows them by their shape or by the key they are assigned to. Prose about
// a credential, such as "unable to get token: connection refused", stays whole,
// since signatures are made of it.
package redact

import (
	"regexp"
	"strings"
)

// Mark stands where a credential was.
const Mark = "[REDACTED]"

// A shape is one way in which a credential shows in text.
type shape struct {
	// starts are lower-case literals. The rest is tried only where the text has one, in any case.
	starts []string
	// pattern matches from the start of the literal; its first group is the credential.
	pattern *regexp.Regexp
	// key says that the literal ends a key, whose value is judged by assigned.
	key strength
}

func at(pattern string, starts ...string) shape {
	return shape{starts: starts, pattern: regexp.MustCompile(`^(?:` + pattern + `)`)}
}

var shapes = []shape{
	{starts: []string{"password", "passwd", "passphrase"}, key: strong},
	{starts: []string{"token", "secret", "credential", "credentials"}, key: weak},
	{starts: []string{
		"apikey", "api_key", "api-key", "accesskey", "access_key", "access-key", "secretkey", "secret_key",
		"accountkey", "account_key", "privatekey", "private_key", "key-data", "dockerconfigjson",
	}, key: weak},

	at(`(?i)bearer +([\w.~+/=-]*\d[\w.~+/=-]{6,}|[\w.~+/=-]{20,})`, "bearer "),
	at(`(?i)authorization\\*"?: *\[?\\*"?(?:basic|bearer|token|negotiate) +([\w.~+/=-]+)`, "authorization"),
	at(`(?i)cookie: *([\w.-]+=[^\r\n"']+)`, "cookie:"),
	at(`://[^\s/:@"']*:([^\s/@"']+)@`, "://"),
	at(`"auth\\*" *: *\\*"([\w+/=-]+)`, `"auth"`, `"auth\`),
	at(`login [^\n]{0,200}?-p[ =]+["']?([^\s"'$][^\s"']*)`, "login "),
	at(`curl [^\n]{0,200}?(?:-u|--user)[ =]+["']?[^\s:]+:([^\s"'$][^\s"']*)`, "curl "),
	at(`(?i)(?:[?&]sig|-signature)=([\w%+/=-]{16,})`, "?sig=", "&sig=", "-signature="),
	at(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:(?:\s|\\+n)*(?:[A-Za-z0-9+/=]{16,}|Proc-Type: \S+|DEK-Info: \S+))+(?:(?:\s|\\+n)+[A-Za-z0-9+/]*=+)?)`, "-----begin "),
	at(`(LS0tLS1CRUdJT[A-Za-z0-9+/=]{20,})`, "ls0tls1crudjt"), // a PEM file in base64
	at(`(eyJ[\w+/=-]{17,}(?:\.[\w-]+){0,4})`, "eyj"),          // a JWT, or JSON in base64 such as a pull secret
	at(`sha256~([\w-]{20,})`, "sha256~"),                      // an OpenShift access token
	at(`((?:AKIA|ASIA)[A-Z0-9]{16})`, "akia", "asia"),
	at(`(gh[opsur]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,})`, "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-"),
	at(`(xox[abeprs]-[\w-]{10,})`, "xox"),
	at(`hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]+)`, "hooks.slack.com/"),
	at(`(AIza[\w-]{30,}|ya29\.[\w.-]{20,})`, "aiza", "ya29."), // Google
	at(`(ATATT[\w=-]{20,})`, "atatt"),                         // Atlassian
	at(`(hvs\.[\w-]{20,})`, "hvs."),                           // Vault
}

type start struct {
	literal string
	shape   *shape
}

// startsByHash lets one cheap pass over a text find where any shape may begin.
var startsByHash, hasStart = func() (index map[uint16][]start, has *[1 << 15]bool) {
	index, has = map[uint16][]start{}, new([1 << 15]bool)
	for i := range shapes {
		for _, literal := range shapes[i].starts {
			h := roll(roll(roll(0, literal[0]), literal[1]), literal[2])
			index[h], has[h] = append(index[h], start{literal, &shapes[i]}), true
		}
	}
	return index, has
}()

// roll hashes the last three bytes by their low five bits, which ignores case.
func roll(h uint16, c byte) uint16 { return (h<<5 | uint16(c&31)) & (1<<15 - 1) }

// Text returns text with each credential replaced by Mark.
func Text(text string) string {
	var out strings.Builder
	var done int
	var h uint16
	for i := 0; i < len(text); i++ {
		if h = roll(h, text[i]); !hasStart[h] || i < 2 {
			continue
		}
		from, to := find(text, i-2, startsByHash[h])
		if to <= max(from, done) || strings.HasPrefix(text[from:], Mark) {
			continue
		}
		if from > done || done == 0 {
			out.WriteString(text[done:from])
			out.WriteString(Mark)
		}
		// The end of what was taken for one credential may be the key of the next.
		if done = to; i < to-maxKey {
			i, h = to-maxKey, 0
		}
	}
	if done > 0 {
		out.WriteString(text[done:])
		text = out.String()
	}
	return keyLines(text)
}

// find returns the bounds of the credential that belongs to a literal at text[i:].
func find(text string, i int, starts []start) (from, to int) {
	for _, s := range starts {
		end := i + len(s.literal)
		if end > len(text) || !strings.EqualFold(text[i:end], s.literal) {
			continue
		}
		if s.shape.pattern == nil {
			from, to = assigned(text, i, end, s.shape.key)
		} else if m := s.shape.pattern.FindStringSubmatchIndex(text[i:]); m != nil {
			from, to = i+m[2], i+m[3]
		}
		if to > from {
			break
		}
	}
	return from, to
}

// keyLines removes lines from the body of a private key whose first line was cut off.
func keyLines(text string) string {
	var out strings.Builder
	var done, offset int
	for line := range strings.Lines(text) {
		if body := strings.TrimSpace(line); isKeyLine(body) {
			from := offset + strings.Index(line, body)
			out.WriteString(text[done:from])
			out.WriteString(Mark)
			done = from + len(body)
		}
		offset += len(line)
	}
	if done == 0 {
		return text
	}
	out.WriteString(text[done:])
	return out.String()
}

var base64Line = regexp.MustCompile(`^[A-Za-z0-9+/]+=*$`)

// isKeyLine knows the widths of PEM, OpenSSH and MIME. Random base64 is two
// fifths capitals, which sets it apart from a digest or a test's name.
func isKeyLine(line string) bool {
	if len(line) != 64 && len(line) != 70 && len(line) != 76 || !base64Line.MatchString(line) {
		return false
	}
	c := count(line)
	return c.upper >= len(line)/4 && c.lower > 0
}
