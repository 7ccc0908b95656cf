package web

import (
	"cmp"
	"context"
	"io"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web/view"
)

// table is a component that sorts, pages and downloads as CSV through the page's
// own URL, so a handler does nothing for it.
type table[T any] struct {
	ID       string // unique on the page; it names the parameters and the download
	Label    string // what the rows are, in the plural
	Columns  []column[T]
	Rows     []T    // in the order to show until a person sorts them
	Empty    string // why there may be no rows
	PageSize int    // 25 by default
	// Total, if not zero, says that Rows is already the part that TablePart asked
	// for, out of so many.
	Total int
}

// column is one column of a table. With neither Text nor Number it does not
// sort, and is left out of the CSV.
type column[T any] struct {
	Name    string
	Hint    string
	Text    func(T) string
	Number  func(T) float64         // NaN when it is not known
	Cell    func(T) templ.Component // how it looks, if not as the text or the number
	Class   string                  // "wide" takes the spare room, "minor" is hidden on a narrow screen
	CSVOnly bool
}

// valueColumn is a column that sorts and exports a value as its text, and draws it with show.
func valueColumn[T any, V ~string](name, class string, show func(V) templ.Component, value func(T) V) column[T] {
	return column[T]{
		Name: name, Class: class,
		Text: func(row T) string { return string(value(row)) },
		Cell: func(row T) templ.Component { return show(value(row)) },
	}
}

// timeColumn is a column of times, which sorts and exports them as timestamps.
func timeColumn[T any](name, class string, at func(T) time.Time) column[T] {
	return column[T]{
		Name: name, Class: class,
		Text: func(row T) string { return timestamp(at(row)) },
		Cell: func(row T) templ.Component { return moment(at(row)) },
	}
}

// csvText is a column of text that only the CSV has.
func csvText[T any](name string, text func(T) string) column[T] {
	return column[T]{Name: name, CSVOnly: true, Text: text}
}

// csvCount is a column of counts that only the CSV has.
func csvCount[T any](name string, count func(T) int) column[T] {
	return column[T]{Name: name, CSVOnly: true, Number: func(row T) float64 { return float64(count(row)) }}
}

// rateColumn is a column that shows a rate with its interval.
func rateColumn[T any](name string, rate func(T) view.Rate) column[T] {
	return column[T]{
		Name: name, Hint: "With its 90% interval",
		Number: func(row T) float64 { return numberOf(rate(row).Rate) },
		Cell:   func(row T) templ.Component { return rateMeter(rate(row)) },
	}
}

const (
	defaultPageSize = 25
	sortSuffix      = ".sort"
	pageSuffix      = ".page"
)

// Part is the part of a table that a URL asks for.
type Part struct {
	Sort   string // a column's name in lower case with dashes, after a minus sign for descending order
	Offset int
	Export bool // all rows are wanted
}

// TablePart reads what a URL asks of the table with the given ID.
func TablePart(query url.Values, id string, pageSize int) Part {
	part := Part{Sort: query.Get(id + sortSuffix), Export: query.Get(ExportParameter) == id}
	if page, err := strconv.ParseInt(query.Get(id+pageSuffix), 10, 32); err == nil && page > 1 && !part.Export {
		part.Offset = int(page-1) * pageSize
	}
	return part
}

func (c column[T]) key() string { return strings.ReplaceAll(strings.ToLower(c.Name), " ", "-") }

func (c column[T]) hasValue() bool { return c.Text != nil || c.Number != nil }

func (c column[T]) text(row T) string {
	if c.Text != nil {
		return c.Text(row)
	}
	if n := c.Number(row); !math.IsNaN(n) {
		return strconv.FormatFloat(math.Round(n*1e4)/1e4, 'f', -1, 64)
	}
	return ""
}

func (c column[T]) cell(row T) templ.Component {
	switch {
	case c.Cell != nil:
		return c.Cell(row)
	case c.text(row) == "":
		return missing("–")
	case c.Text == nil && c.Number(row) == math.Trunc(c.Number(row)):
		return plainText(phrase.Number(int(c.Number(row))))
	}
	return plainText(c.text(row))
}

// numberOf adapts a value that may be absent to column.Number.
func numberOf[N int | float64](n *N) float64 {
	if n == nil {
		return math.NaN()
	}
	return float64(*n)
}

func (t table[T]) sorted(by string) []T {
	key, descending := strings.CutPrefix(by, "-")
	i := slices.IndexFunc(t.Columns, func(c column[T]) bool { return c.key() == key && c.hasValue() })
	if i < 0 || t.Total > 0 {
		return t.Rows
	}
	c, rows := t.Columns[i], slices.Clone(t.Rows)
	slices.SortStableFunc(rows, func(a, b T) int {
		if descending {
			a, b = b, a
		}
		if c.Number != nil {
			return cmp.Compare(c.Number(a), c.Number(b))
		}
		return cmp.Compare(strings.ToLower(c.Text(a)), strings.ToLower(c.Text(b)))
	})
	return rows
}

// grid is the shown part of a table, without its row type.
type grid struct {
	id, label, empty string
	heads            []head
	rows             [][]templ.Component
	offset, total    int
	page, pages      int
}

type head struct {
	name, hint, class string
	order             string // as aria-sort spells it
	next              string // the sort that a click asks for; empty if it does not sort
}

// Render implements templ.Component.
func (t table[T]) Render(ctx context.Context, w io.Writer) error {
	f, size := frameOf(ctx), cmp.Or(t.PageSize, defaultPageSize)
	part := TablePart(f.URL.Query(), t.ID, size)
	rows := t.sorted(part.Sort)
	if f.Export != nil {
		if part.Export {
			t.export(f.Export, rows)
		}
		return nil
	}
	g := grid{id: t.ID, label: t.Label, empty: cmp.Or(t.Empty, "No "+t.Label+"."), offset: part.Offset, total: cmp.Or(t.Total, len(rows))}
	g.pages = max(1, (g.total+size-1)/size)
	if t.Total == 0 {
		g.offset = min(g.offset, (g.pages-1)*size)
		rows = rows[g.offset:min(g.offset+size, len(rows))]
	}
	g.page = g.offset/size + 1
	g.rows = make([][]templ.Component, len(rows))
	for _, c := range t.Columns {
		if c.CSVOnly {
			continue
		}
		g.heads = append(g.heads, c.head(part.Sort, g.total))
		for i, row := range rows {
			g.rows[i] = append(g.rows[i], c.cell(row))
		}
	}
	return drawGrid(g).Render(ctx, w)
}

func (c column[T]) head(sort string, rows int) head {
	h := head{name: c.Name, hint: c.Hint, class: c.Class}
	if c.Number != nil {
		h.class += " number"
	}
	switch {
	case !c.hasValue() || rows < 2:
	case sort == c.key():
		h.order, h.next = "ascending", "-"+c.key()
	case sort == "-"+c.key():
		h.order, h.next = "descending", c.key()
	case c.Number != nil:
		h.next = "-" + c.key()
	default:
		h.next = c.key()
	}
	return h
}

func (g grid) link(ctx context.Context, pairs ...string) string {
	return hereURL(ctx, pairs...) + "#table-" + g.id
}
