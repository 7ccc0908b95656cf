package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// readInput reads the file at path, or standard input for "-", and names it in any error.
func readInput(ctx context.Context, proc Process, path string, read func(name string, in io.Reader) error) error {
	in, name, err := openInput(ctx, proc, path)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := read(name, in); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// openInput opens the file at path, or standard input for "-", and returns what to call it.
func openInput(ctx context.Context, proc Process, path string) (in io.ReadCloser, name string, err error) {
	if path == "-" {
		return standardInput(ctx, proc), "standard input", nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, path, fmt.Errorf(`%s: it is a folder; name a file in it, or store a run's folder with "flaketrail ingest"`, path)
	}
	if in, err = os.Open(path); err != nil {
		return nil, path, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	return in, path, nil
}

// standardInput ends when ctx does, since a read from a terminal would outlast Ctrl-C.
func standardInput(ctx context.Context, proc Process) io.ReadCloser {
	if file, ok := proc.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		say(proc.Stderr, "Paste the text, then press Ctrl-D.")
	}
	in, out := io.Pipe()
	context.AfterFunc(ctx, func() { out.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(out, proc.Stdin)
		out.CloseWithError(err)
	}()
	return in
}
