package suspect

import (
	"iter"
	"math"
	"path"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/patch"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// Diffs are the diffs of a range, in the form in which failures are matched against them.
// They are each other's measure of what is rare.
type Diffs struct {
	all     []*indexed
	ids     map[string]wordID // by stem
	spelled map[string]wordID // the same by spelling, which saves stemming a word again
	holders []int             // by word: how many diffs have it
}

type wordID int32

type indexed struct {
	url     string
	lines   []diffLine
	own     []wordID // of its repository's and images' names
	words   int
	changed [patch.Inert + 1]int // lines, by the kind of their file
	modules int
	files   []string // nil if the digest may lack some
	extends bool     // it changes a test extension, which the harness loads
}

type diffLine struct {
	path, text string // text is empty for the path itself
	kind       patch.Kind
	words      []wordID
}

// NewDiffs indexes the diffs of those changes that have one, which are by URL.
func NewDiffs(changes []ci.Change, diffs map[string]ci.Diff) *Diffs {
	d := &Diffs{ids: map[string]wordID{}, spelled: map[string]wordID{}}
	for _, c := range changes {
		if diff, read := diffs[c.URL]; read {
			x := d.index(c, diff)
			d.all = append(d.all, x)
		}
	}
	d.holders = make([]int, len(d.ids))
	lastIn := make([]*indexed, len(d.ids))
	for _, x := range d.all {
		for _, line := range x.lines {
			for _, w := range line.words {
				if lastIn[w] != x {
					lastIn[w] = x
					d.holders[w]++
				}
			}
		}
	}
	return d
}

func (d *Diffs) index(c ci.Change, diff ci.Diff) *indexed {
	x := &indexed{url: c.URL, own: d.intern(path.Base(c.Repo) + " " + strings.Join(c.Images, " ")), modules: len(diff.Modules)}
	add := func(line diffLine, text string) {
		line.words = d.intern(text)
		x.lines, x.words = append(x.lines, line), x.words+len(line.words)
	}
	for _, f := range diff.Files {
		kind := patch.KindOf(f.Path)
		if !diff.Partial {
			x.files = append(x.files, f.Path)
		}
		x.extends = x.extends || kind == patch.SuiteTest && patch.InExtension(f.Path)
		add(diffLine{path: f.Path, kind: kind}, f.Path)
		for _, text := range f.Lines {
			add(diffLine{path: f.Path, text: text, kind: kind}, text)
			if !strings.HasPrefix(text, " ") {
				x.changed[kind]++
			}
		}
		if len(f.Lines) == 0 {
			x.changed[kind]++ // it was renamed, or its lines were left out
		}
	}
	for _, module := range diff.Modules {
		add(diffLine{path: "vendor/" + module}, module)
	}
	return x
}

func (d *Diffs) intern(text string) (ids []wordID) {
	for from, to := range wordsIn(text) {
		id, known := d.spelled[text[from:to]]
		if !known {
			s := stem(strings.ToLower(text[from:to]))
			if id, known = d.ids[s]; !known {
				id = wordID(len(d.ids))
				d.ids[s] = id
			}
			d.spelled[text[from:to]] = id
		}
		ids = append(ids, id)
	}
	return ids
}

// wordsIn yields where each word of a text begins and ends. An identifier gives its parts,
// so that minTLSVersion matches min_tls_version. Numbers and a format's verbs, such as %s, are no words.
func wordsIn(text string) iter.Seq2[int, int] {
	within := func(i int, low, high byte) bool { return i < len(text) && low <= text[i] && text[i] <= high }
	upper := func(i int) bool { return within(i, 'A', 'Z') }
	lower := func(i int) bool { return within(i, 'a', 'z') }
	return func(yield func(int, int) bool) {
		for from := 0; from < len(text); {
			to := from + 1
			escaped := from > 0 && (text[from-1] == '%' || text[from-1] == '\\')
			if escaped || !upper(from) && !lower(from) {
				from = to
				continue
			}
			for upper(from) && upper(to) && !lower(to+1) {
				to++
			}
			for lower(to) || within(to, '0', '9') {
				to++
			}
			if !yield(from, to) {
				return
			}
			from = to
		}
	}
}

// rarity is how surprising it is, in nats, that a diff has a word. It goes by the share of
// the range's other diffs that have it, with a prior worth ten diffs for a range that has few.
func (d *Diffs) rarity(id wordID, plain bool) float64 {
	const imagined, rareShare, plainShare = 10, 0.02, 0.5
	share := rareShare
	if plain {
		share = plainShare
	}
	seen := (float64(d.holders[id]-1) + imagined*share) / (float64(len(d.all)-1) + imagined)
	return -math.Log(max(seen, share))
}
