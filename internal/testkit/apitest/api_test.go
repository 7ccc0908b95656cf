package apitest

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

var (
	release = flag.String("release", "", "record the API in testdata under this name, as a release must")
	root    = flag.String("root", "../../..", "the checkout whose API is read")
)

func typeCheck(t *testing.T, path, source string, imported *types.Package) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "api.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	config := types.Config{IgnoreFuncBodies: true, Importer: onlyPackage{imported}}
	pkg, err := config.Check(path, files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

type onlyPackage struct{ *types.Package }

func (p onlyPackage) Import(string) (*types.Package, error) { return p.Package, nil }

// breaks returns the incompatible changes from one flat package to another.
func breaks(t *testing.T, released, current string) (messages []string) {
	t.Helper()
	for _, change := range apidiff.Changes(typeCheck(t, "api", released, nil), typeCheck(t, "api", current, nil)).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

func TestReleasedGoAPIRemains(t *testing.T) {
	// Every package is read, since compiled code describes only the types that it uses itself.
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: *root}, "./...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the module does not load: %v", err)
	}
	var all []*types.Package
	for _, pkg := range loaded {
		all = append(all, pkg.Types)
	}
	current := flatten(all)
	if *release != "" {
		file, err := os.OpenFile(filepath.Join("testdata", *release+".txt"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if _, err := file.WriteString(current); err != nil {
			t.Fatal(err)
		}
	}
	recordings, _ := filepath.Glob("testdata/*.txt")
	if len(recordings) == 0 {
		t.Fatal("testdata holds no released API")
	}
	for _, path := range recordings {
		released, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, message := range breaks(t, string(released), current) {
			t.Errorf("since %s: %s", path, message)
		}
	}
}

func TestAnInternalTypeMayMoveButNotChange(t *testing.T) {
	const (
		public = `package store; import in "x"; type Page struct{ in.Run }; func Get() Page`
		inner  = `package ci; type Run struct{ Job string; Step Step }; type Step struct{ N int }; func (Step) Failed() bool; func Unreached()`
	)
	flat := func(path, public, inner string) string {
		imported := typeCheck(t, module+path, inner, nil)
		return flatten([]*types.Package{imported, typeCheck(t, module+"store", public, imported)})
	}
	released := flat("internal/ci", public, inner)
	for _, c := range []struct {
		old, now string
		broken   bool
	}{
		{"func Unreached()", "", false},
		{"N int", "N, M int", false},
		{"Job string;", "", true},
		{"N int", "N int64", true},
		{"N int", "N int; More []int", true}, // it could be compared with == before
		{"Failed()", "Passed()", true},
		{"(Step) Failed", "(*Step) Failed", true},
		{"func Get", "func Read", true},
		{"{ in.Run }", "{ Run in.Run }", true},
	} {
		change := strings.NewReplacer(c.old, c.now).Replace
		if got := breaks(t, released, flat("internal/moved/ci", change(public), change(inner))); (len(got) > 0) != c.broken {
			t.Errorf("with %q for %q, the breaks are %q", c.now, c.old, got)
		}
	}
}
