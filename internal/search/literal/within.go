package literal

import (
	"context"
	"io"
	"strings"
)

// maxUnchecked is the most work between two looks at a context, as a line's
// bytes times a pattern's steps. It takes some tens of milliseconds.
const maxUnchecked = 2 << 20

// Within returns the pattern for work that ends with ctx. From then on it matches nothing, and
// gives up even in the middle of a line, so the caller must check ctx before it trusts a result.
// It returns nil for nil.
func (p *Pattern) Within(ctx context.Context) *Pattern {
	if p == nil {
		return nil
	}
	bound := *p
	bound.done = ctx.Done()
	return &bound
}

func (p *Pattern) stopped() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// needsChecks reports whether a line must be read as a stoppableLine, which is slower than matching a string.
func (p *Pattern) needsChecks(line string) bool {
	return p.done != nil && len(line) > maxUnchecked/max(p.steps, 1)
}

// A stoppableLine ends early, which is the only way to stop package regexp.
type stoppableLine struct {
	line    *strings.Reader
	pattern *Pattern
}

func (l stoppableLine) ReadRune() (rune, int, error) {
	if l.pattern.stopped() {
		return 0, 0, io.EOF
	}
	return l.line.ReadRune()
}
