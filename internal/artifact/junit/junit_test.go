package junit

import (
	"encoding/xml"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const sample = `<?xml version="1.0"?><!-- a <comment> -->
<testsuites><testsuite name="outer">
  <testcase classname="x" name='a &gt; b > c' time="4e-05"/>
  <testsuite name="inner"><testcase name="skips"><skipped message="no"/></testcase></testsuite>
  <testcase name="fails" lifecycle="informing"><skipped/><failure message="why">line&#xA;two &amp; <![CDATA[<&amp;>]]></failure><system-out>noise</system-out></testcase>
  <testcase name="errs"><properties><property name="lifecycle" value="informing"/></properties><system-err>only this</system-err><error/></testcase>
  <testcase name="go"><failure message="Failed">a_test.go:1: no</failure></testcase>
</testsuite></testsuites>`

func key(suite, name string) ci.TestKey { return ci.TestKey{Suite: suite, Name: name} }

func TestParse(t *testing.T) {
	t.Parallel()
	want := []Case{
		{TestKey: key("outer", "a > b > c")},
		{TestKey: key("inner", "skips"), Status: Skipped},
		{TestKey: key("outer", "fails"), Status: Failed, Informing: true, Text: "why\nline\ntwo & <&amp;>"},
		{TestKey: key("outer", "errs"), Status: Failed, Informing: true, Text: "only this"},
		{TestKey: key("outer", "go"), Status: Failed, Text: "a_test.go:1: no"},
	}
	for name, r := range map[string]io.Reader{
		"whole":        strings.NewReader(sample),
		"byte by byte": iotest.OneByteReader(strings.NewReader(sample)),
		"BOM and CRLF": iotest.DataErrReader(strings.NewReader("\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"))),
	} {
		got, err := Parse(r, Observer{})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func failing(text string) string {
	return `<testsuite><testcase name="t"><failure>` + text + `</failure></testcase></testsuite>`
}

func TestWhatAStrictParserRefusesIsKept(t *testing.T) {
	t.Parallel()
	got, err := Parse(strings.NewReader(failing("\x1b[31m a && b &nbsp; &#0;\x00 \xff")), Observer{})
	if want := "\x1b[31m a && b &nbsp;  \uFFFD"; err != nil || got[0].Text != want {
		t.Errorf("got %+v, %v; want %q", got, err, want)
	}
}

func TestEveryCutIsAnError(t *testing.T) {
	t.Parallel()
	for size := range len(sample) {
		if cases, err := Parse(strings.NewReader(sample[:size]), Observer{}); !errors.Is(err, ci.ErrInvalid) || cases != nil {
			t.Fatalf("cut after %q: got %v, %v", sample[:size], cases, err)
		}
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		copied := copy(p[n:], e.text[e.at:])
		n, e.at = n+copied, (e.at+copied)%len(e.text)
	}
	return n, nil
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	then := func(start, forever string) io.Reader {
		return io.MultiReader(strings.NewReader(start), &endless{text: strings.Repeat(forever, 1000)})
	}
	for name, c := range map[string]struct {
		r    io.Reader
		want error
	}{
		"another root":    {strings.NewReader("<html></html>"), ci.ErrInvalid},
		"plain text":      {strings.NewReader("no results"), ci.ErrInvalid},
		"crossed tags":    {strings.NewReader("<testsuite><testcase></testsuite></testcase>"), ci.ErrInvalid},
		"deep nesting":    {then("", "<testsuite>"), ci.ErrTooLarge},
		"an endless tag":  {then(`<testsuite name="`, "x"), ci.ErrTooLarge},
		"endless CDATA":   {then(`<testsuite><![CDATA[`, "x"), ci.ErrTooLarge},
		"endless cases":   {then(`<testsuite>`, `<testcase name="a"/>`), ci.ErrTooLarge},
		"a broken reader": {io.MultiReader(strings.NewReader("<testsuite>"), iotest.ErrReader(io.ErrUnexpectedEOF)), io.ErrUnexpectedEOF},
	} {
		if _, err := Parse(c.r, Observer{}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

// It is not parallel, since it counts the process's allocations.
func TestLongTextTakesLittleMemory(t *testing.T) {
	before, after, _ := strings.Cut(failing("first\n|\nlast"), "|")
	middle := io.LimitReader(&endless{text: strings.Repeat("a &quot;line&quot; of output\n", 100)}, 64<<20)
	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	cases, err := Parse(io.MultiReader(strings.NewReader(before), middle, strings.NewReader(after)), Observer{})
	runtime.ReadMemStats(&end)
	if err != nil {
		t.Fatal(err)
	}
	text := cases[0].Text
	if !strings.HasPrefix(text, "first\n") || !strings.HasSuffix(text, "\nlast") || !strings.Contains(text, "[...]\na \"line\"") || len(text) > headSize+tailSize {
		t.Errorf("kept %d bytes: %.50q", len(text), text)
	}
	if allocated := end.TotalAlloc - start.TotalAlloc; allocated > 2<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	failed := Case{TestKey: key("s", "retried"), Status: Failed, Text: "why"}
	other := Case{TestKey: key("t", "retried"), Status: Failed}
	got := Merge(
		File{"a", []Case{{TestKey: failed.TestKey}, {TestKey: key("s", "skipped"), Status: Skipped}}},
		File{"b", []Case{failed, other, other}})
	if diff := cmp.Diff([]Result{{failed, "b", true}, {other, "b", false}}, got); diff != "" {
		t.Error(diff)
	}
}

// referenceCases reads the cases of a document with encoding/xml. It gives up on what
// is not well formed, and on what the two parsers are not meant to agree on.
func referenceCases(document string) (cases []Case, ok bool) {
	decoder := xml.NewDecoder(strings.NewReader(document))
	var open, suites []string
	var caseDepth int
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case nil:
			return cases, errors.Is(err, io.EOF) && ok
		case xml.Directive:
			return nil, false
		case xml.StartElement:
			name, element := "", token.Name.Local
			for i := range token.Attr {
				if a := token.Attr[len(token.Attr)-1-i]; a.Name.Local == "name" {
					name = a.Value
				}
			}
			if ok = len(open) < maxDepth && (len(open) > 0 || element == "testsuite" || element == "testsuites"); !ok {
				return nil, false
			}
			open = append(open, element)
			switch {
			case caseDepth == 0 && element == "testsuite":
				suites = append(suites, name)
			case caseDepth == 0 && element == "testcase":
				caseDepth = len(open)
				cases = append(cases, Case{TestKey: key(append([]string{""}, suites...)[len(suites)], name)})
			case caseDepth > 0 && len(open) == caseDepth+1:
				status := map[string]Status{"skipped": Skipped, "failure": Failed, "error": Failed}[element]
				cases[len(cases)-1].Status = max(cases[len(cases)-1].Status, status)
			}
		case xml.EndElement:
			if len(open) == caseDepth {
				caseDepth = 0
			} else if caseDepth == 0 && token.Name.Local == "testsuite" {
				suites = suites[:len(suites)-1]
			}
			open = open[:len(open)-1]
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(strings.ReplaceAll(sample, ":", ""))
	f.Add(failing("&#x1F600;&lt;"))
	f.Add(`<testsuite name = "a"><testcase time="1"name="&#65;"></testcase ></testsuite>`)
	f.Fuzz(func(t *testing.T, document string) {
		got, err := Parse(strings.NewReader(document), Observer{})
		want, ok := referenceCases(document)
		// Name spaces, lone carriage returns, padded references and overlong names are read differently on purpose.
		if !ok || len(document) > maxName || strings.ContainsAny(document, ":\r") || strings.Contains(document, "00000") ||
			strings.Contains(document, "<!-->") || strings.Contains(document, "<!--->") {
			return
		}
		for i := range got {
			got[i].Text, got[i].Informing = "", false
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}
