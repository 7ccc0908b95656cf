package tracker

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const maxTokenBytes = 16 << 10

// Token is a credential. It prints as a placeholder, however it is formatted or logged.
type Token string

const hiddenToken = "[hidden]"

// Format implements fmt.Formatter.
func (Token) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(hiddenToken)) }

// LogValue implements slog.LogValuer.
func (Token) LogValue() slog.Value { return slog.StringValue(hiddenToken) }

// MarshalText implements encoding.TextMarshaler.
func (Token) MarshalText() ([]byte, error) { return []byte(hiddenToken), nil }

func (t Token) bearer() Token {
	if t == "" {
		return ""
	}
	return "Bearer " + t
}

// ReadToken returns the token in the file at path, or if there is no path, the
// one in the environment variable. Neither being set gives an empty token.
func ReadToken(getenv func(string) string, variable, path string) (Token, error) {
	text, origin := getenv(variable), variable
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			// Not the path: a token given in its place would reach the log.
			return "", ci.Errorf(ci.ErrInvalid, "cannot open the file given for %s: %w", variable, errors.Unwrap(err))
		}
		defer file.Close()
		if text, err = textfile.Read(file, maxTokenBytes); err != nil {
			return "", ci.Errorf(ci.ErrInvalid, "cannot read %s: %w", path, err)
		}
		if origin = path; strings.TrimSpace(text) == "" {
			return "", ci.Errorf(ci.ErrInvalid, "%s is empty", path)
		}
	}
	text = strings.TrimSpace(text)
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", ci.Errorf(ci.ErrInvalid, "%s must hold one token, on one line, without spaces", origin)
	}
	return Token(text), nil
}
