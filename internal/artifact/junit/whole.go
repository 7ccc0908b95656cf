package junit

import (
	"slices"
	"strings"
)

// maxWhole is the most of one text that an Observer gets, as escaped. The longest real failure has 0.7 MB.
const maxWhole = 4 << 20

// Observer follows the parsing of a file. Either function may be nil.
type Observer struct {
	// Hold is told of each rise in the memory that the parser and its cases take.
	Hold func(bytes int)
	// Failure gets the text of each failed case with its middle, which Case.Text lacks.
	// cut says that it is longer than 4 MiB, and was shortened all the same.
	Failure func(test, text string, cut bool)
}

// keepWhole saves what follows the head of a text.
func (c *clip) keepWhole(b []byte) {
	if c.keepsWhole && c.size <= maxWhole {
		c.rest = append(c.rest, b...)
	}
}

func (c *clip) wholeText() string {
	if c.size <= headSize+tailSize || c.size > maxWhole {
		return c.text()
	}
	return strings.TrimSpace(unescape(slices.Concat(c.head, c.rest)))
}

// observeFailure passes on the current case, whose Text is not shortened yet.
func (p *parser) observeFailure() {
	if p.observer.Failure == nil {
		return
	}
	text, longest := p.current.Text, max(p.message.size, p.failure.size)
	if p.output.size > longest && p.message.text() == "" && p.failure.text() == "" {
		longest = p.output.size
	}
	if longest > headSize+tailSize {
		text = failureText(p.message.wholeText(), p.failure.wholeText(), p.output.wholeText)
	}
	p.observer.Failure(p.current.Name, text, longest > maxWhole)
}

// observeMemory reports what the parser has come to hold, given the size of the token in hand.
func (p *parser) observeMemory(token int) {
	const step = 32 << 10 // smaller rises wait, so that a file of short cases makes few calls
	now := p.kept + token + cap(p.message.rest) + cap(p.failure.rest) + cap(p.output.rest)
	if now-p.held >= step && p.observer.Hold != nil {
		p.observer.Hold(now - p.held)
		p.held = now
	}
}
