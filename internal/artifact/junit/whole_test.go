package junit

import (
	"strings"
	"testing"
)

func TestAnObserverGetsTheMiddleOfALongFailure(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a line\n", 5000) + "the middle" + strings.Repeat("\na line", 5000)
	for name, c := range map[string]struct {
		inCase string
		cut    bool
	}{
		"body":     {inCase: "<failure>" + long + "</failure>"},
		"CDATA":    {inCase: "<failure><![CDATA[" + long + "]]></failure>"},
		"message":  {inCase: `<failure message="` + long + `"/>`},
		"output":   {inCase: "<system-out>" + long + "</system-out><failure/>"},
		"too long": {inCase: "<failure>" + strings.Repeat(long, 70) + "</failure>", cut: true},
	} {
		var got []string
		var held int
		observer := Observer{Hold: func(bytes int) { held += bytes }, Failure: func(_, text string, cut bool) {
			if got = append(got, text); cut != c.cut {
				t.Errorf("%s: cut is %t", name, cut)
			}
		}}
		cases, err := Parse(strings.NewReader(`<testsuite><testcase name="t">`+c.inCase+`</testcase><testcase name="passes"/></testsuite>`), observer)
		if err != nil || len(got) != 1 || !c.cut && got[0] != long || strings.Contains(cases[0].Text, "the middle") || held < len(long)/2 {
			t.Errorf("%s: %d texts, %d bytes held, %v", name, len(got), held, err)
		}
	}
}
