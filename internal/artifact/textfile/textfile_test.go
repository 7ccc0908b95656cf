package textfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func zipped(t *testing.T, data string) string {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if _, err := io.WriteString(w, data); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestEverySavedFormReadsAlike(t *testing.T) {
	t.Parallel()
	const text = "the café is “closed”\n\tsecond line\n"
	encoded := func(e encoding.Encoding, s string) string {
		out, err := e.NewEncoder().String(s)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for name, data := range map[string]string{
		"plain":             text,
		"byte-order mark":   "\ufeff" + text,
		"CRLF":              crlf,
		"CR":                strings.ReplaceAll(text, "\n", "\r"),
		"CRLF twice":        strings.ReplaceAll(text, "\n", "\r\r\n"),
		"UTF-16LE":          encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf),
		"UTF-16BE":          encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text),
		"gzip":              zipped(t, text),
		"gzip twice":        zipped(t, zipped(t, text)),
		"gzip in two parts": zipped(t, text[:4]) + zipped(t, text[4:]),
		"gzip of UTF-16":    zipped(t, encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf)),
	} {
		if got, err := Read(iotest.OneByteReader(strings.NewReader(data)), 100); got != text || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 900)
	if _, err := rand.NewChaCha8([32]byte{1}).Read(noise); err != nil {
		t.Fatal(err)
	}
	whole := zipped(t, strings.Repeat("some text\n", 50))
	for _, c := range []struct {
		data, says string
		kind       error
	}{
		{string(noise), "binary data", ci.ErrInvalid},
		{string(make([]byte, 64)), "binary data", ci.ErrInvalid},
		{"n\x00o\x00 \x00m\x00a\x00r\x00k\x00", "UTF-16 with a byte-order mark", ci.ErrInvalid},
		{"PK\x03\x04rest", "a zip archive", ci.ErrInvalid},
		{zipped(t, strings.Repeat("a", 257)+"ustar\x00"), "a tar archive", ci.ErrInvalid},
		{zipped(t, zipped(t, zipped(t, "a"))), "too many times", ci.ErrInvalid},
		{whole[:len(whole)-6], "cut short", ci.ErrInvalid},
		{"\x1f\x8b", "cut short", ci.ErrInvalid},
		{strings.Repeat("a", 1025), "limit of 1 KiB", ci.ErrTooLarge},
		{zipped(t, strings.Repeat("a", 1<<20)), "limit of 1 KiB", ci.ErrTooLarge},
	} {
		if _, err := Read(strings.NewReader(c.data), 1<<10); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.20q: got %v, want %v that says %q", c.data, err, c.kind, c.says)
		}
	}
}

func TestDamagedTextIsStillText(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{
		"":                  "",
		"one stray \x00 in": "one stray \x00 in",
		"café cut at \xe2":  "café cut at \xe2",
	} {
		if got, err := Read(strings.NewReader(data), 100); got != want || err != nil {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestClean(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"plain\ttext ✓\n":                       "plain\ttext ✓\n",
		"\x1b[1;31mred\x1b[0m\x1b[2K":           "red",
		"\x1b]8;;http://a\x1b\\link\x1b]0;t\a!": "link!",
		"\x1b(Bplain\x1b":                       "plain",
		"\x1b]never closed\nnext":               "\nnext",
		"\ufffd[36mINFO\ufffd[0m and \ufffd[x]": "INFO and \ufffd[x]",
		"a\x00b\x7fc\u009bd\r\ne\rf":            "abcd\ne\nf",
		"\ufeffa\u00a0b\u200b\u202ec\xff":       "a bc\ufffd",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestNormalise(t *testing.T) {
	t.Parallel()
	if got := Normalise("\x1b[1mthe “cafe\u0301” isn’t – open"); got != `the "café" isn't - open` {
		t.Errorf("got %q", got)
	}
}

func FuzzClean(f *testing.F) {
	f.Add("\x1b[31ma\r\n\xff[0m\x1b]0;b\a")
	f.Fuzz(func(t *testing.T, text string) {
		clean := Clean(text)
		if !utf8.ValidString(clean) || strings.ContainsFunc(clean, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) {
			t.Fatalf("Clean(%q) = %q", text, clean)
		}
	})
}
