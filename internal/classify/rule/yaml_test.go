package rule

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestImportReadsFilesAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	const clean = "rules:\n  - title: Café is down\n    text: 'status \\d+'\n    logs: true\n  - title: 503\n    test: dns\n"
	want := []Rule{{Title: "Café is down", Text: `status \d+`, Logs: true}, {Title: "503", Test: "dns"}}
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean {
		utf16 = append(utf16, byte(r), 0)
	}
	for name, file := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", "\r\n"),
		"pasted":       "```yaml\n" + strings.NewReplacer("  ", "\u00a0 ", ": ", ":\u00a0", "é", "e\u0301").Replace(clean) + "```\n",
		"UTF-16":       string(utf16),
		"documents":    "---\n- title: Café is down\n  text: |\n    status \\d+\n  logs: yes\n  job:\n---\nrules:\n- {title: '503', test: dns}\n---\n",
		"JSON":         `{"rules": [{"title": "Café is down", "text": "status \\d+", "logs": true}, {"title": "503", "test": "dns"}]}`,
	} {
		got, err := Import(strings.NewReader(file))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestImportErrorsNameTheLine(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"# nothing\n":                                      "the file is empty",
		"rule:\n- title: a\n":                              `line 1: unexpected key "rule"`,
		"rules: 3\n":                                       "line 1: expected a list",
		"- title: a\n  text: x\n- just text\n":             "line 3: expected a rule",
		"- title: a\n  txet: x\n":                          `line 2: unknown key "txet"`,
		"- title: a\n  text: x\n  title: b\n":              "line 3: title is given twice",
		"- title: a\n\n  text: lease (lost\n":              "line 3: text: missing closing ) at character 7",
		"- title: a\n  test: [sig-network]\n":              "line 2: test: expected text",
		"- title: a\n  text: \"\\d+\"\n":                   "line 2: found unknown escape character; put a pattern in 'single quotes'",
		"- title: a\n  text: x\n  logs: maybe\n":           "line 3: logs: expected true or false",
		"- title: a\n  text: x\n- text: y\n":               "line 3: title: a rule needs a title",
		"- title: a\n  text: x\n- title: b\n  text: 'x'\n": "line 3: this rule has the same text, test and job as the one on line 1",
	} {
		if _, err := Import(strings.NewReader(file)); !errors.Is(err, ci.ErrInvalid) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

func FuzzImportedRulesSurviveExport(f *testing.F) {
	f.Add([]byte("rules: []"))
	f.Add([]byte("- {title: 'null', text: ' a: #b ', note: \"x\\n  y\", job: &j '~'}\n- {title: '=1+1', test: *j}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		rules, err := Import(bytes.NewReader(file))
		if err != nil {
			if !errors.Is(err, ci.ErrInvalid) && !errors.Is(err, ci.ErrTooLarge) {
				t.Fatalf("error of no kind: %v", err)
			}
			return
		}
		exported, err := Export(rules)
		if err != nil {
			t.Fatal(err)
		}
		again, err := Import(bytes.NewReader(exported))
		if diff := cmp.Diff(rules, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%v (-before +after):\n%s\n%s", err, diff, exported)
		}
	})
}
