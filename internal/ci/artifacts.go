package ci

import (
	"context"
	"io"
)

// Artifacts are the files of one run, in a bucket or a folder. Names are
// relative to the run. Implementations are safe for concurrent use.
type Artifacts interface {
	// List returns the files below dir whose whole name matches glob, in text
	// order. The glob has doublestar's syntax: ** crosses folders only as a whole segment.
	List(ctx context.Context, dir, glob string) ([]Artifact, error)

	// Read calls parse with the file's decompressed content. After a broken
	// transfer it calls parse again from the start, so parse must begin afresh;
	// it may stop early. A missing file is ErrNotFound, and a fault in the file
	// itself, parse's own error included, is a *FileError. After any other error
	// nothing is known of the file, and the run must be read again later.
	Read(ctx context.Context, name string, parse func(io.Reader) error) error
}

// Artifact is one file of a run.
type Artifact struct {
	Name string
	Size int64 // as stored, which may be compressed
}

// FileError is a fault in a file that arrived whole. Reading it again would not help.
type FileError struct{ Gap }

func (e *FileError) Error() string { return e.Artifact + ": " + e.Detail }
