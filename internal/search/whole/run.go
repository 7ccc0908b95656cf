package whole

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
)

// Past these limits the rest of the text is left out, and the run is not complete.
const (
	maxFileText  = 64 << 20
	maxRunPacked = 24 << 20 // blocks and their sketches
)

const (
	// seam is how far on each side of a block's end a credential may reach, such as the lines of a private key.
	seam = 8 << 10
	// maxUnbroken is the length at which a log's block ends even within a line.
	maxUnbroken = 8 * blockSize
)

// Run collects the text of one run. Different files may be written at once.
type Run struct {
	hold   func(bytes int)
	packed atomic.Int64

	mu    sync.Mutex
	files map[string]*File
}

// NewRun returns a collector that tells hold of the memory that it takes.
func NewRun(hold func(bytes int)) *Run { return &Run{hold: hold, files: map[string]*File{}} }

// File collects the text of one artifact: a log through Write, or a JUnit file through Failure.
type File struct {
	run    *Run
	name   string
	blocks []ci.TextBlock
	size   int  // of all the text so far
	cut    bool // some text was left out
	held   int  // the most text that has waited for a block

	// These wait for a block, and are not redacted yet.
	log      []byte
	failures []Text
	waiting  int // bytes in failures
	nextTry  int // the length of log at which to look again for a place to end a block
}

// File begins an artifact, and forgets what an earlier reading of it gave.
func (r *Run) File(name string) *File {
	f := &File{run: r, name: buildlog.Safe(name)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[name] = f
	return f
}

// admit reports whether the limits leave room for more text.
func (f *File) admit(size int) bool {
	if f.size += size; f.size > maxFileText || f.run.packed.Load() > maxRunPacked {
		f.cut = true
		return false
	}
	if more := len(f.log) + f.waiting + size - f.held; more > 0 {
		f.held += more
		f.run.hold(more)
	}
	return true
}

// Failure adds the text of one failed execution of a test. cut says that the text is not all there.
func (f *File) Failure(test, text string, cut bool) {
	if f.cut = f.cut || cut; !f.admit(len(test) + len(text)) {
		return
	}
	f.failures = append(f.failures, Text{Artifact: f.name, Test: test, Body: text})
	if f.waiting += len(test) + len(text); f.waiting >= blockSize {
		f.blocks = append(f.blocks, f.run.pack(false, f.failures))
		f.failures, f.waiting = nil, 0
	}
}

// Write adds the next bytes of a log. It never fails.
func (f *File) Write(p []byte) (int, error) {
	if f.cut {
		return len(p), nil
	}
	if !f.admit(len(p)) {
		// Part of a credential might not be recognised, so the last line goes too.
		f.log = f.log[:bytes.LastIndexByte(f.log, '\n')+1]
		return len(p), nil
	}
	f.log = append(f.log, p...)
	// Blocks end where the text says, however it arrives, so that reading a run again gives the same ones.
	for f.nextTry = max(f.nextTry, blockSize); len(f.log) >= f.nextTry+seam; {
		end, ok := blockEnd(f.log[:f.nextTry+seam])
		if !ok {
			f.nextTry += seam
			continue
		}
		f.blocks = append(f.blocks, f.run.pack(true, []Text{{Artifact: f.name, Body: string(f.log[:end])}}))
		f.log, f.nextTry = append(f.log[:0], f.log[end:]...), blockSize
	}
	return len(p), nil
}

// blockEnd looks for the end of a line shortly before the last seam of a log. Blocks are
// redacted one by one, so it takes the place only if cutting there hides nothing from the redactor.
func blockEnd(log []byte) (end int, ok bool) {
	last, overdue := len(log)-seam, len(log) >= maxUnbroken
	i := bytes.LastIndexByte(log[last-seam:last], '\n')
	if i < 0 {
		return last - seam + len(buildlog.Cut(string(log[last-seam:]), seam)), overdue
	}
	end = last - seam + i + 1
	around := string(log[end-seam : end+seam])
	return end, overdue || buildlog.Safe(around[:seam])+buildlog.Safe(around[seam:]) == buildlog.Safe(around)
}

func (r *Run) pack(logs bool, texts []Text) ci.TextBlock {
	for i, t := range texts {
		texts[i].Test, texts[i].Body = buildlog.Safe(t.Test), buildlog.Safe(t.Body)
	}
	block := Pack(logs, texts)
	size := cap(block.Packed) + len(block.Sketches)*search.SketchBits/8
	r.packed.Add(int64(size))
	r.hold(size)
	return block
}

// Finish returns what was collected. It leaves out a short text that the report
// already holds uncut, so that a run with only such texts stores nothing more.
func (r *Run) Finish(report ci.Report) *ci.WholeText {
	stored := map[Text]bool{}
	for _, f := range report.Failures {
		stored[Text{f.Artifact, f.Test.Name, f.Excerpt}] = true
	}
	for _, log := range report.Logs {
		stored[Text{Artifact: log.Artifact, Body: strings.TrimRight(log.Text, "\n")}] = true
	}
	whole := &ci.WholeText{Complete: !slices.ContainsFunc(report.Gaps, hidesText)}
	var failures, logs []Text
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		f := r.files[name]
		whole.Blocks, whole.Complete = append(whole.Blocks, f.blocks...), whole.Complete && !f.cut
		// A search shows a file's blocks in place of a test's excerpt, so a test that failed twice keeps both texts.
		isNew := map[string]bool{}
		for _, t := range f.failures {
			t.Body = cmp.Or(t.Body, t.Test)
			isNew[t.Test] = isNew[t.Test] || len(f.blocks) > 0 || !stored[t]
		}
		failures = append(failures, slices.DeleteFunc(f.failures, func(t Text) bool { return !isNew[t.Test] })...)
		log := Text{Artifact: f.name, Body: string(f.log)}
		if len(f.log) > 0 && !stored[Text{Artifact: f.name, Body: strings.TrimRight(log.Body, "\n")}] {
			logs = append(logs, log)
		}
	}
	whole.Blocks = slices.Concat(whole.Blocks, r.packRest(false, failures), r.packRest(true, logs))
	return whole
}

// packRest lets the ends of several files share blocks.
func (r *Run) packRest(logs bool, texts []Text) (blocks []ci.TextBlock) {
	first, size := 0, 0
	for i, t := range texts {
		if size += len(t.Body); size >= blockSize || i == len(texts)-1 {
			blocks = append(blocks, r.pack(logs, texts[first:i+1]))
			first, size = i+1, 0
		}
	}
	return blocks
}

// hidesText reports whether a gap is a JUnit file or a log that was there, and was not read to its end.
func hidesText(gap ci.Gap) bool {
	holdsText := strings.HasSuffix(gap.Artifact, ".xml") || strings.HasSuffix(gap.Artifact, "build-log.txt")
	return holdsText && (gap.Kind == ci.OverLimit || gap.Kind == ci.Unparsable)
}
