// Package textfile reads text as people really save it: compressed, with a
// byte-order mark, as UTF-16, with Windows line ends or with colour codes.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// headBytes is how much of a file is looked at to tell whether it is text.
const headBytes = 4096

// Read returns the text in r with "\n" line ends. It refuses binary
// input with ci.ErrInvalid, and more than limit bytes of text with
// ci.ErrTooLarge. Colour codes and invalid UTF-8 remain; Clean deals with them.
func Read(r io.Reader, limit int64) (string, error) {
	decoded, err := NewReader(r)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	if _, err := io.Copy(&b, io.LimitReader(decoded, limit+1)); err != nil {
		return "", err
	}
	if int64(b.Len()) > limit {
		return "", ci.Errorf(ci.ErrTooLarge, "the text is larger than the limit of %s", size(limit))
	}
	return unixLines(b.String()), nil
}

// NewReader is Open for a file that a person gives. It also refuses one whose
// beginning is more than a twentieth control bytes; real text holds only a stray NUL or bell.
func NewReader(r io.Reader) (io.Reader, error) {
	in, err := Open(r)
	if err != nil {
		return nil, err
	}
	head, _ := in.Peek(in.Buffered())
	controls := 0
	for _, c := range head {
		if c < ' ' && c != escape && (c < '\a' || c > '\r') {
			controls++
		}
	}
	if controls > 2 && controls > len(head)/20 {
		return nil, ci.Errorf(ci.ErrInvalid, "this is binary data, not text in UTF-8 or in UTF-16 with a byte-order mark")
	}
	return in, nil
}

// Open streams the text in r, decompressed. A byte-order mark decides between UTF-8
// and UTF-16, and is removed; without one the bytes pass as they are. It sets no limit.
// A file in one of binaryFormats is refused with ci.ErrInvalid.
func Open(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(transform.NewReader(Gunzip(r), unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read text: %w", err)
	}
	for _, f := range binaryFormats {
		if len(head) > f.offset && bytes.HasPrefix(head[f.offset:], []byte(f.magic)) {
			return nil, ci.Errorf(ci.ErrInvalid, "this is %s, not text", f.kind)
		}
	}
	return in, nil
}

// binaryFormats are the files that people hand over by mistake.
var binaryFormats = []struct {
	offset      int
	magic, kind string
}{
	{0, "PK\x03\x04", "a zip archive"},
	{257, "ustar\x00", "a tar archive"},
	{257, "ustar  \x00", "a tar archive"},
	{0, gzipMagic, "a file compressed too many times"},
	{0, "\xfd7zXZ\x00", "an xz file"},
	{0, "\x28\xb5\x2f\xfd", "a zstd file"},
	{4, "1AY&SY", "a bzip2 file"},
	{0, "\x89PNG", "a PNG image"},
	{0, "\xff\xd8\xff", "a JPEG image"},
	{0, "%PDF-", "a PDF document"},
	{0, "\x7fELF", "a program"},
	{0, "LPKSHHRH", "a binary systemd journal"},
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

func unixLines(s string) string {
	if !strings.Contains(s, "\r") {
		return s
	}
	return lineEnds.Replace(s)
}

func size(n int64) string {
	switch {
	case n >= 1<<20 && n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n >= 1<<10 && n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}
