package base

import (
	"context"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// ExpandTags replaces each short tag among some fields with the stored tag that it stands for, and only trims
// any other text. Where several payloads end alike, the stream decides, or else that of a whole tag among the fields.
func (r *Sources) ExpandTags(ctx context.Context, stream string, fields ...*string) error {
	for _, field := range fields {
		*field = strings.TrimSpace(*field)
		if tag, ok := ci.ParseTag(*field); ok && stream == "" {
			stream = tag.Stream
		}
	}
	elsewhere := func(name string) bool { return ci.TagOf(name).Stream != stream }
	for _, field := range fields {
		short, ok := ci.ParseShortTag(*field)
		if !ok {
			continue
		}
		tags, err := r.Store.PayloadsEndingIn(ctx, short)
		if inStream := slices.DeleteFunc(slices.Clone(tags), elsewhere); len(inStream) > 0 {
			tags = inStream
		}
		switch {
		case err != nil:
			return err
		case len(tags) == 0:
			return ci.Errorf(ci.ErrNotFound, "%q is the short tag of no stored payload", *field)
		case len(tags) > 1:
			return ci.Errorf(ci.ErrInvalid, "%q could be %s; give the whole tag", *field, strings.Join(tags, " or "))
		}
		*field = tags[0]
	}
	return nil
}
