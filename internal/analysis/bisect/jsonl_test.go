package bisect_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func line(id, picture string) string {
	var payloads []string
	for i, p := range draw(picture, 5) {
		payloads = append(payloads, fmt.Sprintf(`{"tag":"p%d","runs":%d,"failures":%d}`, i, p.Runs, p.Failures))
	}
	return fmt.Sprintf(`{"id":%s,"payloads":[%s]}`, id, strings.Join(payloads, ","))
}

func TestAnswerLines(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	in := line(`"gap"`, "000000.555") + "\r\n\n\uFEFF" + line(`7`, "0000") + "\r" + line(`"<none>"`, "") + "\n" + line(`"left"`, "55555")
	if err := bisect.AnswerLines(&out, strings.NewReader(in)); err != nil {
		t.Fatal(err)
	}
	got := strings.Split(out.String(), "\n")
	for _, want := range []string{`"last_good":"p5","first_bad":"p7"`, `"fixed_in":null}],"run_next":"p6"}`} {
		if !strings.Contains(got[0], want) {
			t.Errorf("%s lacks %s", got[0], want)
		}
	}
	if diff := cmp.Diff([]string{
		`{"id":7,"episodes":[],"run_next":null}`,
		`{"id":"<none>","episodes":[],"run_next":null}`,
		`{"id":"left","episodes":[{"last_good":null,"first_bad":"p0","confidence":1,"likeliest":"p0","likeliest_probability":1,"fixed_in":null}],"run_next":null}`,
		``,
	}, got[1:]); diff != "" {
		t.Errorf("answers (-want +got):\n%s", diff)
	}
}

func TestMalformedLinesAreNamedAndTheRestAnswered(t *testing.T) {
	t.Parallel()
	one := func(fields string) string { return `{"id":"x","payloads":[{` + fields + `}]}` }
	for in, want := range map[string]string{
		`{"id":"x",`:                  "not JSON",
		`[1]`:                         `a history is an object with "id" and "payloads", not a JSON array`,
		`{"payloads":[]}`:             `"id" is missing`,
		`{"id":"x"}`:                  `"payloads" is missing`,
		one(`"runs":1,"failures":0`):  `payload 1: "tag" is missing`,
		one(`"tag":"a","runs":"3"`):   `"payloads.runs" cannot be a JSON string`,
		one(`"tag":"a","failures":0`): `"runs" must be a whole number`,

		one(`"tag":"a","runs":1.5,"failures":0`):                                          `"runs" must be a whole number`,
		one(`"tag":"a","runs":2,"failures":3`):                                            `"failures" must be a whole number from 0 to its 2 runs`,
		one(`"tag":"a","runs":2,"failures":1,"changes":-1`):                               `"changes" must be`,
		one(`"tag":"a","runs":1,"failures":0},{"tag":"a","runs":1,"failures":0`):          `payload 2: the tag "a" comes twice`,
		one(`"tag":"4.9.10","runs":0,"failures":0},{"tag":"4.9.9","runs":0,"failures":0`): "oldest first",
		line(`"x"`, strings.Repeat("0", 10_001)):                                          "more than the limit",
	} {
		var out strings.Builder
		good := line(`"good"`, "00")
		err := bisect.AnswerLines(&out, strings.NewReader(good+"\n\n"+in+"\n"+good))
		if !errors.Is(err, ci.ErrInvalid) || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want line 3 and %q", in, err, want)
		}
		if n := strings.Count(out.String(), "\n"); n != 2 {
			t.Errorf("%.80s: %d answers, want 2", in, n)
		}
	}
}

func TestEndlessLineIsRefused(t *testing.T) {
	t.Parallel()
	if err := bisect.AnswerLines(&strings.Builder{}, strings.NewReader(strings.Repeat(" ", 17<<20))); !errors.Is(err, ci.ErrTooLarge) {
		t.Errorf("got %v, want too large", err)
	}
}
