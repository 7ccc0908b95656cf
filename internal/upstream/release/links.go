package release

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// PageURL is a payload's page. With no controller known, as for a payload that
// only runs name, it takes the public one of the tag's architecture.
func PageURL(controller, payload string) string {
	tag := ci.TagOf(payload)
	controller = strings.TrimRight(cmp.Or(controller, publicController(tag)), "/")
	if tag.BuiltAt.IsZero() { // the name of its stream differs between controllers
		return controller + "/releasetag/" + url.PathEscape(payload)
	}
	return controller + "/releasestream/" + tag.Stream + "/release/" + tag.Name
}

// RangeURL is the page of what changed after lastGood up to firstBad. Without a lastGood it is firstBad's page.
func RangeURL(controller, lastGood, firstBad string) string {
	if lastGood == "" {
		return PageURL(controller, firstBad)
	}
	return PageURL(controller, firstBad) + "?from=" + url.QueryEscape(lastGood)
}

func publicController(tag ci.Tag) string {
	if strings.Contains(tag.Name, "okd") {
		return "https://amd64.origin.releases.ci.openshift.org"
	}
	return strings.Replace(DefaultController, "amd64", cmp.Or(prow.ArchitectureOf(tag.Name), "amd64"), 1)
}
