package fix

import (
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// mergeLag is how long before a payload's build a pull request may have merged and still have missed it.
const mergeLag = 24 * time.Hour

// MergedAfter returns a time before which nothing in a changelog had merged, given the payload that it
// starts from. It is zero if that payload's tag tells no time.
func MergedAfter(from string) time.Time {
	if tag := ci.TagOf(from); !tag.BuiltAt.IsZero() {
		return tag.BuiltAt.Add(-mergeLag)
	}
	return time.Time{}
}

// lacking reports for each payload whether it surely holds none of the fixes that its stream's changelogs
// do not list. That takes, for each fix, a payload built before the fix existed and every changelog since.
func (h History) lacking() []bool {
	lacks := slices.Repeat([]bool{true}, len(h.Payloads))
	notBefore := map[string]time.Time{} // by pull request
	for _, f := range h.Fixes {
		if f.URL == "" {
			// No changelog would list what a person saw in another stream's payload.
			h.doubt(lacks, f.NotBefore, false)
		} else if url := strings.ToLower(f.URL); !f.NotBefore.Before(notBefore[url]) {
			notBefore[url] = f.NotBefore
		}
	}
	for _, at := range notBefore {
		h.doubt(lacks, at, true)
	}
	return lacks
}

// doubt clears the entries of the payloads after the last one that surely lacks a fix.
func (h History) doubt(lacks []bool, notBefore time.Time, listed bool) {
	sure, last := map[string]bool{}, -1
	without := func(name string) bool {
		tag := ci.TagOf(name)
		return sure[name] || !tag.BuiltAt.IsZero() && tag.BuiltAt.Before(notBefore)
	}
	for i, p := range h.Payloads {
		if without(p.Tag) || listed && !p.ChangesUnknown && without(p.ChangesFrom) {
			sure[p.Tag], last = true, i
		}
	}
	clear(lacks[last+1:])
}

// admitDoubt turns "not in this payload" into "cannot tell" wherever the stored changelogs do not prove it.
func (j *Judgement) admitDoubt(h History) {
	own := slices.IndexFunc(h.Fixes, func(f Fix) bool { return ci.TagOf(f.Payload).Stream == h.Stream })
	var lacks []bool
	if own < 0 {
		lacks = h.lacking()
	}
	partly := slices.DeleteFunc(slices.Clone(h.Fixes), func(f Fix) bool { return ci.TagOf(f.PartlyIn).Stream != h.Stream })
	for i, r := range j.Readings {
		mayHold := func(f Fix) bool {
			at := ci.TagOrder(r.Tag)
			return ci.TagOrder(f.PartlyIn) <= at && at < ci.TagOrder(f.Payload)
		}
		if r.State == NotInPayload && (own < 0 && !lacks[i] || slices.ContainsFunc(partly, mayHold)) {
			j.Readings[i].State = CannotTell
		}
	}
	if n := len(j.Readings); n > 0 && j.State == NotInPayload {
		j.State = j.Readings[n-1].State
	}
}
