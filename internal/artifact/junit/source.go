package junit

import (
	"bytes"
	"io"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const bufferSize = 128 << 10

// source feeds gosax, which holds each token whole. It bounds that memory: it
// splits long text with empty comments, and refuses overlong markup.
type source struct {
	r   io.Reader
	err error

	delivered int64 // bytes handed to gosax
	consumed  int64 // of those, the bytes that came back as events
	markupAt  int64 // just past the last '<' delivered
}

func (s *source) Read(p []byte) (int, error) {
	pending := s.delivered - s.consumed
	var n int
	switch {
	case pending > bufferSize/2 && s.markupAt <= s.consumed:
		n = copy(p, "<!---->")
	case pending > maxMarkup:
		s.err = ci.Errorf(ci.ErrTooLarge, "one tag or CDATA section is longer than %d MB", maxMarkup>>20)
		return 0, s.err
	default:
		// gosax takes an empty read for the end of the file.
		n, s.err = io.ReadAtLeast(s.r, p[:min(len(p), bufferSize)], 1)
	}
	if bytes.IndexByte(p[:n], '<') >= 0 { // much faster than searching backwards in vain
		s.markupAt = s.delivered + int64(bytes.LastIndexByte(p[:n], '<')) + 1
	}
	s.delivered += int64(n)
	return n, s.err
}
