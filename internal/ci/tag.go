package ci

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Tag is a payload's name, taken apart.
type Tag struct {
	Name    string
	Stream  string
	Release string    // such as 4.22
	BuiltAt time.Time // zero for a tag without a time, such as 4.18.8
	// Order sorts the tags of one stream from oldest to newest, byte by byte.
	Order string
}

// builtLayout is the time with which the tag of a built payload ends.
const builtLayout = "2006-01-02-150405"

var (
	builtStream = regexp.MustCompile(`^\d+\.\d+\.\d+-0\.[a-z0-9-]+$`)
	releasedTag = regexp.MustCompile(`^(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?:-(ec|fc|rc|okd-scos|okd-scos\.ec)\.(\d{1,4}))?$`)
)

// ParseTag reports whether name is the tag of a payload in a stream. A
// throwaway payload, built for one run, is in none.
func ParseTag(name string) (Tag, bool) {
	// The time is cut off by its length, since one page orders thousands of tags and a pattern for all of it is slow.
	if end := len(name) - len(builtLayout); end > 0 && name[end-1] == '-' && builtStream.MatchString(name[:end-1]) {
		stream, order := name[:end-1], name[end:]
		at, err := time.Parse(builtLayout, order)
		if err != nil || strings.Contains(stream, "test") {
			return Tag{}, false
		}
		version, _, _ := strings.Cut(stream, "-")
		return Tag{Name: name, Stream: stream, Release: version[:strings.LastIndex(version, ".")], BuiltAt: at, Order: order}, true
	}
	m := releasedTag.FindStringSubmatch(name)
	if m == nil {
		return Tag{}, false
	}
	stream, stage := "stable", m[4]
	switch stage {
	case "":
		stage = "z" // a release follows its candidates
	case "ec", "fc":
		stream = "dev-preview"
	case "okd-scos":
		stream = "scos-stable"
	case "okd-scos.ec":
		stream = "scos-next"
	}
	number := func(s string) int { n, _ := strconv.Atoi(s); return n }
	return Tag{
		Name:    name,
		Stream:  m[1] + "-" + stream,
		Release: m[1] + "." + m[2],
		Order:   fmt.Sprintf("%04d.%04d.%04d-%s.%04d", number(m[1]), number(m[2]), number(m[3]), stage, number(m[5])),
	}, true
}

// TagOf is ParseTag for a caller that needs no check. A name that is no tag gives the zero Tag.
func TagOf(name string) Tag {
	tag, _ := ParseTag(name)
	return tag
}

// TagOrder returns the Order of the tag with a name. It is empty, and so comes first, for a name that is no tag.
func TagOrder(name string) string { return TagOf(name).Order }

// OrderAt returns the Order of a payload that was built at a time.
func OrderAt(at time.Time) string { return at.UTC().Format(builtLayout) }

// CompareReleases orders releases by their numbers, so that 4.9 comes before 4.10.
func CompareReleases(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}

// ShortTag is a payload's tag as pages print it: 07-13-041249, or 4.22 nightly 07-13-041249.
type ShortTag struct {
	Stream string // empty if the text leaves it out
	End    string // the end of the tag, after a hyphen
}

var shortTag = regexp.MustCompile(`^(?:(\d+\.\d+)(\.\d+)?(?: |-0\.)([a-z0-9-]+) )?((?:(?:\d{4}-)?[01]\d-)?[0-3]\d-[0-2]\d[0-5]\d[0-5]\d)$`)

// ParseShortTag reports whether a text is a short tag. Only the store can say whose it is.
func ParseShortTag(text string) (ShortTag, bool) {
	m := shortTag.FindStringSubmatch(strings.Join(strings.Fields(text), " "))
	if m == nil {
		return ShortTag{}, false
	}
	short := ShortTag{End: m[4]}
	if m[1] != "" {
		short.Stream = m[1] + cmp.Or(m[2], ".0") + "-0." + m[3]
	}
	return short, true
}
