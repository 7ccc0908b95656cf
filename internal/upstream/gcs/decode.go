package gcs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
)

// RemovalNotice is all that the leak scanner leaves of a file.
const RemovalNotice = "This file contained potentially sensitive information and has been removed."

const (
	// maxFileBytes bounds the time that one file can take; its memory is the parser's to bound.
	maxFileBytes = 1 << 30
	// A journal is zipped by its step and may be zipped again by whoever saved it.
	maxGzipLayers = 2
)

// decode calls parse with a file's text. Every error is a *ci.FileError.
func decode(name string, stored io.Reader, limit int64, parse func(io.Reader) error) error {
	return fileError(name, unwrap(stored, maxGzipLayers, func(content *bufio.Reader) error {
		head, _ := content.Peek(len(RemovalNotice) + 8) // a shorter file gives less
		if string(bytes.TrimSpace(head)) == RemovalNotice {
			return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: ci.Removed, Detail: "the leak scanner removed its content"}}
		}
		bounded := &boundedReader{source: content, left: limit}
		text, err := asUTF8(bounded, head)
		if err == nil {
			err = parse(text)
		}
		if bounded.left < 0 {
			detail := fmt.Sprintf("it is larger than %d MiB when decompressed", limit>>20)
			return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: ci.OverLimit, Detail: detail}}
		}
		return err
	}))
}

// unwrap removes gzip by its magic bytes, since neither name nor headers tell.
func unwrap(r io.Reader, layers int, read func(*bufio.Reader) error) error {
	content := bufio.NewReader(&stickyReader{source: r})
	if magic, _ := content.Peek(2); layers == 0 || string(magic) != "\x1f\x8b" {
		return read(content)
	}
	return fetch.Gunzip(content, func(inner io.Reader) error { return unwrap(inner, layers-1, read) })
}

// asUTF8 converts a file that somebody's editor saved. What CI writes starts with
// ASCII and is passed on as it is, since a log may hold any bytes further down.
func asUTF8(r io.Reader, head []byte) (io.Reader, error) {
	if len(head) < 2 || (head[0] < utf8.RuneSelf && head[0] != 0 && head[1] != 0) {
		return r, nil
	}
	return textfile.NewReader(r)
}

func fileError(name string, err error) error {
	if fault := (*ci.FileError)(nil); err == nil || errors.As(err, &fault) {
		return err
	}
	kind := ci.Unparsable
	if errors.Is(err, ci.ErrTooLarge) {
		kind = ci.OverLimit
	}
	return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: kind, Detail: err.Error()}}
}

// stickyReader repeats its source's first error, which bufio's Peek would otherwise swallow.
type stickyReader struct {
	source io.Reader
	err    error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.source.Read(p)
	}
	return n, s.err
}

// boundedReader fails past its limit, where io.LimitReader would pretend that the file ended.
type boundedReader struct {
	source io.Reader
	left   int64
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.left < 0 {
		return 0, ci.ErrTooLarge
	}
	n, err := b.source.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return n + int(b.left), ci.ErrTooLarge
	}
	return n, err
}
