package signature

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// An example is a failure from testdata, with slots for its volatile values.
type example struct {
	place, test, template, want string
}

func loadExamples(t testing.TB) []example {
	t.Helper()
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	var examples []example
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		want, open := "", false
		for i, line := range strings.Split(string(content), "\n") {
			if title, ok := strings.CutPrefix(line, "want: "); ok {
				want, open = title, false
			} else if test, ok := strings.CutPrefix(line, ">>>"); ok {
				examples, open = append(examples, example{fmt.Sprintf("%s:%d", file, i+1), strings.TrimSpace(test), "", want}), true
			} else if open {
				examples[len(examples)-1].template += line + "\n"
			}
		}
	}
	return examples
}

var slot = regexp.MustCompile(`\{\{[a-z]+\}\}`)

// text fills each of the example's slots with a value of its own.
func (e example) text(rng *rand.Rand) string {
	text := slot.ReplaceAllStringFunc(strings.TrimSpace(e.template), func(name string) string {
		return volatileValue(rng, strings.Trim(name, "{}"))
	})
	if whole, ok := strings.CutSuffix(text, "[[cut]]"); ok {
		return whole[:cutKeeps] + ellipsis + whole[len(whole)-cutKeeps:]
	}
	return text
}

func volatileValue(rng *rand.Rand, kind string) string {
	oneOf := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	drawn := func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[rng.IntN(len(alphabet))]
		}
		return string(b)
	}
	const hex = "0123456789abcdef"
	suffix := func() string { return drawn("bcdfghjklmnpqrstvwxz2456789", 5) }
	at := time.Unix(1_600_000_000+rng.Int64N(300_000_000), rng.Int64N(1e9)).UTC()
	switch kind {
	case "n":
		return fmt.Sprint(oneOf("", "1", "60", "7000"), rng.IntN(10))
	case "hash":
		return drawn(hex, []int{10, 16, 32, 64}[rng.IntN(4)])
	case "uuid":
		return strings.Join([]string{drawn(hex, 8), drawn(hex, 4), drawn(hex, 4), drawn(hex, 4), drawn(hex, 12)}, "-")
	case "suffix":
		return suffix()
	case "replica":
		return drawn("bcdf456789", 9+rng.IntN(2)) + "-" + suffix()
	case "pool":
		return oneOf("master", "worker")
	case "duration":
		return time.Duration(rng.Int64N(int64(3 * time.Hour))).Round([]time.Duration{1, time.Millisecond, time.Second, time.Hour}[rng.IntN(4)]).String()
	case "time":
		return at.Format(oneOf(time.RFC3339, time.RFC3339Nano))
	case "gotime":
		return at.String() + oneOf("", " m=+12.345")
	case "stamp":
		return at.Format(time.StampMilli)
	case "journal":
		return at.Format(oneOf(time.Stamp, time.StampMicro, "Jan 02 15:04:05"))
	case "ip":
		return oneOf(fmt.Sprintf("10.%d.%d.%d", rng.IntN(256), rng.IntN(256), rng.IntN(256)), "[fd2e:6f44::"+drawn(hex, 2)+"]")
	case "version":
		return fmt.Sprintf("%d.%d.", 4+rng.IntN(2), rng.IntN(23)) + oneOf("7", "0-rc.2", at.Format("0-0.nightly-2006-01-02-150405"), at.Format("0-0.ci-2006-01-02-150405"))
	case "image":
		return oneOf("registry.build07.example.com/ci-op-"+suffix(), "example.com/ocp") + "/release" + oneOf("@sha256:"+drawn(hex, 64), ":4.20.1")
	case "node":
		cluster := oneOf("ci-op-"+drawn("abcdefghijklmnop0123456789", 8)+"-"+drawn(hex, 5), "lab", "my-cluster") + "-" + suffix()
		return oneOf(
			fmt.Sprintf("ip-10-0-%d-%d.%s", rng.IntN(256), rng.IntN(256), oneOf("ec2.internal", "us-west-2.compute.internal")),
			fmt.Sprintf("%s-master-%d", cluster, rng.IntN(3)),
			cluster+"-worker-"+oneOf("a", "0", "centralus2")+"-"+suffix(),
			fmt.Sprintf("%s-%d%s", oneOf("master", "worker"), rng.IntN(12), oneOf("", ".lab.example.org")))
	}
	panic("no volatile value is called " + kind)
}
