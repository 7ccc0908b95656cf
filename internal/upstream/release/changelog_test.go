package release

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const everyKind = `{
 "to": {"name": "4.22.1"},
 "components": [
  {"name": "Kubernetes", "version": "1.35.2", "from": "1.35.1"},
  {"name": "Red Hat Enterprise Linux CoreOS 10.2", "version": "10.2.2", "from": "10.2.1", "diffUrl": "https://os.example/diff"}],
 "updatedImages": [
  {"name": "a, b", "path": "https://github.com/org/one/tree/f1", "commits": [
   {"subject": "Keep x &lt; y", "pullID": 2, "pullURL": "https://github.com/org/one/pull/2", "issues": {"OCPBUGS-1": "u"}, "bugs": {"1234567": "u"}},
   {"subject": "No\u0000link", "pullID": 1, "pullURL": "javascript:x"}]},
  {"name": "b, c", "path": "https://github.com/org/one/tree/f1", "commits": [
   {"subject": "Keep x &lt; y", "pullID": 2, "pullURL": "https://github.com/org/one/pull/2"}]},
  {"name": "d", "path": "https://github.com/org/two/tree/f2", "fullChangeLog": "https://github.com/org/two/compare/f1...f2"}],
 "rebuiltImages": [
  {"name": "e", "path": "https://github.com/org/three", "commit": "f3"},
  {"name": "rhel-coreos-10", "path": "https://github.com/org/os", "commit": "f4"},
  {"name": "f", "path": "https://github.com/org/three", "commit": "f3"}],
 "newImages": [{"name": "g", "path": "https://github.com/org/four", "commit": "f5"}],
 "removedImages": [{"name": "h"}]
}`

func TestChanges(t *testing.T) {
	t.Parallel()
	const org = "https://github.com/org/"
	for text, want := range map[string][]ci.Change{
		everyKind: {
			{Kind: ci.PullRequest, URL: org + "one/pull/2", Repo: "org/one", Number: 2, Subject: "Keep x < y", Images: []string{"a", "b", "c"}, Bugs: []string{"OCPBUGS-1", "BZ-1234567"}},
			{Kind: ci.PullRequest, URL: org + "one/pull/1", Repo: "org/one", Number: 1, Subject: "No link", Images: []string{"a", "b"}},
			{Kind: ci.OSImage, URL: "https://os.example/diff", Repo: "org/os", Subject: "Red Hat Enterprise Linux CoreOS 10.2 upgraded from 10.2.1 to 10.2.2", Images: []string{"rhel-coreos-10"}},
			{Kind: ci.RebuiltImage, URL: org + "two/compare/f1...f2", Repo: "org/two", Subject: "Source changed, with no pull request listed", Images: []string{"d"}},
			{Kind: ci.RebuiltImage, URL: org + "three/tree/f3", Repo: "org/three", Subject: "Rebuilt with no source change", Images: []string{"e", "f"}},
			{Kind: ci.RebuiltImage, URL: org + "four/tree/f5", Repo: "org/four", Subject: "New image", Images: []string{"g"}},
			{Kind: ci.RebuiltImage, Subject: "Removed image", Images: []string{"h"}},
		},
		`{"components": [{"name": "CentOS Stream CoreOS", "version": "9"}]}`: nil,
		`{"rebuiltImages": [{"name": "machine-os-content"}]}`:                {{Kind: ci.OSImage, Subject: "OS image rebuilt", Images: []string{"machine-os-content"}}},
	} {
		var log changelog
		if err := json.Unmarshal([]byte(text), &log); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, log.changes()); diff != "" {
			t.Error(diff)
		}
	}
}

// Every change can be stored and linked to.
func FuzzChanges(f *testing.F) {
	f.Add(everyKind)
	f.Fuzz(func(t *testing.T, text string) {
		var log changelog
		if json.Unmarshal([]byte(text), &log) != nil {
			return
		}
		for _, c := range log.changes() {
			all := c.URL + c.Repo + c.Subject + strings.Join(append(c.Images, c.Bugs...), "")
			if strings.ContainsAny(all, "\x00\n\x1b") || (c.URL != "" && !strings.HasPrefix(strings.ToLower(c.URL), "http")) {
				t.Errorf("got %+v", c)
			}
		}
	})
}
