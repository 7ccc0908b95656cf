package suspect

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// A hint is a name that the failure points at, which a repository or an image may have.
type hint struct {
	name   string
	kind   clueKind
	reason string
}

var (
	sourcePath = regexp.MustCompile(`github\.com/(?:openshift|operator-framework)/([\w-]+)/([\w-]+)`)
	ownerTag   = regexp.MustCompile(`\[(?:bz-|Jira: ?)"?([^\]"]+)"?\]`)
	sigTag     = regexp.MustCompile(`\[sig-([\w-]+)\]`)
	// An operator, a namespace, or any name with a hyphen: a single word is too often plain English.
	mention = regexp.MustCompile(`clusteroperator/([a-z0-9-]+)|\b([a-z][a-z0-9]*(?:-[a-z0-9]+)+)`)
	// Four names or more in a row, as of the operators that are all down when a cluster has no nodes.
	nameList = regexp.MustCompile(`\b(?:[a-z][a-z0-9-]*, ){3,}[a-z][a-z0-9-]*`)
)

// hintsOf returns every name that a failure points at.
func hintsOf(e Evidence) []hint {
	var hints []hint
	add := func(name string, kind clueKind, format string, args ...any) {
		if name != "" {
			hints = append(hints, hint{name, kind, fmt.Sprintf(format, args...)})
		}
	}
	// A component points at its own repository, and less surely to those of what it runs.
	component := func(name string, kind clueKind, what string) {
		add(short(name), kind, "It changes %s, %s.", name, what)
		ofPart := sameArea
		if kind == ownComponent {
			ofPart = partOfComponent
		}
		for _, part := range partsOf(name) {
			add(part, ofPart, "It changes %s, a part of %s, %s.", part, name, what)
		}
	}

	if !strings.HasSuffix(e.Signature.Component, ".go") {
		for name := range strings.SplitSeq(e.Signature.Component, "/") { // a namespace and its workload
			if name != testRunner {
				component(name, ownComponent, "the component that failed")
			}
		}
	}
	for _, m := range sourcePath.FindAllStringSubmatch(e.Excerpt, -1) {
		switch repo, folder := m[1], m[2]; {
		case folder == "test" || repo == testRepository:
			add(short(repo), sameArea, "It changes %s, which holds the failing test.", repo)
		case folder != "vendor":
			add(short(repo), ownComponent, "It changes %s, whose code is in the failure's stack.", repo)
		}
	}
	for _, test := range e.Tests {
		for _, m := range ownerTag.FindAllStringSubmatch(test, -1) {
			// In "Networking / router" the last part is the most exact.
			owner := strings.Join(strings.Fields(strings.ToLower(m[1][strings.LastIndexByte(m[1], '/')+1:])), "-")
			component(owner, testOwner, "the failing test's owner")
		}
		for _, m := range sigTag.FindAllStringSubmatch(test, -1) {
			for _, name := range areas[m[1]] {
				add(name, sameArea, "It changes %s, in the area of the failing test's sig-%s.", name, m[1])
			}
		}
		if strings.HasPrefix(test, "[") && e.Source == "" {
			add(testRepository, sameJobs, "It changes %s, which holds most tests.", testRepository)
		}
	}
	if image, binary := e.source(); generalTests[image] != "" {
		add(generalTests[image], sameJobs, "It changes %s, which builds the failing test's %s.", generalTests[image], binary)
	} else {
		add(short(image), testOwner, "It changes %s, which ships the failing test in %s.", image, binary)
	}
	text := strings.Join(append([]string{e.Signature.Title, e.Excerpt}, e.Tests...), "\n")
	text = boilerplate.ReplaceAllString(text, " ")
	for _, name := range mentions(strings.Join(nameList.FindAllString(text, -1), " ")) {
		component(name, sameArea, "which the failure lists among others")
	}
	for _, name := range mentions(nameList.ReplaceAllString(text, " ")) {
		if name == testRunner {
			add(testRepository, sameArea, "It changes %s, which builds %s.", testRepository, testRunner)
		} else {
			component(name, named, "which the failure names")
		}
	}
	for _, row := range jobParts {
		if len(e.Jobs) > 0 && !slices.ContainsFunc(e.Jobs, func(job string) bool { return !strings.Contains(job, row.word) }) {
			for _, name := range row.names {
				add(name, sameJobs, "It changes %s, and only %s jobs showed the failure.", name, row.word)
			}
		}
	}
	return hints
}

// mentions returns the names in a text, and what each begins with: a pod is named after its workload.
func mentions(text string) (names []string) {
	for _, m := range mention.FindAllStringSubmatch(text, -1) {
		if m[1] != "" {
			names = append(names, m[1])
		}
		for name := m[2]; strings.Contains(name, "-"); name = name[:strings.LastIndexByte(name, '-')] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// short strips what a component, its namespace, its repository and its image spell differently.
func short(name string) string {
	name = strings.TrimSuffix(name, "-operator")
	if name == "cluster-api" || strings.HasPrefix(name, "cluster-api-") {
		return name // a project of that name, and not the API
	}
	for _, prefix := range []string{"ose-", "cluster-", "openshift-"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

// namesOf returns the short names of a change's repository and images.
func namesOf(c ci.Change) []string {
	if c.Kind == ci.OSImage {
		return []string{operatingSystem}
	}
	names := []string{short(path.Base(c.Repo))}
	for _, image := range c.Images {
		names = append(names, short(image))
	}
	return names
}

func partsOf(component string) []string {
	if strings.HasSuffix(component, ".service") {
		return unitParts
	}
	return parts[short(component)]
}
