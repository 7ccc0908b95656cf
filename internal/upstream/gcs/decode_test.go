package gcs

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Zip is shared with the external tests.
func Zip(text string) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return zipped.String()
}

func decodeAll(stored string, limit int64) (string, error) {
	var text []byte
	err := decode("file", strings.NewReader(stored), limit, func(r io.Reader) (err error) {
		text, err = io.ReadAll(r)
		return err
	})
	return string(text), err
}

func TestDecode(t *testing.T) {
	t.Parallel()
	const limit = 200
	for name, c := range map[string]struct {
		stored, want string
		gap          ci.GapKind
	}{
		"empty":              {},
		"plain":              {stored: "text", want: "text"},
		"gzip":               {stored: Zip("text"), want: "text"},
		"gzip twice":         {stored: Zip(Zip("text")), want: "text"},
		"gzip in two parts":  {stored: Zip("te") + Zip("xt"), want: "text"},
		"byte order mark":    {stored: "\ufefftext", want: "text"},
		"UTF-16":             {stored: Zip("\xff\xfeo\x00k\x00"), want: "ok"},
		"at the limit":       {stored: strings.Repeat("x", limit), want: strings.Repeat("x", limit)},
		"over the limit":     {stored: Zip(strings.Repeat("x", limit+1)), gap: ci.OverLimit},
		"cut gzip":           {stored: Zip("some longer text")[:20], gap: ci.Unparsable},
		"only the magic":     {stored: "\x1f\x8b", gap: ci.Unparsable},
		"removed":            {stored: RemovalNotice + "\n", gap: ci.Removed},
		"removed and zipped": {stored: Zip(RemovalNotice), gap: ci.Removed},
		"notice in a log":    {stored: RemovalNotice + "\nand more lines", want: RemovalNotice + "\nand more lines"},
	} {
		got, err := decodeAll(c.stored, limit)
		var fault *ci.FileError
		if errors.As(err, &fault) && fault.Kind == c.gap && fault.Artifact == "file" {
			continue
		}
		if err != nil || c.gap != "" || got != c.want {
			t.Errorf("%s: got %q, %v; want %q, gap %q", name, got, err, c.want, c.gap)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"text", Zip("text"), "\xff\xfeo\x00", RemovalNotice} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		const limit = 1000
		text, err := decodeAll(stored, limit)
		if fault := (*ci.FileError)(nil); err != nil && !errors.As(err, &fault) {
			t.Errorf("%v is not a fault of the file", err)
		}
		if int64(len(text)) > limit {
			t.Errorf("read %d bytes past a limit of %d", len(text), limit)
		}
	})
}

func TestWiden(t *testing.T) {
	t.Parallel()
	for glob, want := range map[string]string{
		"**/*junit*{,/**/*}.xml":           "**junit**.xml",
		"**/cluster{version,-data_*}.json": "**cluster**.json",
		"artifacts/*/*/build-log.txt":      "artifacts/*/*/build-log.txt",
		"a/**/[a-c]?*":                     "a/**",
		"{a,{b,c}}.json":                   "**.json",
	} {
		if got := widen(glob); got != want {
			t.Errorf("widen(%q) = %q, want %q", glob, got, want)
		}
	}
}
