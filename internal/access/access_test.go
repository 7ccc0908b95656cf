package access_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestABadSettingIsNamedAndNoTokenIs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		opts access.Options
		want string
	}{
		{access.Options{Tokens: anaToken}, "FLAKETRAIL_TOKENS: entry 1: want name:token"},
		{access.Options{Tokens: tokens + "," + anaToken + ":ana"}, "entry 3: a token needs at least 16"},
		{access.Options{Tokens: "ana:" + anaToken + " bo:" + boToken}, "no space"},
		{access.Options{Tokens: "ana:" + anaToken + ",bo:" + anaToken}, "ana and bo have the same token"},
		{access.Options{Tokens: " , "}, "holds no token"},
		{access.Options{TokenFile: filepath.Join(t.TempDir(), "missing")}, "--token-file"},
		{access.Options{TokenFile: writeFile(t, "# nobody yet\n")}, "holds no token"},
		{access.Options{CreateToken: true}, "needs --token-file"},
		{access.Options{TrustedProxies: []string{"proxy.example"}}, "--trusted-proxy"},
		{access.Options{TrustedProxies: []string{"0.0.0.0/0"}}, "anybody"},
		{access.Options{UserHeader: "X-Email"}, "needs --trusted-proxy"},
		{access.Options{UserHeader: "X Email", TrustedProxies: []string{"::1"}}, "--user-header"},
		{access.Options{PublicURL: "trail.example"}, "--public-url"},
		{access.Options{PublicURL: "https://ana:" + anaToken + "@trail.example"}, "--public-url"},
		{access.Options{PublicURL: "https://example.com/trail"}, "under a path"},
	} {
		_, err := access.New(c.opts)
		if !errors.Is(err, ci.ErrInvalid) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), anaToken) {
			t.Errorf("%+v: got %v, want an error with %q", c.opts, err, c.want)
		}
	}
}

func TestATokenFileReadsHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	text := "# The team, and its bot\r\n\r\nbo:" + boToken + "\r\n Ana L : " + anaToken
	utf16 := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	for name, saved := range map[string]string{"plain": text, "BOM": "\ufeff" + text, "UTF-16": utf16} {
		p := newPolicy(t, access.Options{TokenFile: writeFile(t, saved)})
		if got := outcome(p, request("POST /bugs", "Authorization: Bearer "+anaToken)); got != "as Ana L" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestACreatedTokenIsRandomKeptAndLoggedOnce(t *testing.T) {
	t.Parallel()
	start := func(file string) (secret, logged string) {
		var log strings.Builder
		p := newPolicy(t, access.Options{Listen: ":8080", TokenFile: file, CreateToken: true, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		_, secret, _ = strings.Cut(strings.TrimSpace(string(text)), ":")
		if got := outcome(p, request("POST /bugs", "Authorization: Bearer "+secret)); got != "as owner" {
			t.Errorf("with the created token: %s", got)
		}
		return secret, log.String()
	}
	file := filepath.Join(t.TempDir(), "new", "tokens")
	first, log := start(file)
	if !strings.Contains(log, first) {
		t.Errorf("the first start logs %q", log)
	}
	if again, log := start(file); again != first || strings.Contains(log, first) {
		t.Errorf("the second start has the token %q and logs %q", again, log)
	}
	if other, _ := start(file + "2"); other == first {
		t.Error("two installations share a token")
	}
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
}

func TestBaseURL(t *testing.T) {
	t.Parallel()
	for want, opts := range map[string]access.Options{
		"https://trail.example":     {Listen: ":8080", PublicURL: "https://trail.example/"},
		"http://trail.example:8180": {PublicURL: "http://trail.example:8180"},
		"http://localhost:8080":     {Listen: "0.0.0.0:8080"},
		"http://[::1]:9000":         {Listen: "[::1]:9000"},
	} {
		if got := newPolicy(t, opts).BaseURL(); got != want {
			t.Errorf("%+v: %s, want %s", opts, got, want)
		}
	}
}
