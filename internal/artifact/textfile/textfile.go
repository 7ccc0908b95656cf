// Package textfile reads text as people really save it: compressed, with a
// byte-order mark, as UTF-16, with Windows line ends or with colour codes.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	sniffBytes = 4096
	// maxGzipLayers allows for a stored .gz file that was compressed again in transit.
	maxGzipLayers = 2
)

// Read returns the text in r as UTF-8 with "\n" line ends. It refuses binary
// input with ci.ErrInvalid, and more than limit bytes of text with
// ci.ErrTooLarge. Colour codes remain; Clean removes them.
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
	return unixLines(fromLegacy(b.String())), nil
}

// Decode is Read for bytes in memory.
func Decode(data []byte, limit int64) (string, error) {
	return Read(bytes.NewReader(data), limit)
}

// NewReader streams the text in r: decompressed, without a byte-order mark, and
// converted from UTF-16 or UTF-32. It leaves line ends and other bytes alone, and
// sets no limit. Input that begins like a binary file is refused with ci.ErrInvalid.
func NewReader(r io.Reader) (io.Reader, error) {
	in := bufio.NewReaderSize(r, sniffBytes)
	head, err := peek(in)
	for layer := 0; err == nil && layer < maxGzipLayers && bytes.HasPrefix(head, []byte("\x1f\x8b")); layer++ {
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(in); err != nil {
			return nil, gzipError(err)
		}
		in = bufio.NewReaderSize(gzipReader{unzipped}, sniffBytes)
		head, err = peek(in)
	}
	if err != nil {
		return nil, err
	}
	if wide := wideEncoding(head); wide != nil {
		in = bufio.NewReaderSize(transform.NewReader(in, wide.NewDecoder()), sniffBytes)
		if head, err = peek(in); err != nil {
			return nil, err
		}
	}
	if kind := binaryKind(head); kind != "" {
		return nil, ci.Errorf(ci.ErrInvalid, "this is %s, not text", kind)
	}
	if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		_, err = in.Discard(len(byteOrderMark))
	}
	return in, err
}

func peek(in *bufio.Reader) ([]byte, error) {
	head, err := in.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read text: %w", err)
	}
	return head, nil
}

// gzipReader blames the file, not the transfer, for a damaged stream.
type gzipReader struct{ io.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	return ci.Errorf(ci.ErrInvalid, "the gzip data is damaged or cut short: %w", err)
}

// wideEncoding recognises UTF-32 and UTF-16 by their marks, and UTF-16 without
// one by the zero byte that each ASCII character has.
func wideEncoding(head []byte) encoding.Encoding {
	little := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	big := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return little
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return big
	}
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch units := len(head) / 2; {
	case zeros[1] > units*3/4 && zeros[0] <= units/20:
		return little
	case zeros[0] > units*3/4 && zeros[1] <= units/20:
		return big
	}
	return nil
}

// binaryFormats are the files that people hand over by mistake.
var binaryFormats = []struct {
	offset      int
	magic, kind string
}{
	{0, "PK\x03\x04", "a zip archive"},
	{257, "ustar\x00", "a tar archive"},
	{257, "ustar  \x00", "a tar archive"},
	{0, "\x1f\x8b", "a file compressed too many times"},
	{0, "\xfd7zXZ\x00", "an xz file"},
	{0, "\x28\xb5\x2f\xfd", "a zstd file"},
	{4, "1AY&SY", "a bzip2 file"},
	{0, "\x89PNG", "a PNG image"},
	{0, "\xff\xd8\xff", "a JPEG image"},
	{0, "%PDF-", "a PDF document"},
	{0, "\x7fELF", "a program"},
	{0, "LPKSHHRH", "a binary systemd journal"},
}

// binaryKind describes a binary file, and is empty for text. Real logs hold a
// stray NUL or bell, so only a share of control bytes makes a file binary.
func binaryKind(head []byte) string {
	for _, f := range binaryFormats {
		if len(head) > f.offset && bytes.HasPrefix(head[f.offset:], []byte(f.magic)) {
			return f.kind
		}
	}
	controls := 0
	for _, c := range head {
		if c < ' ' && c != escape && (c < '\a' || c > '\r') {
			controls++
		}
	}
	if controls > 2 && controls > len(head)/20 {
		return "binary data"
	}
	return ""
}

// fromLegacy reads as Windows-1252 a text that has no UTF-8 beyond ASCII. One
// that has some is UTF-8 with damage, which is marked.
func fromLegacy(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }) {
		if decoded, err := charmap.Windows1252.NewDecoder().String(s); err == nil {
			return decoded
		}
	}
	return strings.ToValidUTF8(s, string(utf8.RuneError))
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
