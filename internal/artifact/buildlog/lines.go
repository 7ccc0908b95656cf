package buildlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const maxLine = 4 << 10

// Lines calls visit with each line, without colour codes and trailing space. A lone
// carriage return ends a line too, as progress bars use it. Of a line longer than 4 KB
// only the beginning is passed. A log that r refuses as ci.ErrTooLarge ends there,
// since its beginning is still worth having.
func Lines(r io.Reader, visit func(line string)) error {
	pieces := bufio.NewScanner(r)
	pieces.Buffer(make([]byte, 0, 8*maxLine), 8*maxLine)
	pieces.Split(splitPieces)
	last := byte('\n') // of the piece before
	for pieces.Scan() {
		piece := pieces.Bytes()
		if last == '\n' || last == '\r' && piece[0] != '\n' {
			line := Cut(string(piece), maxLine)
			if strings.IndexByte(line, '\x1b') >= 0 {
				line = textfile.Clean(line)
			}
			visit(strings.TrimRight(line, " \r\n"))
		}
		last = piece[len(piece)-1]
	}
	if errors.Is(pieces.Err(), ci.ErrTooLarge) {
		return nil
	}
	return pieces.Err()
}

// splitPieces ends a piece with a carriage return or a newline, or once it is too long for a line.
func splitPieces(data []byte, atEOF bool) (int, []byte, error) {
	piece, whole := data[:min(len(data), maxLine+1)], atEOF || len(data) > maxLine
	for _, end := range []byte("\n\r") {
		if i := bytes.IndexByte(piece, end); i >= 0 {
			piece, whole = piece[:i+1], true
		}
	}
	if !whole || len(piece) == 0 {
		return 0, nil, nil
	}
	return len(piece), piece, nil
}

// Cut shortens text to at most limit bytes. It ends at a space if one is near,
// since part of a credential might not be recognised and redacted.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if i := strings.LastIndexAny(text[:limit], " \n"); i > max(0, limit-300) {
		limit = i
	} else if i := strings.LastIndex(text[:limit], "://"); i > max(0, limit-300) {
		limit = i // a URL's password is known by the @ that follows it
	}
	return strings.ToValidUTF8(text[:limit], "")
}

// Safe returns text as it may be stored: printable and redacted. Cleaning comes
// first, so that a colour code cannot hide a credential.
func Safe(text string) string { return redact.Text(textfile.Clean(text)) }

// Message takes ci-operator's prefix off a line. The time is zero if it has none.
func Message(line string) (string, time.Time) {
	const (
		logrus = "INFO[2006-01-02T15:04:05Z]" // since 2021
		plain  = "2006/01/02 15:04:05"
	)
	var at time.Time
	var err error
	var size int
	switch {
	case len(line) >= len(logrus) && line[4] == '[' && line[len(logrus)-1] == ']':
		size = len(logrus)
		at, err = time.Parse(time.RFC3339, line[5:size-1])
	case len(line) >= len(plain) && line[4] == '/' && line[7] == '/':
		size = len(plain)
		at, err = time.Parse(plain, line[:size])
	}
	if size == 0 || err != nil {
		return line, time.Time{}
	}
	return strings.TrimPrefix(line[size:], " "), at
}
