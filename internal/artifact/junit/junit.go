// Package junit reads JUnit XML as a stream, in bounded memory, and merges
// repeated test cases into results.
package junit

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/orisano/gosax"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// The limits of one file. A large real one holds about 9,000 cases.
const (
	maxDepth  = 100
	maxMarkup = 15 << 20 // one tag, comment or CDATA section; plain text may have any length
	maxKept   = 24 << 20 // all that Parse returns
	caseCost  = 128      // what a case counts towards maxKept, besides its strings
)

// Status is how one execution of a test ended.
type Status uint8

// The statuses of a case.
const (
	Passed Status = iota
	Skipped
	Failed // a failure or an error
)

// Case is one testcase element. A test that was retried has several.
type Case struct {
	ci.TestKey // Suite is the innermost one
	Status     Status
	Informing  bool // its failure cannot fail the run
	// Text is a failed case's message and body, or its output if it has neither.
	// The middle of a long text is left out. It is not redacted.
	Text string
	// Source is IMAGE/BINARY of the program that ran a failed case, if the file says.
	Source string
}

// Size estimates the memory that cases take.
func Size(cases ...Case) (size int) {
	for _, c := range cases {
		size += caseCost + len(c.Name) + len(c.Text) + len(c.Source)
	}
	return size
}

// Observer follows the parsing of a file. Either function may be nil.
type Observer struct {
	// Hold is told of each rise in the memory that the parser and its cases take.
	Hold func(bytes int)
	// Failure gets the text of each failed case with its middle, which Case.Text lacks.
	// cut says that it is longer than 4 MiB, and was shortened all the same.
	Failure func(test, text string, cut bool)
}

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// Parse returns the cases of one file. A file that is cut off, badly nested or
// not JUnit is ci.ErrInvalid, and one past a limit is ci.ErrTooLarge. Unlike a
// strict XML parser it accepts control characters, which real logs put there.
func Parse(r io.Reader, o Observer) ([]Case, error) {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	in := &source{r: r}
	events := gosax.NewReaderBuf(in, buffer[:0])
	text := clip{limit: maxExcerpt}
	if o.Failure != nil {
		text.limit = maxWhole
	}
	p := parser{observer: o, message: text, failure: text, output: text}
	for {
		event, err := events.Event()
		switch {
		case err != nil && in.err != nil && !errors.Is(in.err, io.EOF):
			return nil, in.err
		case errors.Is(err, io.EOF):
			return nil, ci.Errorf(ci.ErrInvalid, "the XML is cut off inside a tag")
		case err != nil:
			return nil, ci.Errorf(ci.ErrInvalid, "the XML has an unknown declaration")
		}
		in.consumed += int64(len(event.Bytes))
		p.observeMemory(len(event.Bytes))
		switch event.Type() {
		case gosax.EventStart:
			err = p.start(event.Bytes)
		case gosax.EventEnd:
			name, _ := gosax.Name(event.Bytes)
			err = p.end(name)
		case gosax.EventText:
			if p.into != nil {
				p.into.write(event.Bytes)
			}
		case gosax.EventCData:
			if p.into != nil {
				p.into.writeCDATA(event.Bytes)
			}
		case gosax.EventEOF:
			return p.finish()
		}
		if err != nil {
			return nil, err
		}
	}
}

type parser struct {
	cases  []Case
	kept   int
	rooted bool

	observer Observer
	held     int // as last told to observer

	names  []byte // of the open elements, end to end
	starts []int  // where each begins in names
	suites []string

	current         Case
	attributes      []byte // of current
	caseDepth       int    // 0 outside a case
	message         clip   // of the first failure that has one
	failure, output clip
	into            *clip // where text goes; nil to drop it
}

func (p *parser) start(tag []byte) error {
	name, attributes := gosax.Name(tag)
	if len(p.starts) == maxDepth {
		return ci.Errorf(ci.ErrTooLarge, "the XML nests deeper than %d elements", maxDepth)
	}
	if len(p.starts) == 0 && string(name) != "testsuite" && string(name) != "testsuites" {
		return ci.Errorf(ci.ErrInvalid, "not JUnit: the root element is neither testsuite nor testsuites")
	}
	if len(name) > maxName {
		return ci.Errorf(ci.ErrTooLarge, "an element's name is longer than %d bytes", maxName)
	}
	p.rooted = true
	p.starts = append(p.starts, len(p.names))
	p.names = append(p.names, name...)

	switch {
	case p.caseDepth > 0:
		p.startInCase(name, attributes)
	case string(name) == "testsuite":
		p.suites = append(p.suites, decodeName(attribute(attributes, "name")))
		p.kept += len(p.suites[len(p.suites)-1])
	case string(name) == "testcase":
		p.startCase(attributes)
	}
	if bytes.HasSuffix(tag, []byte("/>")) {
		return p.end(name)
	}
	return nil
}

func (p *parser) startCase(attributes []byte) {
	p.caseDepth = len(p.starts)
	p.current = Case{Informing: string(attribute(attributes, "lifecycle")) == "informing"}
	p.current.Name = decodeName(attribute(attributes, "name"))
	if len(p.suites) > 0 {
		p.current.Suite = p.suites[len(p.suites)-1]
	}
	p.attributes = append(p.attributes[:0], attributes...)
	p.message.reset()
	p.failure.reset()
	p.output.reset()
}

func (p *parser) startInCase(name, attributes []byte) {
	if string(name) == "property" && string(attribute(attributes, "name")) == "lifecycle" {
		p.current.Informing = string(attribute(attributes, "value")) == "informing"
	}
	if len(p.starts) != p.caseDepth+1 {
		return
	}
	switch string(name) {
	case "failure", "error":
		p.current.Status = Failed
		if p.message.text(maxExcerpt) == "" {
			p.message.reset()
			p.message.write(attribute(attributes, "message"))
		}
		p.into = &p.failure
	case "skipped":
		p.current.Status = max(p.current.Status, Skipped)
	case "system-out", "system-err":
		p.into = &p.output
	}
}

func (p *parser) end(name []byte) error {
	depth := len(p.starts)
	if depth == 0 || !bytes.Equal(name, p.names[p.starts[depth-1]:]) {
		return ci.Errorf(ci.ErrInvalid, "the XML has an end tag that matches no start tag")
	}
	switch {
	case depth == p.caseDepth:
		p.endCase()
	case depth == p.caseDepth+1 && p.into != nil:
		p.into.write([]byte("\n"))
		p.into = nil
	case p.caseDepth == 0 && string(name) == "testsuite":
		p.suites = p.suites[:len(p.suites)-1]
	}
	p.names, p.starts = p.names[:p.starts[depth-1]], p.starts[:depth-1]
	if p.kept > maxKept {
		return ci.Errorf(ci.ErrTooLarge, "the file holds more than %d MB of test names and failures", maxKept>>20)
	}
	return nil
}

func (p *parser) endCase() {
	if p.current.Status == Failed {
		text, cut := p.failureText(maxExcerpt)
		if p.current.Text = text; p.observer.Failure != nil {
			if cut {
				text, cut = p.failureText(maxWhole)
			}
			p.observer.Failure(p.current.Name, text, cut)
		}
		if image := attribute(p.attributes, "source-image"); len(image) > 0 {
			p.current.Source = decodeName(image) + "/" + decodeName(attribute(p.attributes, "source-binary"))
		}
		// When thousands of tests fail, the text of later ones is shortened, so that all of them can still be counted.
		if p.kept > maxKept/4 {
			p.current.Text = shorten(p.current.Text)
		}
	}
	p.kept += Size(p.current)
	p.cases = append(p.cases, p.current)
	p.caseDepth = 0
}

// observeMemory reports what the parser has come to hold, given the size of the token in hand.
func (p *parser) observeMemory(token int) {
	const step = 32 << 10 // smaller rises wait, so that a file of short cases makes few calls
	now := p.kept + token + cap(p.message.start) + cap(p.failure.start) + cap(p.output.start)
	if now-p.held >= step && p.observer.Hold != nil {
		p.observer.Hold(now - p.held)
		p.held = now
	}
}

func (p *parser) finish() ([]Case, error) {
	switch {
	case !p.rooted:
		return nil, ci.Errorf(ci.ErrInvalid, "not JUnit: it holds no XML element")
	case len(p.starts) > 0:
		return nil, ci.Errorf(ci.ErrInvalid, "the XML is cut off: %d elements are still open at its end", len(p.starts))
	}
	return p.cases, nil
}

// attribute returns the escaped value of an attribute, or nil.
func attribute(attributes []byte, key string) []byte {
	if !bytes.Contains(attributes, []byte(key)) {
		return nil
	}
	for len(attributes) > 0 {
		a, rest, err := gosax.NextAttribute(attributes)
		if err != nil {
			break
		}
		if string(a.Key) == key && len(a.Value) >= 2 {
			return a.Value[1 : len(a.Value)-1]
		}
		attributes = rest
	}
	return nil
}
