package textfile

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	gzipMagic = "\x1f\x8b"
	// maxGzipLayers allows for a .gz file that was compressed again by whoever saved or sent it.
	maxGzipLayers = 2
	bufferBytes   = 16 << 10
)

// Gunzip returns the content of r, decompressed if it begins as gzip does: neither a
// file's name nor its headers tell. Reading damaged data fails with ci.ErrInvalid.
func Gunzip(r io.Reader) *bufio.Reader {
	in := bufio.NewReaderSize(r, bufferBytes)
	for range maxGzipLayers {
		if magic, _ := in.Peek(len(gzipMagic)); string(magic) != gzipMagic { // the next Read meets the error again
			break
		}
		layer := &gzipLayer{reader: gzipReaders.Get().(*gzip.Reader)}
		layer.endWith(layer.reader.Reset(in))
		in = bufio.NewReaderSize(layer, bufferBytes)
	}
	return in
}

// A gzip reader holds a 32 KiB window and its tables, more than most files are long.
var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// gzipLayer returns its reader to the pool at the first error or the end, which it then repeats.
type gzipLayer struct {
	reader *gzip.Reader
	err    error
}

func (g *gzipLayer) Read(p []byte) (n int, err error) {
	if g.err == nil {
		n, err = g.reader.Read(p)
		g.endWith(err)
	}
	return n, g.err
}

func (g *gzipLayer) endWith(err error) {
	if g.err = err; err != nil {
		gzipReaders.Put(g.reader)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		g.err = ci.Errorf(ci.ErrInvalid, "the gzip data is damaged or cut short: %w", err)
	}
}
