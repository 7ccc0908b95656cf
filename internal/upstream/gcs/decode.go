package gcs

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// RemovalNotice is all that the leak scanner leaves of a file.
const RemovalNotice = "This file contained potentially sensitive information and has been removed."

// maxFileBytes bounds the time that one file can take; its memory is the parser's to bound.
const maxFileBytes = 1 << 30

// decode calls parse with a file's text. Every error is a *ci.FileError.
func decode(name string, stored io.Reader, limit int64, parse func(io.Reader) error) error {
	text, err := textfile.Open(stored)
	if err != nil {
		return fileError(name, err)
	}
	head, _ := text.Peek(len(RemovalNotice) + 8) // a shorter file gives less
	if string(bytes.TrimSpace(head)) == RemovalNotice {
		return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: ci.Removed, Detail: "the leak scanner removed its content"}}
	}
	bounded := http.MaxBytesReader(nil, io.NopCloser(text), limit)
	err = parse(bounded)
	// The reader repeats its error, which parse may have passed over.
	if _, last := bounded.Read(nil); errors.As(last, new(*http.MaxBytesError)) {
		err = ci.Errorf(ci.ErrTooLarge, "it is larger than %d MiB when decompressed", limit>>20)
	}
	return fileError(name, err)
}

func fileError(name string, err error) error {
	if err == nil || errors.As(err, new(*ci.FileError)) {
		return err
	}
	kind := ci.Unparsable
	if errors.Is(err, ci.ErrTooLarge) {
		kind = ci.OverLimit
	}
	return &ci.FileError{Gap: ci.Gap{Artifact: name, Kind: kind, Detail: err.Error()}}
}
