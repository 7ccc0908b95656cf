package release

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
)

type nodeImages struct {
	Changelog changelog `json:"changeLogJson"`
	Streams   []struct {
		Tag  string `json:"tag"`
		Diff struct {
			Changed map[string]struct{ Old, New string } `json:"changed"`
			Added   map[string]string                    `json:"added"`
			Removed map[string]string                    `json:"removed"`
		} `json:"rpmDiff"`
	} `json:"nodeImageStreams"`
}

// complete tells a release that lists no packages, as those before 4.19 do, from a reply that came too soon.
func (n *nodeImages) complete() bool { return len(n.Streams) > 0 || n.Changelog.complete() }

// Packages returns the packages of the OS images that differ between two payloads of a stream, by image and name.
func (c *Client) Packages(ctx context.Context, stream, from, to string) ([]ci.Package, error) {
	address := c.stream(stream) + "/release/" + url.PathEscape(to) + "?from=" + url.QueryEscape(from)
	images, err := fetch.JSON(ctx, c.http, address, (*nodeImages).complete)
	if err != nil {
		return nil, fmt.Errorf("read the OS packages of %s: %w", to, err)
	}
	var packages []ci.Package
	for _, image := range images.Streams {
		add := func(name, before, after string) {
			packages = append(packages, ci.Package{
				Image: textfile.OneLine(image.Tag), Name: textfile.OneLine(name), Old: textfile.OneLine(before), New: textfile.OneLine(after),
			})
		}
		for name, versions := range image.Diff.Changed {
			add(name, versions.Old, versions.New)
		}
		for name, version := range image.Diff.Added {
			add(name, "", version)
		}
		for name, version := range image.Diff.Removed {
			add(name, version, "")
		}
	}
	slices.SortFunc(packages, func(a, b ci.Package) int { return cmp.Or(cmp.Compare(a.Image, b.Image), cmp.Compare(a.Name, b.Name)) })
	return packages, nil
}
