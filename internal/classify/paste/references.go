package paste

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// MaxReferences bounds each list of references.
const MaxReferences = 200

// References are the things that a paste names, each once, in order.
type References struct {
	Runs     []prow.RunLink
	Payloads []string
	Bugs     []ci.BugRef
}

var (
	builtTag = regexp.MustCompile(`\b\d+\.\d+\.\d+-0\.[a-z0-9-]+?-\d{4}-\d\d-\d\d-\d{6}\b`)
	// releasedTag needs a pull spec or a page around it: a bare 4.18.2 may be any version.
	releasedTag = regexp.MustCompile(`release(?:-\d)?[:/](\d+\.\d+\.\d+(?:-(?:ec|fc|rc|okd-scos)\.\d+)?)(?:-(?:x86_64|aarch64|ppc64le|s390x|multi))?(?:[^\w.-]|\.\s|\.?$)`)
)

func findReferences(text string) References {
	found := References{Bugs: bugref.Find(text)}
	for _, link := range prow.FindRunURLs(text) {
		link.URL, _, _ = strings.Cut(redact.Text(link.URL), "?")
		found.Runs = append(found.Runs, link)
	}
	for word := range strings.FieldsSeq(text) {
		var names []string
		if strings.Contains(word, "-0.") {
			names = builtTag.FindAllString(word, -1)
		} else if strings.Contains(word, "release") {
			for _, m := range releasedTag.FindAllStringSubmatch(word, -1) {
				names = append(names, m[1])
			}
		}
		for _, name := range names {
			if _, ok := ci.ParseTag(name); ok && len(found.Payloads) < MaxReferences && !slices.Contains(found.Payloads, name) {
				found.Payloads = append(found.Payloads, name)
			}
		}
	}
	var bounded References
	bounded.merge(found)
	return bounded
}

func (r *References) merge(other References) {
	r.Runs = appendNew(r.Runs, other.Runs, func(link prow.RunLink) string { return link.String() })
	r.Payloads = appendNew(r.Payloads, other.Payloads, func(tag string) string { return tag })
	r.Bugs = appendNew(r.Bugs, other.Bugs, func(ref ci.BugRef) string { return ref.Key })
}

func appendNew[T any](list, more []T, key func(T) string) []T {
	for _, item := range more {
		if len(list) < MaxReferences && !slices.ContainsFunc(list, func(have T) bool { return key(have) == key(item) }) {
			list = append(list, item)
		}
	}
	return list
}
