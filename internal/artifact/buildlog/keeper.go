package buildlog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

const (
	maxKeptLine = 800
	maxShapes   = 2000
	tailLines   = 64
)

// Keeper holds the part of a log that is stored: its first lines, its last
// lines, and one example of each telling line between them. Set the sizes, in
// bytes, before the first Add.
type Keeper struct {
	Head, Telling, Tail int

	count    int
	head     []keptLine
	headSize int
	tail     [tailLines]keptLine
	shapes   map[uint64]keptLine
}

type keptLine struct {
	text   string
	number int
	weight logline.Weight
}

// Add offers the next line.
func (k *Keeper) Add(line string, weight logline.Weight) {
	k.count++
	if weight == logline.Warned {
		weight = logline.Hint // a warning seldom ends a program, but is as much worth keeping
	}
	kept := keptLine{line, k.count, weight}
	k.tail[k.count%tailLines] = kept
	if k.headSize < k.Head {
		k.head = append(k.head, kept)
		k.headSize += min(len(line), maxKeptLine) + 1
		return
	}
	if weight == logline.Plain {
		return
	}
	if k.shapes == nil {
		k.shapes = map[uint64]keptLine{}
	}
	kept.text = Cut(line, maxKeptLine)
	key := Shape(kept.text)
	if _, seen := k.shapes[key]; seen {
		return
	}
	kept.text = strings.Clone(kept.text)
	k.shapes[key] = kept
	if len(k.shapes) == 2*maxShapes {
		for _, dropped := range k.best()[maxShapes:] {
			delete(k.shapes, Shape(dropped.text))
		}
	}
}

// best orders the telling lines by weight, and then those nearest the end first.
func (k *Keeper) best() []keptLine {
	return slices.SortedFunc(maps.Values(k.shapes), func(a, b keptLine) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(b.number, a.number))
	})
}

// Text returns the kept lines in their order, redacted, with a note at each omission.
func (k *Keeper) Text() string {
	var tail []keptLine
	for n := k.count; n > max(0, k.count-tailLines); n-- {
		tail = append(tail, k.tail[n%tailLines])
	}
	lines := slices.Concat(k.head, fit(tail, k.Tail), fit(k.best(), k.Telling))
	slices.SortFunc(lines, func(a, b keptLine) int { return cmp.Compare(a.number, b.number) })
	lines = slices.CompactFunc(lines, func(a, b keptLine) bool { return a.number == b.number })
	var out strings.Builder
	var last int
	for _, line := range lines {
		if skipped := line.number - last - 1; skipped == 1 {
			out.WriteString("[... 1 line]\n")
		} else if skipped > 1 {
			fmt.Fprintf(&out, "[... %d lines]\n", skipped)
		}
		out.WriteString(Cut(line.text, maxKeptLine))
		out.WriteByte('\n')
		last = line.number
	}
	return Safe(out.String())
}

func fit(lines []keptLine, size int) []keptLine {
	for i, line := range lines {
		if size -= min(len(line.text), maxKeptLine) + 1; size < 0 {
			return lines[:i]
		}
	}
	return lines
}

// Shape hashes a line (FNV-1a) without the words that hold a digit. It is
// cruder than a signature's mask, and fast enough for every line of a gigabyte.
func Shape(line string) uint64 {
	const basis, prime = 14695981039346656037, 1099511628211
	whole, withWord, digit := uint64(basis), uint64(basis), false
	for i := range len(line) {
		c := line[i]
		withWord = (withWord ^ uint64(c)) * prime
		digit = digit || '0' <= c && c <= '9'
		if c == ' ' || c == '"' || c == '=' || i == len(line)-1 {
			if !digit {
				whole = withWord
			}
			withWord, digit = whole, false
		}
	}
	return whole
}
