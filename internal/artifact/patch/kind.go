package patch

import "regexp"

// Kind says where a file's content runs.
type Kind int

// The kinds of file, those that can break most first.
const (
	Shipped   Kind = iota // in a cluster
	SuiteTest             // in CI jobs, against a cluster
	Inert                 // in neither: unit tests, documents and a repository's own tools
)

var (
	document  = regexp.MustCompile(`(?i)\.(?:md|adoc|png|svg)$|(?:^|/)(?:docs?|documentation|\.[\w-]+)/|(?:^|/)(?:OWNERS\w*|LICENSE|\.[\w.-]+)$`)
	suiteTest = regexp.MustCompile(`(?:^|/)(?:tests?|e2e|[\w-]*tests?-ext\w*)/`)
	unitTest  = regexp.MustCompile(`_test\.go$|\.(?:spec|test)\.[jt]sx?$|(?:^|/)(?:testdata|__tests__)/`)
)

// KindOf tells a file's kind from the conventions of its path.
func KindOf(path string) Kind {
	switch {
	case document.MatchString(path):
		return Inert
	case suiteTest.MatchString(path):
		return SuiteTest
	case unitTest.MatchString(path):
		return Inert
	}
	return Shipped
}

var extension = regexp.MustCompile(`tests?-ext\w*/`)

// InExtension reports whether a file belongs to a test extension: a binary of a component's tests that openshift-tests loads.
func InExtension(path string) bool { return extension.MatchString(path) }
