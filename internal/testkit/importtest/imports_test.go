package importtest

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/flaketrail/flaketrail/"

// mayImport lists, for each top-level folder, the others that it may import.
var mayImport = map[string][]string{
	"cmd":        {"server", "ingest", "store", "web", "internal"}, // commands decode the API into the structs of web/view
	"server":     {"web", "store", "internal"},
	"ingest":     {"store", "internal"},
	"web":        {"internal"},
	"store":      {"migrations", "internal"},
	"migrations": {},
	"internal":   {},
}

// subjects lists the folders of internal, and for each the others that it may
// import. All may import the glossary's types and its wording, ci and phrase.
var subjects = map[string][]string{
	"ci":       {},
	"phrase":   {},
	"together": {},
	"artifact": {},
	"access":   {"artifact"},
	"upstream": {"artifact"},
	"search":   {"artifact"},
	"classify": {"artifact", "upstream", "search"},
	"analysis": {"artifact", "upstream", "classify", "together"},
	"brief":    {"artifact", "analysis"},
	"testkit":  {"artifact", "upstream", "classify", "search", "analysis"},
}

// demoFakes are the packages for tests that the demo command ships.
var demoFakes = []string{"internal/testkit/citest", "internal/upstream/tracker/trackertest"}

// supportsTests reports whether a package exists only for tests and tools, and
// so may wire the others together.
func supportsTests(pkg string) bool {
	return pkg == "server/internal/screenshots" || strings.HasSuffix(pkg, "test")
}

// subject returns the folder of internal that holds a package.
func subject(pkg string) string { return strings.Split(pkg, "/")[1] }

func subjectMayImport(from, to string) bool {
	return from == to || to == "ci" || to == "phrase" || slices.Contains(subjects[from], to)
}

func isAnalysis(pkg string) bool { return strings.HasPrefix(pkg, "internal/analysis") }

// isClient reports whether a package only exists to send requests to other services.
func isClient(pkg string) bool {
	return slices.Contains([]string{"internal/upstream/fetch", "internal/upstream/gcs", "internal/upstream/tracker", "internal/upstream/slack"}, pkg)
}

// checkImport says why pkg may not import the path, or returns nil.
func checkImport(pkg, importPath string) error {
	target, ours := strings.CutPrefix(importPath, module)
	from, _, _ := strings.Cut(pkg, "/")
	to, _, _ := strings.Cut(target, "/")
	allowed, known := mayImport[from]
	switch {
	case !known:
		return fmt.Errorf("%s has no place in the layout", from)
	case pkg == "internal/ci" && (ours || strings.Contains(to, ".")):
		return fmt.Errorf("%s may use the standard library only", pkg)
	case !ours:
		return nil
	case from == "internal" && to == "internal" && !subjectMayImport(subject(pkg), subject(target)):
		return fmt.Errorf("internal/%s may not import internal/%s", subject(pkg), subject(target))
	case isAnalysis(pkg) && isClient(target):
		return fmt.Errorf("the analysis works from what is stored, and may not use %s", target)
	case target == "store/localpg" && from != "cmd" && pkg != "store/storetest" && pkg != "server/internal/screenshots":
		return fmt.Errorf("only commands and storetest may import %s", target)
	case supportsTests(pkg) && from != "internal":
		return nil
	case from == "cmd" && slices.Contains(demoFakes, target):
		return nil
	case supportsTests(target) && !supportsTests(pkg):
		return fmt.Errorf("%s is for tests", target)
	case to != from && !slices.Contains(allowed, to):
		return fmt.Errorf("%s may not import %s", from, to)
	}
	return nil
}

// root is the checkout.
var root = os.DirFS("../../..")

// sourceFiles returns the Go files other than tests.
func sourceFiles(t *testing.T) (names []string) {
	t.Helper()
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			names = append(names, name)
		}
		return nil
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d files: %v", len(names), err)
	}
	return names
}

// The files are parsed, not built, so that those for other systems count too.
func TestImportsRunOneWay(t *testing.T) {
	checked := 0
	for _, name := range sourceFiles(t) {
		source, err := fs.ReadFile(root, name)
		if err != nil {
			t.Fatal(err)
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			checked++
			if err := checkImport(path.Dir(name), strings.Trim(spec.Path.Value, `"`)); err != nil {
				t.Errorf("%s imports %s: %v", name, spec.Path.Value, err)
			}
		}
	}
	if checked == 0 {
		t.Fatal("checked no imports")
	}
}

// isListed reports whether a row of a table names a package: by its path, or by the end of that in the row of a folder above it.
func isListed(table, pkg string) bool {
	for row := range strings.Lines(table) {
		paths, job, _ := strings.Cut(row, " | ")
		has := func(cell, name string) bool { return strings.Contains(cell, "`"+name+"`") }
		if has(paths, pkg) {
			return true
		}
		for dir := path.Dir(pkg); dir != "."; dir = path.Dir(dir) {
			if has(paths, dir) && (has(job, path.Base(pkg)) || has(job, strings.TrimPrefix(pkg, dir+"/"))) {
				return true
			}
		}
	}
	return false
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "\n## Packages\n")
	seen := map[string]bool{}
	for _, name := range sourceFiles(t) {
		if pkg := path.Dir(name); !seen[pkg] && !isListed(table, pkg) {
			t.Errorf("the table of packages in docs/architecture.md lacks %s", pkg)
		}
		seen[path.Dir(name)] = true
	}
	if isListed(table, "internal/artifact/signature") {
		t.Error("a name in another folder's row counts as listed")
	}
}

func TestInternalIsGroupedBySubject(t *testing.T) {
	folders, err := os.ReadDir("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if _, known := subjects[folder.Name()]; !known {
			t.Errorf("internal/%s is no subject of the layout in docs/architecture.md", folder.Name())
		}
	}
	if len(folders) > 12 {
		t.Errorf("internal has %d folders, want 12 at most", len(folders))
	}
}

func TestWrongImportsAreCaught(t *testing.T) {
	for _, wrong := range [][2]string{
		{"server", module + "ingest"},
		{"ingest", module + "server/api"},
		{"web/view", module + "store"},
		{"store", module + "web/view"},
		{"internal/upstream/prow", module + "store"},
		{"internal/upstream/tracker/trackertest", module + "store"},
		{"internal/ci", module + "internal/upstream/prow"},
		{"internal/ci", "github.com/jackc/pgx/v5"},
		{"ingest", module + "store/localpg"},
		{"store", module + "store/localpg"},
		{"server", module + "store/storetest"},
		{"ingest", module + "internal/testkit/citest"},
		{"internal/artifact/junit", module + "internal/classify/signature"},
		{"internal/classify/diagnose", module + "internal/analysis"},
		{"internal/analysis/suspect", module + "internal/upstream/tracker"},
		{"util", "fmt"},
	} {
		if checkImport(wrong[0], wrong[1]) == nil {
			t.Errorf("%s may import %s", wrong[0], wrong[1])
		}
	}
}
