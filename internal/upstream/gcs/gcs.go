// Package gcs lists and reads a public Google Cloud Storage bucket through its
// JSON API, and offers one run's files, in a bucket or a local folder, as ci.Artifacts.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
)

// DefaultEndpoint is Google's own.
const DefaultEndpoint = "https://storage.googleapis.com"

// maxPages ends a listing whose tokens never do. A full page holds 1,000 names.
const maxPages = 2000

// ErrNoBucket is the kind of a listing's 404. It is ci.ErrInvalid and not
// ci.ErrNotFound, since it says nothing of whether a run or a file exists.
var ErrNoBucket = ci.Errorf(ci.ErrInvalid, "no such bucket")

// Client reads buckets at one endpoint, anonymously.
type Client struct {
	endpoint string
	http     *fetch.Client
}

// New returns a client for an endpoint, with or without its /storage/v1.
func New(endpoint string, http *fetch.Client) *Client {
	return &Client{endpoint: strings.TrimSuffix(strings.TrimRight(endpoint, "/"), "/storage/v1"), http: http}
}

// Query narrows a listing.
type Query struct {
	Prefix string
	// Shallow collapses what lies deeper than the prefix's folder into Listing.Folders.
	Shallow bool
	// From is the lowest whole name wanted.
	From string
	// Links asks for Object.Link.
	Links bool

	glob string // a hint: not every server honours it
}

// Listing is all pages of a listing, in text order.
type Listing struct {
	Objects []Object
	Folders []string // whole names with a final slash
}

// Object is one stored file.
type Object struct {
	Name string
	Size int64
	Link string // where Prow's metadata says that it points; may be empty even for a link
}

type page struct {
	Items []struct {
		Name     string
		Size     json.Number
		Metadata map[string]string
	}
	Prefixes      []string
	NextPageToken string
}

// List returns everything in a bucket that the query selects.
func (c *Client) List(ctx context.Context, bucket string, q Query) (Listing, error) {
	var all Listing
	parameters := q.parameters()
	for range maxPages {
		p, err := fetch.JSON[page](ctx, c.http, c.objects(bucket)+"?"+parameters.Encode(), nil)
		if errors.Is(err, ci.ErrNotFound) {
			return Listing{}, ci.Errorf(ErrNoBucket, "bucket %s not found: check its name and the GCS endpoint", bucket)
		}
		if err != nil {
			return Listing{}, fmt.Errorf("list gs://%s/%s: %w", bucket, q.Prefix, err)
		}
		for _, item := range p.Items {
			size, _ := item.Size.Int64() // zero when absent
			all.Objects = append(all.Objects, Object{Name: item.Name, Size: size, Link: cmp.Or(item.Metadata["x-goog-meta-link"], item.Metadata["link"])})
		}
		all.Folders = append(all.Folders, p.Prefixes...)
		if p.NextPageToken == "" { // an empty page is not the end
			return all, nil
		}
		parameters.Set("pageToken", p.NextPageToken)
	}
	return Listing{}, ci.Errorf(ci.ErrTooLarge, "gs://%s/%s lists more than %d pages", bucket, q.Prefix, maxPages)
}

func (q Query) parameters() url.Values {
	v := url.Values{"prefix": {q.Prefix}, "fields": {"items(name,size),prefixes,nextPageToken"}}
	if q.Links {
		v.Set("fields", "items(name,size,metadata),prefixes,nextPageToken")
	}
	if q.Shallow {
		v.Set("delimiter", "/")
	}
	if q.From != "" {
		v.Set("startOffset", q.From)
	}
	if q.glob != "" {
		v.Set("matchGlob", q.glob)
	}
	return v
}

func (c *Client) objects(bucket string) string {
	return c.endpoint + "/storage/v1/b/" + url.PathEscape(bucket) + "/o"
}
