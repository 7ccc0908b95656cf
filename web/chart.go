package web

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web/view"
)

// rateChart is a component that draws a rate for each payload, oldest first.
type rateChart struct {
	Label  string // what the rate is of, such as "Failure rate"
	Bars   []payloadBar
	Series []barSeries // what the bars are stacked by; none for plain bars
	Marks  []payloadMark
	// Posterior, if set, labels a second row of bars beneath, drawn from payloadBar.Probability.
	Posterior string
	// Aligned puts the legend on the left, so that the bars line up with a heatMap's columns.
	Aligned bool
	// Low halves its height, for a page with several charts.
	Low bool
}

// payloadBar is one payload of a rateChart.
type payloadBar struct {
	Payload     string
	URL         string          // the payload's page by default
	Phase       ci.PayloadPhase // shown beneath the bar, if set
	Rate        view.Rate
	Parts       []int // the failures of each series
	Probability float64
}

// barSeries is one layer of stacked bars.
type barSeries struct {
	Name  string
	Class string // infrastructure, install, upgrade, test, unknown, failure or flake
}

// payloadMark points out a range, or with Fix the payload that fixed a fault.
type payloadMark struct {
	First, Last string // payloads, both included; a First that is not drawn means the left edge
	Fix         bool
	Blameless   bool // the payloads' runs failed through an outage or the version upgraded from
	Text        string
	URL         string
}

// The chart's heights in pixels. Widths are shares, so that text keeps its size on any screen.
const (
	plotHeight      = 150
	markRowHeight   = 18
	posteriorHeight = 48
	maxMarkRows     = 5
)

// plot is a rateChart laid out.
type plot struct {
	rateChart
	marks       []placedMark
	scale       float64 // the rate at the top
	top, bottom int
	axis        int // where the payloads' labels stand
}

type placedMark struct {
	payloadMark
	from, to float64
	row      int
}

// Render implements templ.Component.
func (c rateChart) Render(ctx context.Context, w io.Writer) error {
	if len(c.Bars) == 0 {
		return emptyNote("No payloads in this window.").Render(ctx, w)
	}
	p := plot{rateChart: c, scale: c.scale()}
	rows := p.placeMarks()
	p.top = 10 + rows*markRowHeight
	p.bottom = p.top + plotHeight
	if c.Low {
		p.bottom -= plotHeight / 2
	}
	p.axis = p.bottom + 16
	if c.hasPhases() {
		p.axis += 16
	}
	if c.Posterior != "" {
		p.axis += posteriorHeight + 16
	}
	return drawPlot(p).Render(ctx, w)
}

func (c rateChart) hasPhases() bool {
	return slices.ContainsFunc(c.Bars, func(b payloadBar) bool { return b.Phase != "" })
}

// scale zooms in on a rare fault. Intervals are cut off at the top.
func (c rateChart) scale() float64 {
	highest := 0.0
	for _, b := range c.Bars {
		highest = max(highest, view.Value(b.Rate.Rate))
	}
	for _, scale := range []float64{0.1, 0.2, 0.5} {
		if highest > 0 && highest <= 0.8*scale {
			return scale
		}
	}
	return 1
}

// placeMarks puts each mark in the first row with room for its text, and returns the number of rows.
func (p *plot) placeMarks() int {
	index := func(tag string) int {
		return slices.IndexFunc(p.Bars, func(b payloadBar) bool { return b.Payload == tag })
	}
	var taken [][][2]float64
	for _, m := range p.Marks {
		last := index(cmp.Or(m.Last, m.First))
		if last < 0 {
			continue
		}
		placed := placedMark{payloadMark: m, from: p.left(max(0, index(m.First))), to: p.left(last + 1)}
		// The text runs away from the nearer edge. Its width is a guess for a small laptop.
		width := float64(len([]rune(placed.text()))) / 130
		span := [2]float64{placed.from, placed.to + width}
		if placed.flipped() {
			span = [2]float64{placed.from - width, placed.to}
		}
		placed.row = slices.IndexFunc(taken, func(row [][2]float64) bool {
			return !slices.ContainsFunc(row, func(s [2]float64) bool { return s[0] < span[1] && span[0] < s[1] })
		})
		if placed.row < 0 {
			if len(taken) == maxMarkRows {
				continue
			}
			placed.row, taken = len(taken), append(taken, nil)
		}
		taken[placed.row] = append(taken[placed.row], span)
		p.marks = append(p.marks, placed)
	}
	return len(taken)
}

func (m placedMark) flipped() bool { return m.from+m.to > 1.1 }

func (m placedMark) text() string {
	if m.Fix {
		return "✓ " + phrase.Clip(m.Text, 36)
	}
	return phrase.Clip(m.Text, 44)
}

func (p plot) slot() float64        { return 1 / float64(len(p.Bars)) }
func (p plot) left(i int) float64   { return float64(i) * p.slot() }
func (p plot) centre(i int) float64 { return p.left(i) + p.slot()/2 }
func (p plot) barWidth() float64    { return min(0.7*p.slot(), 0.04) }

func (p plot) y(rate float64) float64 {
	return math.Round(10*(float64(p.bottom)-float64(p.bottom-p.top)*min(1, rate/p.scale))) / 10
}

// segment is one layer of one bar.
type segment struct {
	class     string
	y, height float64
}

func (p plot) segments(b payloadBar) []segment {
	series, parts := p.Series, b.Parts
	if len(series) == 0 {
		series, parts = []barSeries{{Class: "failure"}}, []int{b.Rate.Failures}
	}
	var segments []segment
	below := 0.0
	for i, n := range parts {
		if n > 0 {
			above := below + float64(n)/float64(b.Rate.Runs)
			segments = append(segments, segment{series[i].Class, p.y(above), math.Round(p.y(below) - p.y(above))})
			below = above
		}
	}
	return segments
}

func (p plot) describe(b payloadBar) string {
	text := b.Payload + ": " + describeRate(b.Rate)
	for i, n := range b.Parts {
		if n > 0 {
			text += fmt.Sprintf("; %s %d", p.Series[i].Name, n)
		}
	}
	if b.Phase != "" {
		text += "; " + string(b.Phase)
	}
	if b.Probability > 0.005 {
		text += "; " + p.Posterior + " " + phrase.Probability(b.Probability)
	}
	return text
}

// axisLabels names about eight payloads by their day, and leaves the others empty.
func axisLabels(tags []string) []string {
	labels := make([]string, len(tags))
	step, next, previous := (len(tags)+7)/8, 0, ""
	for i, name := range tags {
		label := name
		if tag := ci.TagOf(name); !tag.BuiltAt.IsZero() && step == 1 {
			label = tag.BuiltAt.Format("2 Jan 15:04")
		} else if !tag.BuiltAt.IsZero() {
			label = tag.BuiltAt.Format("2 Jan")
		}
		if i >= next && label != previous {
			labels[i], next = label, i+step
		}
		previous = label
	}
	return labels
}

// heatMap is a component that shows a rate for each row and column.
type heatMap struct {
	Label     string   // what the rows are, such as "Signature"
	Columns   []string // payloads, oldest first
	Rows      []heatRow
	Empty     string // why there may be no rows
	ClipStart bool   // a long label loses its start and not its end, as suits the names of jobs
	NoLegend  bool   // another heat map follows, with the legend for both
}

// openHeatRows is how many rows of a long heatMap stand before a fold.
const openHeatRows = 15

// heatRow is one row of a heatMap, with a cell for each column.
type heatRow struct {
	Text, URL string
	Cells     []heatCell
}

// heatCell shows its number of failures, on a shade that follows their rate.
type heatCell struct {
	Failures, Runs int
	URL            string
}

// Render implements templ.Component.
func (h heatMap) Render(ctx context.Context, w io.Writer) error {
	if len(h.Rows) == 0 || len(h.Columns) == 0 {
		return emptyNote(cmp.Or(h.Empty, "No runs in this window.")).Render(ctx, w)
	}
	shown := len(h.Rows)
	if shown > openHeatRows+5 {
		shown = openHeatRows
	}
	return drawHeatMap(h, shown).Render(ctx, w)
}

func (c heatCell) class() string {
	if c.Failures == 0 {
		return "heat-0"
	}
	return fmt.Sprint("heat-", min(4, 1+4*c.Failures/max(1, c.Runs)))
}

// widthClass keeps columns readable: past its width a chart scrolls.
func widthClass(columns int) string { return fmt.Sprint("columns-", min(6, (columns+9)/10)) }
