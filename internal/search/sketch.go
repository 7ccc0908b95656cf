package search

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/search/literal"
)

// The shape of the index. Stored sketches depend on all of these but fullSketch,
// and on gramBits.
const (
	// SketchBits is the width of a sketch.
	SketchBits = 8192
	// SegmentSize is the number of sketches that are sliced together.
	SegmentSize = 8192

	gramSize = literal.MinSelective
	// At this many set bits a chunk ends. Each gram that it lacks then rules it out seven times in eight.
	fullSketch = SketchBits * 35 / 100
)

// Sketch is a Bloom filter of the folded 4-byte grams in a chunk of whole lines.
// It may admit a string that the chunk lacks, but never misses one that it holds.
type Sketch []byte

func gramBits(gram uint32) (first, second uint16) {
	h := uint64(gram) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return uint16(h >> 51), uint16(h>>38) % SketchBits
}

// Sketches cuts the lines of texts into chunks and returns a sketch of each: at least one.
func Sketches(texts ...string) []Sketch {
	sketch := make(Sketch, SketchBits/8)
	sketches, set := []Sketch{sketch}, 0
	var folded []byte
	for _, text := range texts {
		for line := range strings.SplitSeq(text, "\n") {
			if set >= fullSketch && len(line) >= gramSize {
				sketch, set = make(Sketch, SketchBits/8), 0
				sketches = append(sketches, sketch)
			}
			folded = literal.AppendFold(folded[:0], line)
			for i := 0; i+gramSize <= len(folded); i++ {
				first, second := gramBits(binary.LittleEndian.Uint32(folded[i:]))
				set += sketch.add(first) + sketch.add(second)
			}
		}
	}
	return sketches
}

// add sets a bit, numbered as by Postgres's get_bit, and returns 1 if it was clear.
func (s Sketch) add(bit uint16) int {
	was := s[bit/8] >> (bit % 8) & 1
	s[bit/8] |= 1 << (bit % 8)
	return int(1 - was)
}

// Slice has one bit for each sketch of a segment.
type Slice []byte

// Slices transposes up to SegmentSize sketches: slice n tells which of them have
// bit n. A search then reads a few slices instead of every sketch.
func Slices(sketches []Sketch) []Slice {
	const width = SegmentSize / 8
	all := make([]byte, SketchBits*width)
	for slot, sketch := range sketches {
		for bit := range ones(sketch) {
			all[bit*width+slot/8] |= 1 << (slot % 8)
		}
	}
	return slices.Collect(slices.Chunk(Slice(all), width))
}

// Without returns a copy of the slice in which the slots are clear.
func (s Slice) Without(slots []int32) Slice {
	s = slices.Clone(s)
	for _, slot := range slots {
		s[slot/8] &^= 1 << (slot % 8)
	}
	return s
}

func ones(bitmap []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, b := range bitmap {
			for ; b != 0; b &= b - 1 {
				if !yield(i*8 + bits.TrailingZeros8(b)) {
					return
				}
			}
		}
	}
}

// Plan is the condition that a sketch meets if its chunk holds a match: all of
// Bits, all of All, and one of Any unless that is empty. The zero Plan admits everything.
type Plan struct {
	Bits     []uint16
	All, Any []Plan
}

// Each bit of a plan costs a read in every segment, and later ones rule out little.
const (
	maxSets       = 4
	bitsPerSet    = 256
	minStringBits = 8
	maxStringBits = 64
)

// NewPlan returns the plan for lines that match any of the patterns. A nil pattern matches all.
func NewPlan(patterns ...*literal.Pattern) Plan {
	var plan Plan
	for _, p := range patterns {
		if p == nil {
			return Plan{}
		}
		var one Plan
		sets := p.Selective()
		for _, set := range sets[:min(len(sets), maxSets)] {
			var either Plan
			for _, s := range set {
				budget := min(max(bitsPerSet/len(set), minStringBits), maxStringBits)
				either.Any = append(either.Any, Plan{Bits: stringBits([]byte(s), budget)})
			}
			one.All = append(one.All, either)
		}
		if len(one.All) == 0 {
			return Plan{}
		}
		plan.Any = append(plan.Any, one)
	}
	return plan
}

// stringBits returns up to budget of a string's bits, spread over its length,
// since any part of it may be the rare one.
func stringBits(s []byte, budget int) []uint16 {
	var all []uint16
	for i := 0; i+gramSize <= len(s); i++ {
		first, second := gramBits(binary.LittleEndian.Uint32(s[i:]))
		all = append(all, first, second)
	}
	chosen := make([]uint16, min(budget, len(all)))
	for i := range chosen {
		chosen[i] = all[i*len(all)/len(chosen)]
	}
	return chosen
}

// Needs returns the bits whose slices Slots uses, in an order that mixes all
// parts of the plan. With none, the index rules nothing out.
func (p Plan) Needs() []uint16 {
	needed := slices.Clone(p.Bits)
	for _, sub := range slices.Concat(p.All, p.Any) {
		needed = append(needed, sub.Needs()...)
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

// Slots returns the places in a segment of the sketches that meet the plan, as
// far as the given slices tell. A missing slice rules nothing out.
func (p Plan) Slots(segment map[uint16]Slice) iter.Seq[int] { return ones(p.evaluate(segment)) }

func (p Plan) evaluate(segment map[uint16]Slice) Slice {
	result := make(Slice, SegmentSize/8)
	if len(p.Any) == 0 {
		result = bytes.Repeat([]byte{0xff}, len(result))
	}
	for _, sub := range p.Any {
		for i, b := range sub.evaluate(segment) {
			result[i] |= b
		}
	}
	narrow := func(by Slice) {
		for i, b := range by {
			result[i] &= b
		}
	}
	for _, sub := range p.All {
		narrow(sub.evaluate(segment))
	}
	for _, bit := range p.Bits {
		narrow(segment[bit])
	}
	return result
}
