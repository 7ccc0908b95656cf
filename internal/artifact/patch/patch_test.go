package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func file(path, body string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1,2 +1,2 @@ func spin() {\n%s", path, body)
}

func TestDigestKeepsOwnLinesAndNamesModules(t *testing.T) {
	t.Parallel()
	text := file("spin_test.go", "+\twobble()\n") + file("spin.go", " \tstart()\n-\tslow()\n+\twobble()\n+}\n") +
		file("go.sum", "+example.org/gear v1 h1:abc\n") + file("vendor/k8s.io/api/core/types.go", "+type Pod struct{}\n") +
		"diff --git a/x/vendor/github.com/acme/gear/a/b.go b/x/vendor/github.com/acme/gear/a/b.go\n" +
		"diff --git a/old name.bin b/new name.bin\nBinary files differ\n"
	want := ci.Diff{Modules: []string{"k8s.io/api", "github.com/acme/gear"}, Files: []ci.DiffFile{
		{Path: "spin.go", Lines: []string{" func spin() {", " start()", "-slow()", "+wobble()"}},
		{Path: "go.sum"}, {Path: "new name.bin"}, {Path: "spin_test.go"},
	}}
	for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
		got, err := Parse(saved)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
	if _, err := Parse("<html>Sign in</html>"); !errors.Is(err, ci.ErrInvalid) {
		t.Errorf("a page that is no diff gave %v", err)
	}
}

func TestDigestIsRedactedAndStorable(t *testing.T) {
	t.Parallel()
	token, key := "ghp_"+strings.Repeat("aB3", 12), strings.Repeat("Zm9v", 16)
	got, err := Parse(file("setup.sh", "+login "+token+"\n+"+key+"\n+echo a\x00b\xff done\n"))
	text := strings.Join(got.Files[0].Lines, "\n")
	if err != nil || strings.Contains(text, token) || strings.Contains(text, key) || strings.Contains(text, "\x00") || !strings.Contains(text, "done") {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestAGeneratedFileCrowdsOutNothing(t *testing.T) {
	t.Parallel()
	var generated strings.Builder
	for n := range 10_000 {
		fmt.Fprintf(&generated, "+generated field number %d\n", n)
	}
	got, _ := Parse(file("a.go", generated.String()+"+fail(\"last\")\n") + file("z.go", "+small()\n"))
	size := len(strings.Join(got.Files[0].Lines, "")) + len(strings.Join(got.Files[1].Lines, ""))
	if !got.Partial || size > maxBytes || !slices.Contains(got.Files[0].Lines, `+fail("last")`) || !slices.Contains(got.Files[1].Lines, "+small()") {
		t.Errorf("got %d bytes, partial %v, and %q", size, got.Partial, got.Files[1].Lines)
	}
}
