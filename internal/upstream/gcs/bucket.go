package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Artifacts returns the files below a prefix of a bucket.
func (c *Client) Artifacts(bucket, prefix string) ci.Artifacts {
	return bucketFiles{client: c, bucket: bucket, prefix: asFolder(prefix)}
}

type bucketFiles struct {
	client         *Client
	bucket, prefix string
}

func (b bucketFiles) List(ctx context.Context, dir, glob string) ([]ci.Artifact, error) {
	query := Query{Prefix: b.prefix + asFolder(dir)}
	if !strings.ContainsAny(b.prefix, `*?[]{},\`) {
		query.glob = b.prefix + widen(glob)
	}
	listing, err := b.client.List(ctx, b.bucket, query)
	if err != nil {
		return nil, err
	}
	var files []ci.Artifact
	for _, object := range listing.Objects {
		if name, ok := strings.CutPrefix(object.Name, b.prefix); ok && doublestar.MatchUnvalidated(glob, name) {
			files = append(files, ci.Artifact{Name: name, Size: object.Size})
		}
	}
	return sorted(files), nil
}

func (b bucketFiles) Read(ctx context.Context, name string, parse func(io.Reader) error) error {
	address := b.client.objects(b.bucket) + "/" + url.PathEscape(b.prefix+name) + "?alt=media"
	err := b.client.http.Get(ctx, address, func(body io.Reader) error { return decode(name, body, maxFileBytes, parse) })
	switch {
	case err == nil || errors.As(err, new(*ci.FileError)):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("read gs://%s/%s%s: %w", b.bucket, b.prefix, name, err)
}

var beyondStars = regexp.MustCompile(`(?:\**(?:\*\*/|[{\[].*[}\]]|\?)\**)+`)

// widen returns a glob for GCS that matches at least as much. It uses only * and **, the
// syntax that GCS is known to honour; there ** crosses folders even within a name.
func widen(glob string) string { return beyondStars.ReplaceAllLiteralString(glob, "**") }

func asFolder(dir string) string {
	if dir = strings.Trim(dir, "/"); dir == "" || dir == "." {
		return ""
	}
	return dir + "/"
}

func sorted(files []ci.Artifact) []ci.Artifact {
	slices.SortStableFunc(files, func(a, b ci.Artifact) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b ci.Artifact) bool { return a.Name == b.Name })
}
