// Package whole keeps the uncut text of a run's failures and logs for search. It
// redacts, compresses and sketches the text in blocks while the run's files stream by.
package whole

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search"
)

// blockSize is the text at which a block ends. A search unpacks a whole block for one match.
const blockSize = 256 << 10

// Text is a failure, or a stretch of whole lines of a log.
type Text struct {
	Artifact string
	Test     string // empty in a log
	Body     string
}

// separator ends each field of a Text in a block. Stored text never holds it.
const (
	separator     = "\x00"
	fieldsPerText = 3
)

// Only a bad option makes these fail. Two blocks are packed at a time, since each takes memory outside the budget.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(2*blockSize))
	decoder, _ = zstd.NewReader(nil)
)

// Pack makes a block of texts that are already clean and redacted.
func Pack(logs bool, texts []Text) ci.TextBlock {
	size := 0
	for _, t := range texts {
		size += len(t.Artifact) + len(t.Test) + len(t.Body) + fieldsPerText
	}
	plain, searched := make([]byte, 0, size), make([]string, 0, 2*len(texts))
	for _, t := range texts {
		for _, field := range []string{t.Artifact, t.Test, t.Body} {
			plain = append(append(plain, field...), separator...)
		}
		searched = append(searched, t.Test, t.Body)
	}
	block := ci.TextBlock{Logs: logs, Packed: encoder.EncodeAll(plain, make([]byte, 0, size/16))}
	for _, sketch := range search.Sketches(searched...) {
		block.Sketches = append(block.Sketches, sketch)
	}
	return block
}

var unpackBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Unpack returns the texts of a block.
func Unpack(packed []byte) ([]Text, error) {
	buffer := unpackBuffers.Get().(*[]byte)
	defer unpackBuffers.Put(buffer)
	plain, err := decoder.DecodeAll(packed, (*buffer)[:0])
	if err != nil {
		return nil, fmt.Errorf("unpack a block of text: %w", err)
	}
	*buffer = plain
	fields := strings.Split(strings.TrimSuffix(string(plain), separator), separator)
	if len(fields)%fieldsPerText != 0 {
		return nil, errors.New("unpack a block of text: its last text is cut off")
	}
	texts := make([]Text, 0, len(fields)/fieldsPerText)
	for ; len(fields) > 0; fields = fields[fieldsPerText:] {
		// The names are copied, so that a match does not keep its whole block in memory.
		texts = append(texts, Text{Artifact: strings.Clone(fields[0]), Test: strings.Clone(fields[1]), Body: fields[2]})
	}
	return texts, nil
}
