package buildlog

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const multiStage = "\x1b[36mINFO\x1b[0m[2026-05-14T10:00:00Z] Running multi-stage phase pre   \n" +
	`INFO[2026-05-14T10:00:00Z] Running step e2e-install.
INFO[2026-05-14T10:40:00Z] Step e2e-install succeeded after 40m0s.
INFO[2026-05-14T10:40:00Z] Running multi-stage phase test
INFO[2026-05-14T12:40:00Z] Logs for container test in pod e2e-test:
started: 0/1/2 "Cluster should remain functional during upgrade"
fail [a.go:1]: Unexpected error:
    quota is spent
failed: (3s) 2026-05-14T11:00:00 "[sig-a] works"
fail [b.go:2]: only informing
failed: (3s) 2026-05-14T11:00:00 "[sig-b] is new"
Blocking test failures:

	* [sig-a] works

error: 1 blocking fail, 1 informing fail, 9 pass (2h)
INFO[2026-05-14T12:40:00Z] Step e2e-test failed after 2h0m0s.
INFO[2026-05-14T12:40:00Z] Running multi-stage phase post
INFO[2026-05-14T12:40:00Z] Running step e2e-gather.
level=error msg=Cluster operator dns Degraded is True with Down: no pods
INFO[2026-05-14T12:41:00Z] Step e2e-gather failed after 1m0s.
INFO[2026-05-14T12:41:00Z] Pod e2e-gather is running in best-effort mode, ignoring the failure...
ERRO[2026-05-14T12:41:00Z] Some steps failed:
ERRO[2026-05-14T12:41:00Z]
  * could not run steps: step e2e failed
Blocking test failures:
	* [sig-a] works
INFO[2026-05-14T12:41:00Z] Reporting job state 'failed' with reason 'executing_graph:utilizing_lease:executing_multi_stage_test'
INFO[2026-05-14T12:41:00Z] Reporting job state 'failed' with reason 'releasing_lease'`

func at(hour, minute int) time.Time { return time.Date(2026, 5, 14, hour, minute, 0, 0, time.UTC) }

func read(t *testing.T, text string) Log {
	t.Helper()
	log, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func TestMultiStageEra(t *testing.T) {
	t.Parallel()
	const condition = "Cluster operator dns Degraded is True with Down: no pods"
	want := Log{
		Steps: []Step{
			{Name: "e2e-install", Stage: "pre", Start: at(10, 0), End: at(10, 40)},
			{Name: "e2e-test", Stage: "test", Start: at(10, 40), End: at(12, 40), Failed: true, Exit: Exit{"error: 1 blocking fail, 1 informing fail, 9 pass (2h)", logline.Verdict}},
			{Name: "e2e-gather", Stage: "post", Start: at(12, 40), End: at(12, 41), Failed: true, BestEffort: true, Exit: Exit{"level=error msg=" + condition, logline.Stated}},
		},
		Reasons:      []string{"executing_multi_stage_test", "releasing_lease"},
		Summary:      "could not run steps: step e2e failed",
		Tests:        []Test{{ci.TestKey{Name: "[sig-a] works"}, "fail [a.go:1]: Unexpected error:\n    quota is spent"}},
		Conditions:   []string{condition},
		UpgradeBegan: true,
	}
	for _, text := range []string{multiStage, strings.ReplaceAll(multiStage, "\n", "\r\n"), strings.ReplaceAll(multiStage, "\n", "\r")} {
		if diff := cmp.Diff(want, read(t, text), cmpopts.IgnoreFields(Log{}, "kept", "Exit")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTemplateEra(t *testing.T) {
	t.Parallel()
	log := read(t, `2026/05/14 10:30:00 Container setup in pod e2e completed successfully
error: cannot reach the API
2026/05/14 11:00:00 Container test in pod e2e failed, exit code 1, reason Error
error: could not run steps: step e2e failed: template pod "e2e" failed`)
	want := []Step{
		{Name: "e2e-setup", Stage: "pre", Start: at(10, 30), End: at(10, 30)},
		{Name: "e2e-test", Stage: "test", Start: at(10, 30), End: at(11, 0), Failed: true, Exit: Exit{"error: cannot reach the API", logline.Stated}},
	}
	if diff := cmp.Diff(want, log.Steps); diff != "" || !strings.Contains(log.Summary, "template pod") {
		t.Errorf("summary %q\n%s", log.Summary, diff)
	}
}

func TestExit(t *testing.T) {
	t.Parallel()
	quiet := func(lines int) string { return strings.Repeat("copying a file\n", lines) }
	const ended = `{"component":"entrypoint","level":"error"}` + "\nerror: failed to execute wrapped command: exit status 1\n"
	for output, want := range map[string]string{
		"error: first\nerror: second\nit failed\n" + ended:                                                "error: second",
		"level=fatal msg=gave up\n" + quiet(900) + "error: no logs\n":                                     "level=fatal msg=gave up",
		"error: long ago\n" + quiet(900) + ended:                                                          "",
		"cat: x: No such file\n+ echo error\nwarning: slow\n" + ended:                                     "cat: x: No such file",
		"make: *** [all] Error 2\nerror: nothing to clean up\n":                                           "make: *** [all] Error 2",
		"Error: bad input\n    at main.js:1\nbye\n":                                                       "Error: bad input\n    at main.js:1",
		"panic: nil map\n\ngoroutine 1 [running]:\nmain.f()\n\tf.go:3\nbye":                               "panic: nil map\ngoroutine 1 [running]:\nmain.f()\n\tf.go:3",
		"TASK [Wait] **\nFAILED - RETRYING\nfatal: [a]: FAILED! => {}\n":                                  "TASK [Wait] **\nfatal: [a]: FAILED! => {}",
		"fatal: [a]: FAILED! => {}\n...ignoring\n":                                                        "",
		"May 14 10:00:00 a-1 api[7]: F0514 10:00:00.1 1 a.go:1] cannot start\nerror: no container\n":      "May 14 10:00:00 a-1 api[7]: F0514 10:00:00.1 1 a.go:1] cannot start",
		"I0514 10:00:00.1 1 a.go:1] retrying after error\n":                                               "",
		`{"component":"entrypoint","level":"error","msg":"Process did not finish before 4h0m0s timeout"}`: "Process did not finish before 4h0m0s timeout",
	} {
		if got := read(t, output).Exit.Text; got != want {
			t.Errorf("%.80q: got %q, want %q", output, got, want)
		}
	}
}

func TestKeeperHoldsHeadTailAndEachTellingLineOnce(t *testing.T) {
	t.Parallel()
	k := Keeper{Head: 1, Telling: 100, Tail: 5}
	for _, line := range []string{"first", "quiet", "pod-1 failed after 3s", "pod-22 failed after 50s", "quiet", "disk error", "last"} {
		k.Add(line, logline.Weigh(line))
	}
	if diff := cmp.Diff("first\n[... 1 line]\npod-1 failed after 3s\n[... 2 lines]\ndisk error\nlast\n", k.Text()); diff != "" {
		t.Error(diff)
	}
}

// letters spells a number without digits, so that it gives a line a shape of its own.
func letters(n int) string {
	return strings.Map(func(r rune) rune { return r - '0' + 'a' }, fmt.Sprint(n))
}

func TestAFloodIsBoundedAndKeepsTheGravest(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	text.WriteString(strings.Repeat("starting\n", 1000) + "panic: the one that matters\n")
	for i := range 3 * maxShapes {
		fmt.Fprintf(&text, "INFO[2026-05-14T10:00:00Z] Running step %s.\nwarning: volume %[1]s is slow\n", letters(i))
	}
	text.WriteString("error: " + strings.Repeat("without end ", 1<<18) + "\nthe last line")
	log := read(t, text.String())
	kept := log.Text()
	if len(kept) > 64<<10 || len(log.kept.shapes) >= 2*maxShapes || len(log.Steps) > maxListed {
		t.Errorf("kept %d bytes, %d shapes and %d steps", len(kept), len(log.kept.shapes), len(log.Steps))
	}
	for _, want := range []string{"panic: the one that matters\n", "error: without end", "\nthe last line\n"} {
		if !strings.Contains(kept, want) {
			t.Errorf("%q was not kept", want)
		}
	}
}

func TestABrokenTransferIsNotTheEndOfTheLog(t *testing.T) {
	t.Parallel()
	if _, err := Read(io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(io.ErrUnexpectedEOF))); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

// FuzzRead promises that any bytes give a bounded log that can be stored, however they arrive.
func FuzzRead(f *testing.F) {
	f.Add(multiStage)
	f.Add("Test Failed! suite=[root    a], testCase=b\nMessage:\nwhy\x00\xff")
	f.Add("2019/08/01 12:00:00 Container test in pod p failed\npanic: x\n\ty\r")
	f.Fuzz(func(t *testing.T, text string) {
		log := read(t, text)
		slow, err := Read(iotest.HalfReader(strings.NewReader(text)))
		if err != nil || slow.Text() != log.Text() || len(log.Text()) > 256<<10 {
			t.Fatalf("%v: %q, but read slowly %q", err, log.Text(), slow.Text())
		}
		stored := append([]string{log.Text(), log.Summary, log.Exit.Text}, log.Conditions...)
		for _, step := range log.Steps {
			stored = append(stored, step.Name, step.Stage, step.Exit.Text)
		}
		for _, test := range log.Tests {
			stored = append(stored, test.Suite, test.Name, test.Text)
		}
		for _, s := range stored {
			if !utf8.ValidString(s) || strings.ContainsAny(s, "\x00\x1b") {
				t.Errorf("cannot be stored: %q", s)
			}
		}
	})
}

func TestACutNeverLeavesPartOfAPassword(t *testing.T) {
	t.Parallel()
	line := strings.Repeat("x", 400) + `,"proxy":"https://robot:correct-horse@proxy.example/"`
	for limit := 400; limit <= len(line); limit++ {
		if got := Safe(Cut(line, limit)); strings.Contains(got, "robot:co") {
			t.Fatalf("cut at %d: %s", limit, got[400:])
		}
	}
}
