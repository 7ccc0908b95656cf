package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Folder returns the files below a local folder. As in a bucket, NAME.gz goes by NAME.
func Folder(dir string) ci.Artifacts { return folderFiles{os.DirFS(dir)} }

type folderFiles struct{ root fs.FS }

func (f folderFiles) List(ctx context.Context, dir, glob string) ([]ci.Artifact, error) {
	top := cmp.Or(strings.TrimSuffix(asFolder(dir), "/"), ".")
	var files []ci.Artifact
	err := fs.WalkDir(f.root, top, func(path string, entry fs.DirEntry, err error) error {
		if absent(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if name := strings.TrimSuffix(path, ".gz"); !entry.IsDir() && path != top && doublestar.MatchUnvalidated(glob, name) {
			if info, err := fs.Stat(f.root, path); err == nil && info.Mode().IsRegular() {
				files = append(files, ci.Artifact{Name: name, Size: info.Size()})
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("list a local folder: %w", err)
	}
	return sorted(files), nil
}

func (f folderFiles) Read(ctx context.Context, name string, parse func(io.Reader) error) error {
	for _, path := range []string{name, name + ".gz"} {
		// Looking first keeps a named pipe from blocking the open.
		if info, err := fs.Stat(f.root, path); absent(err) || (err == nil && !info.Mode().IsRegular()) {
			continue
		}
		file, err := f.root.Open(path)
		if err != nil {
			return fmt.Errorf("read a local folder: %w", err)
		}
		err = decode(name, file, maxFileBytes, parse)
		_ = file.Close() // it was only read
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
	return ci.Errorf(ci.ErrNotFound, "%s not found", name)
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, syscall.ENOTDIR)
}
