package tracker

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	bugzillaFields  = "id,summary,status,resolution,is_open,dupe_of,component,groups"
	bugzillaPrefix  = "BZ-"
	bugzillaProduct = "OpenShift Container Platform"
)

// Bugzilla's error codes.
const (
	codeBadID       = 100
	codeNoSuchBug   = 101
	codePrivate     = 102
	codeBadLogin    = 300
	codeDisabled    = 301
	codeBadKey      = 306
	codeBadToken    = 307
	codeMustLogIn   = 410
	codeUnspecified = 32000 // among other things, a key that is refused
)

type bugzilla struct{ *endpoint }

type bugzillaReply struct {
	Bugs         []bugzillaBug
	TotalMatches *int `json:"total_matches"`
	Error        bool
	Code         int
	Message      string
}

type bugzillaBug struct {
	ID                          int64
	Summary, Status, Resolution string
	IsOpen                      *bool `json:"is_open"`
	DupeOf                      int64 `json:"dupe_of"`
	Component                   firstString
	Groups                      []json.RawMessage
}

// firstString is a field that is a list at Red Hat and a string elsewhere.
type firstString string

func (s *firstString) UnmarshalJSON(text []byte) error {
	var list []string
	if json.Unmarshal(text, &list) != nil {
		return json.Unmarshal(text, (*string)(s))
	}
	if len(list) > 0 {
		*s = firstString(list[0])
	}
	return nil
}

func bugzillaKey(id int64) string { return bugzillaPrefix + strconv.FormatInt(id, 10) }

func (z *bugzilla) pageURL(key string) string {
	return z.base.JoinPath("show_bug.cgi").String() + "?id=" + strings.TrimPrefix(key, bugzillaPrefix)
}

// get checks the body whatever the status: an error can come with a 200, and a
// 401 can mean a private bug or a bad key.
func (z *bugzilla) get(ctx context.Context, path string, query url.Values) (bugzillaReply, error) {
	query.Set("include_fields", bugzillaFields)
	a, err := get[bugzillaReply](ctx, z.endpoint, path, query)
	if err != nil {
		return a.value, err
	}
	switch code := a.value.Code; {
	case code == codeMustLogIn && z.authorization == "":
		return a.value, faultf(ci.LookupBadCredentials, "Bugzilla asks for credentials, and flaketrail has no token for it.")
	case slices.Contains([]int{codeBadLogin, codeDisabled, codeBadKey, codeBadToken, codeMustLogIn}, code),
		code == codeUnspecified && strings.Contains(strings.ToLower(a.value.Message), "key"):
		return a.value, badCredentials(ci.Bugzilla)
	case code == codePrivate || code == 0 && a.value.Error && a.status == http.StatusUnauthorized:
		return a.value, faultf(ci.LookupPrivate, "The bug is private.").from(a.status)
	case a.status == http.StatusUnauthorized:
		return a.value, badCredentials(ci.Bugzilla)
	case code == codeNoSuchBug || code == codeBadID:
		return a.value, faultf(ci.LookupMissing, "Bugzilla has no such bug.").from(a.status)
	case a.value.Error:
		return a.value, faultf(ci.LookupUnreachable, "Bugzilla answered with its error %d.", code).from(a.status)
	}
	return a.value, a.check(ci.Bugzilla)
}

func (z *bugzilla) read(ctx context.Context, keys []string, got func(ci.Bug)) error {
	return readInBatches(ctx, ci.Bugzilla, z, keys, got)
}

func (z *bugzilla) readBatch(ctx context.Context, keys []string) ([]ci.Bug, error) {
	if len(keys) < 2 {
		return nil, nil
	}
	query := url.Values{}
	for _, key := range keys {
		query.Add("id", strings.TrimPrefix(key, bugzillaPrefix))
	}
	return z.query(ctx, query, len(keys))
}

// query pages by the number of bugs received, which may be below the limit that was asked for.
func (z *bugzilla) query(ctx context.Context, query url.Values, limit int) ([]ci.Bug, error) {
	var bugs []ci.Bug
	query.Set("limit", strconv.Itoa(limit))
	for len(bugs) < limit {
		query.Set("offset", strconv.Itoa(len(bugs)))
		page, err := z.get(ctx, "rest/bug", query)
		if err != nil {
			return bugs, err
		}
		if len(page.Bugs) == 0 || len(bugs) > 0 && bugs[0].Key == bugzillaKey(page.Bugs[0].ID) {
			break
		}
		for _, b := range page.Bugs {
			bugs = append(bugs, b.bug())
		}
		if page.TotalMatches != nil && len(bugs) >= *page.TotalMatches {
			break
		}
	}
	return bugs[:min(len(bugs), limit)], nil
}

func (z *bugzilla) readOne(ctx context.Context, key string) (ci.Bug, error) {
	reply, err := z.get(ctx, "rest/bug/"+strings.TrimPrefix(key, bugzillaPrefix), url.Values{})
	if err != nil {
		if f := faultOf(ci.Bugzilla, err); f.lookup.Answered() {
			return f.bug(key), nil
		}
		return ci.Bug{}, err
	}
	if len(reply.Bugs) != 1 || bugzillaKey(reply.Bugs[0].ID) != key {
		return ci.Bug{}, badReply(ci.Bugzilla)
	}
	return reply.Bugs[0].bug(), nil
}

func (z *bugzilla) search(ctx context.Context, words string) ([]ci.Bug, error) {
	return z.query(ctx, url.Values{
		"product": {bugzillaProduct}, "short_desc": {words}, "short_desc_type": {"allwordssubstr"}, "order": {"changeddate DESC"},
	}, maxHits)
}

func (b bugzillaBug) bug() ci.Bug {
	key := bugzillaKey(b.ID)
	if len(b.Groups) > 0 {
		return restricted(key)
	}
	bug := ci.Bug{
		BugRef: ci.BugRef{Key: key}, Lookup: ci.LookupFound,
		Title: b.Summary, Status: b.Status, Resolution: b.Resolution, Component: string(b.Component),
		Closed: b.IsOpen != nil && !*b.IsOpen || slices.Contains([]string{"VERIFIED", "RELEASE_PENDING", "CLOSED"}, strings.ToUpper(b.Status)),
	}
	if b.DupeOf > 0 {
		bug.DuplicateOf = bugzillaKey(b.DupeOf)
	}
	return bug
}
