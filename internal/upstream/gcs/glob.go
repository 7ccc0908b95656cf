package gcs

import (
	"regexp"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const globSyntax = `*?[]{},\`

var (
	globToken = regexp.MustCompile(`(?s)\*\*/|\*\*|\[[^\]]+\]|.`)
	// Every run is listed with the same few globs.
	compiledGlobs, _ = lru.New[string, *regexp.Regexp](64)
)

// CompileGlob returns the expression that matches the whole names that glob does.
// Besides * and ** it knows ?, [a-z] and {a,b}.
func CompileGlob(glob string) (*regexp.Regexp, error) {
	if compiled, ok := compiledGlobs.Get(glob); ok {
		return compiled, nil
	}
	var expression strings.Builder
	depth := 0
	for _, token := range globToken.FindAllString(glob, -1) {
		switch {
		case token == "**/":
			token = "(?:.*/)?"
		case token == "**":
			token = ".*"
		case token == "*":
			token = "[^/]*"
		case token == "?":
			token = "[^/]"
		case token == "{":
			token, depth = "(?:", depth+1
		case token == "}" && depth > 0:
			token, depth = ")", depth-1
		case token == "," && depth > 0:
			token = "|"
		case len(token) < 3 || token[0] != '[':
			token = regexp.QuoteMeta(token)
		}
		expression.WriteString(token)
	}
	compiled, err := regexp.Compile("(?s)^" + expression.String() + "$")
	if err != nil {
		return nil, ci.Errorf(ci.ErrInvalid, "bad glob %q: %w", glob, err)
	}
	compiledGlobs.Add(glob, compiled)
	return compiled, nil
}

var manyStars = regexp.MustCompile(`\*{3,}`)

// widen returns a glob that matches at least as much with only * and **, the
// syntax that GCS is known to honour. The client filters again.
func widen(glob string) string {
	var wide strings.Builder
	depth := 0
	for _, token := range globToken.FindAllString(glob, -1) {
		switch {
		case token == "{":
			depth++
			wide.WriteString("**")
		case token == "}" && depth > 0:
			depth--
		case depth > 0:
		case token != "*" && strings.ContainsAny(token, globSyntax):
			wide.WriteString("**")
		default:
			wide.WriteString(token)
		}
	}
	return manyStars.ReplaceAllString(wide.String(), "**")
}
