package signature

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/junit"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
)

// luciMask is the one expression with which LUCI Analysis masks a failure's reason.
var luciMask = regexp.MustCompile(`[/+0-9a-zA-Z]{10,}=+|[\-0-9a-fA-F \t]{16,}|[0-9a-fA-Fx]{8,}|[0-9]+`)

type message struct{ test, text, want string }

// BenchmarkRatioSignatures reports the classifier's CPU time over that of LUCI's mask.
func BenchmarkRatioSignatures(b *testing.B) {
	b.Run("generated", func(b *testing.B) {
		examples, rng := loadExamples(b), rand.New(rand.NewPCG(1, 1))
		messages := make([]message, 100_000)
		for i := range messages {
			e := examples[i%len(examples)]
			messages[i] = message{e.test, e.text(rng), e.want}
		}
		compareWithLUCI(b, messages)
	})
	if dir := os.Getenv("FLAKETRAIL_BENCH_RUNS"); dir != "" {
		b.Run("real", func(b *testing.B) { compareWithLUCI(b, realMessages(b, dir)) })
	}
}

func compareWithLUCI(b *testing.B, messages []message) {
	var ours, theirs time.Duration
	for b.Loop() {
		theirs += benchtest.CPUTime(b, func() {
			for _, m := range messages {
				luciMask.ReplaceAllString(m.text, "0")
			}
		})
		ours += benchtest.CPUTime(b, func() {
			for _, m := range messages {
				if got := Of(m.test, m.text); m.want != "" && got.Title != m.want {
					b.Fatalf("got %q, want %q for\n%s", got.Title, m.want, m.text)
				}
			}
		})
	}
	b.ReportMetric(float64(ours)/float64(theirs), "ratio")
	b.ReportMetric(float64(ours.Microseconds())/float64(b.N*len(messages)), "µs/message")
	b.ReportMetric(float64(len(messages)), "messages")
}

// realMessages returns the failures in the JUnit files below dir.
func realMessages(b *testing.B, dir string) []message {
	var messages []message
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".xml") {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		in, err := textfile.NewReader(file)
		if err != nil {
			return err
		}
		cases, _ := junit.Parse(in, junit.Observer{}) // a run may hold XML that is not JUnit
		for _, c := range cases {
			if c.Text != "" {
				messages = append(messages, message{test: c.Name, text: c.Text})
			}
		}
		return nil
	})
	if err != nil || len(messages) == 0 {
		b.Fatalf("no failures below %s: %v", dir, err)
	}
	return messages
}
