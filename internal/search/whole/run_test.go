package whole

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func collectLog(log string, pieceSize int) *ci.WholeText {
	run := NewRun(func(int) {})
	_, _ = run.File("log").Write([]byte("a transfer that broke"))
	file := run.File("log")
	for piece := range slices.Chunk([]byte(log), pieceSize) {
		_, _ = file.Write(piece)
	}
	return run.Finish(ci.Report{})
}

func bodies(t *testing.T, text *ci.WholeText) (all []string) {
	t.Helper()
	for _, block := range text.Blocks {
		texts, err := Unpack(block.Packed)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range texts {
			all = append(all, text.Body)
		}
	}
	return all
}

func TestALogInBlocksIsRedactedAsItWouldBeInOne(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{})
	key := "-----BEGIN RSA PRIVATE KEY-----\n"
	for range 40 {
		line := make([]byte, 30) // too short to be known for a key's by itself
		_, _ = random.Read(line)
		key += base64.StdEncoding.EncodeToString(line) + "\n"
	}
	const filler = "\x1b[1mall is well\x1b[0m\r\n"
	for before := blockSize - len(key) - 100; before < blockSize+100; before += 300 {
		log := strings.Repeat(filler, before/len(filler)) + key + "-----END RSA PRIVATE KEY-----\n" + strings.Repeat(filler, 2000)
		text := collectLog(log, 4096)
		if got := bodies(t, text); len(got) != 2 || strings.Join(got, "") != buildlog.Safe(log) || !text.Complete {
			t.Fatalf("with the key at %d, %d blocks differ from the redacted log", before, len(got))
		}
		if !cmp.Equal(text, collectLog(log, len(log))) {
			t.Fatalf("with the key at %d, the blocks depend on how the log arrives", before)
		}
	}
}

func TestALogWithoutLineEndsIsKept(t *testing.T) {
	t.Parallel()
	log := strings.Repeat("word ", maxUnbroken/4)
	if got := bodies(t, collectLog(log, 4096)); len(got) != 2 || strings.Join(got, "") != log {
		t.Errorf("%d blocks differ from the log", len(got))
	}
}

func TestOnlyWhatTheExcerptsLackIsStored(t *testing.T) {
	t.Parallel()
	run := NewRun(func(int) {})
	tests := run.File("junit.xml")
	report := ci.Report{Logs: []ci.Log{{Artifact: "log", Text: "short\n"}}}
	for _, name := range []string{"short", "long", "twice"} {
		report.Failures = append(report.Failures, ci.Failure{Artifact: "junit.xml", Test: ci.TestKey{Name: name}, Excerpt: "start"})
	}
	for _, f := range [][2]string{{"short", "start"}, {"long", "start and end"}, {"twice", "start"}, {"twice", "again"}} {
		tests.Failure(f[0], f[1], false)
	}
	_, _ = run.File("log").Write([]byte("short"))
	if diff := cmp.Diff([]string{"start and end", "start", "again"}, bodies(t, run.Finish(report))); diff != "" {
		t.Error(diff)
	}
}

func TestARunIsNotCompleteIfTextWasLeftOut(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*File, *ci.Report){
		"a cut failure": func(f *File, _ *ci.Report) { f.Failure("test", "text", true) },
		"a broken file": func(_ *File, r *ci.Report) { r.Gaps = []ci.Gap{{Artifact: "junit.xml", Kind: ci.Unparsable}} },
		"a long log": func(f *File, _ *ci.Report) {
			f.size = maxFileText
			fmt.Fprintln(f, "one line too many")
		},
	} {
		run, report := NewRun(func(int) {}), ci.Report{}
		if spoil(run.File("file"), &report); run.Finish(report).Complete {
			t.Errorf("%s: complete", name)
		}
	}
}
