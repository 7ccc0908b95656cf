package access

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	// minTokenLength makes a random token too long to guess, so wrong tries need no limit.
	minTokenLength   = 16
	maxNameLength    = 200
	maxTokenFileSize = 1 << 20
	// firstUser is the name that goes with a created token.
	firstUser = "owner"
)

// A token is known by its digest, so that comparing takes the same time for every guess.
type token struct {
	name   string
	digest [sha256.Size]byte
}

func loadTokens(opts Options) ([]token, error) {
	var tokens []token
	if opts.Tokens != "" {
		var err error
		if tokens, err = parseTokens(opts.Tokens); err != nil {
			return nil, ci.Errorf(ci.ErrInvalid, "FLAKETRAIL_TOKENS: %w", err)
		}
	}
	if opts.CreateToken {
		if err := createTokenFile(opts); err != nil {
			return nil, ci.Errorf(ci.ErrInvalid, "--create-token: %w", err)
		}
	}
	if opts.TokenFile != "" {
		more, err := readTokenFile(opts.TokenFile)
		if err != nil {
			return nil, ci.Errorf(ci.ErrInvalid, "--token-file %s: %w", opts.TokenFile, err)
		}
		tokens = append(tokens, more...)
	}
	names := map[[sha256.Size]byte]string{}
	for _, t := range tokens {
		if other, ok := names[t.digest]; ok && other != t.name {
			return nil, ci.Errorf(ci.ErrInvalid, "%s and %s have the same token; each needs one of their own", other, t.name)
		}
		names[t.digest] = t.name
	}
	return tokens, nil
}

func readTokenFile(path string) ([]token, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := textfile.Read(file, maxTokenFileSize)
	if err != nil {
		return nil, err
	}
	return parseTokens(text)
}

func parseTokens(text string) ([]token, error) {
	var tokens []token
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for entry := range strings.SplitSeq(line, ",") {
			if strings.TrimSpace(entry) == "" {
				continue
			}
			t, err := parseToken(entry)
			if err != nil {
				return nil, fmt.Errorf("entry %d: %w", len(tokens)+1, err)
			}
			tokens = append(tokens, t)
		}
	}
	if len(tokens) == 0 {
		// Starting without a token would let everybody write to a loopback service.
		return nil, errors.New("it holds no token; each entry is name:token")
	}
	return tokens, nil
}

// parseToken quotes nothing in its errors: in a mistyped entry, either half may be the secret.
func parseToken(entry string) (token, error) {
	name, secret, found := strings.Cut(entry, ":")
	name, secret = strings.TrimSpace(name), strings.TrimSpace(secret)
	switch {
	case !found || !validName(name):
		return token{}, errors.New("want name:token, where the name is what changes are recorded under")
	case strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }):
		return token{}, errors.New("a token may hold only ASCII letters, digits and punctuation, and no space")
	case len(secret) < minTokenLength:
		return token{}, fmt.Errorf("a token needs at least %d characters; `openssl rand -hex 16` makes a good one", minTokenLength)
	}
	return token{name: name, digest: sha256.Sum256([]byte(secret))}, nil
}

func validName(name string) bool {
	return name != "" && len(name) <= maxNameLength && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

// createTokenFile gives a new installation a token that no other has.
func createTokenFile(opts Options) error {
	if opts.TokenFile == "" {
		return errors.New("it needs --token-file, to keep the token in")
	}
	if _, err := os.Lstat(opts.TokenFile); err == nil {
		opts.Logger.Info("to make changes, sign in with a token from the token file", "file", opts.TokenFile)
		return nil
	}
	dir := filepath.Dir(opts.TokenFile)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".tokens-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	secret := rand.Text()
	_, err = fmt.Fprintf(draft, "%s:%s\n", firstUser, secret)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// A link appears whole, and unlike a rename it never replaces another process's file.
	if err := os.Link(draft.Name(), opts.TokenFile); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	opts.Logger.Info("created a token: sign in with it to make changes; it is logged only this once", "token", secret, "file", opts.TokenFile)
	return nil
}

// findToken returns the token that a person gave: alone, or as its whole name:token entry.
func (p *Policy) findToken(given string) (token, bool) {
	given = strings.TrimSpace(given)
	alone := sha256.Sum256([]byte(given))
	entry, _ := parseToken(given) // the zero token matches none
	for _, t := range p.tokens {
		if subtle.ConstantTimeCompare(t.digest[:], alone[:])|subtle.ConstantTimeCompare(t.digest[:], entry.digest[:]) == 1 {
			return t, true
		}
	}
	return token{}, false
}
