// Package release reads streams, payloads and changelogs from an OpenShift
// release controller, and links to its pages.
package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// DefaultController lists OpenShift's amd64 streams.
const DefaultController = "https://amd64.ocp.releases.ci.openshift.org"

// Client asks one release controller, which knows only its own architecture's streams.
type Client struct {
	base string
	http *fetch.Client
}

// New returns a client for the release controller at base.
func New(base string, http *fetch.Client) *Client {
	return &Client{base: strings.TrimRight(base, "/"), http: http}
}

// URL is the release controller's base, as Payload.Controller has it.
func (c *Client) URL() string { return c.base }

// Streams returns the names of the streams that hold a payload, sorted.
func (c *Client) Streams(ctx context.Context) ([]string, error) {
	tags, err := fetch.JSON[map[string][]string](ctx, c.http, c.base+"/api/v1/releasestreams/all", nil)
	if err != nil {
		return nil, fmt.Errorf("list the streams of %s: %w", c.base, err)
	}
	maps.DeleteFunc(tags, func(_ string, names []string) bool { return len(names) == 0 })
	return slices.Sorted(maps.Keys(tags)), nil
}

// Payloads returns a stream's payloads, oldest first and without their Results.
// Names that ci.ParseTag refuses are left out.
func (c *Client) Payloads(ctx context.Context, stream string) ([]ci.Payload, error) {
	type tagList struct {
		Tags []struct{ Name, Phase, PullSpec string }
	}
	list, err := fetch.JSON[tagList](ctx, c.http, c.stream(stream)+"/tags", nil)
	if err != nil {
		return nil, fmt.Errorf("list the payloads of %s: %w", stream, err)
	}
	var payloads []ci.Payload
	order := map[string]string{}
	for _, entry := range list.Tags {
		if tag, ok := ci.ParseTag(entry.Name); ok && order[tag.Name] == "" {
			order[tag.Name] = tag.Order
			payloads = append(payloads, ci.Payload{
				Tag: tag.Name, Stream: stream, Phase: phaseOf(entry.Phase), PullSpec: textfile.OneLine(entry.PullSpec), Controller: c.base,
			})
		}
	}
	slices.SortFunc(payloads, func(a, b ci.Payload) int { return strings.Compare(order[a.Tag], order[b.Tag]) })
	return payloads, nil
}

// Built reports whether a payload has content, and so can be either end of a changelog.
func Built(p ci.Payload) bool { return p.Phase != ci.Pending && p.Phase != ci.NeverBuilt }

// Predecessor returns the tag of the newest built payload before payloads[i].
// A stream's oldest has none, and its changes stay unknown.
func Predecessor(payloads []ci.Payload, i int) (string, bool) {
	for _, p := range slices.Backward(payloads[:i]) {
		if Built(p) {
			return p.Tag, true
		}
	}
	return "", false
}

type detail struct {
	Phase   string `json:"phase"`
	Results struct {
		Blocking  map[string]jobResult `json:"blockingJobs"`
		Informing map[string]jobResult `json:"informingJobs"`
		Async     map[string]jobResult `json:"asyncJobs"`
	} `json:"results"`
}

type jobResult struct {
	State    string   `json:"state"`
	URL      string   `json:"url"`
	Retries  int      `json:"retries"`
	Previous []string `json:"previousAttemptURLs"`
}

// Detail returns a payload from Payloads with its current phase and its Results,
// the blocking ones first. A pruned payload is ci.ErrNotFound.
func (c *Client) Detail(ctx context.Context, p ci.Payload) (ci.Payload, error) {
	// The short form skips the changelog and the RPM diff, which are slow and can fail the request.
	d, err := fetch.JSON[detail](ctx, c.http, c.stream(p.Stream)+"/release/"+url.PathEscape(p.Tag)+"?format=short", nil)
	if err != nil {
		return ci.Payload{}, fmt.Errorf("read payload %s: %w", p.Tag, err)
	}
	p.Phase, p.Controller = phaseOf(cmp.Or(d.Phase, string(p.Phase))), c.base
	p.Results = slices.Concat(results(d.Results.Blocking, true), results(d.Results.Informing, false), results(d.Results.Async, false))
	return p, nil
}

func results(jobs map[string]jobResult, blocking bool) (all []ci.JobResult) {
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		job := jobs[name]
		result := ci.JobResult{Name: textfile.OneLine(name), Blocking: blocking, State: ci.ResultState(job.State), Retries: job.Retries}
		if result.State != ci.ResultSucceeded && result.State != ci.ResultFailed {
			result.State = ci.ResultPending
		}
		for _, link := range append([]string{job.URL}, job.Previous...) {
			at, err := prow.ParseRunURL(link)
			attempt := ci.Attempt{Job: at.Job, BuildID: at.BuildID, URL: cmp.Or(webURL(link), prow.RunURL(at))}
			if err == nil && !slices.Contains(result.Attempts, attempt) {
				result.Attempts = append(result.Attempts, attempt)
			}
		}
		all = append(all, result)
	}
	return all
}

// Changelog returns what changed between two payloads. If either is pruned it is
// ci.ErrNotFound. If the release controller keeps answering with an empty
// document it is ci.ErrUnavailable: ask again later, it does not mean no changes.
func (c *Client) Changelog(ctx context.Context, from, to string) (ci.Changelog, error) {
	address := c.base + "/changelog?" + url.Values{"from": {from}, "to": {to}, "format": {"json"}}.Encode()
	log, err := fetch.JSON(fetch.Costly(ctx), c.http, address, (*changelog).complete)
	switch {
	case errors.Is(err, ci.ErrInvalid): // an unknown tag is a 400 here
		return ci.Changelog{}, ci.Errorf(ci.ErrNotFound, "the release controller no longer knows %s or %s", from, to)
	case err != nil:
		return ci.Changelog{}, fmt.Errorf("read the changelog of %s: %w", to, err)
	}
	return ci.Changelog{From: from, Changes: log.changes()}, nil
}

func (c *Client) stream(name string) string {
	return c.base + "/api/v1/releasestream/" + url.PathEscape(name)
}

func phaseOf(word string) ci.PayloadPhase {
	switch phase := ci.PayloadPhase(word); phase {
	case ci.Pending, ci.Ready, ci.Accepted, ci.Rejected, ci.NeverBuilt:
		return phase
	}
	return ci.UnknownPhase
}
