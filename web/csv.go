package web

import (
	"bufio"
	"io"
	"regexp"
	"strings"
)

// ExportParameter names the table that a page's URL asks for as CSV.
const ExportParameter = "csv"

// Export receives a table while its page is rendered.
type Export struct{ records [][]string }

// Found reports whether the page had the table.
func (e *Export) Found() bool { return e.records != nil }

func (t table[T]) export(e *Export, rows []T) {
	e.records = make([][]string, len(rows)+1)
	for _, c := range t.Columns {
		if !c.hasValue() {
			continue
		}
		e.records[0] = append(e.records[0], c.Name)
		for i, row := range rows {
			e.records[i+1] = append(e.records[i+1], c.text(row))
		}
	}
}

var (
	plainNumber = regexp.MustCompile(`^-?\d{1,15}(\.\d+)?$`)
	// A spreadsheet may split at a semicolon, a tab or a line end, whatever the
	// quotes say, so a formula is defused after those too.
	formula = regexp.MustCompile(`(^|[;\t\r\n])([\s\p{Z}\p{C}"]*[=+\-@＝＋－＠])`)
)

// WriteCSV writes the table so that a spreadsheet takes no cell for a formula.
func (e *Export) WriteCSV(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, record := range e.records {
		fields := make([]string, len(record))
		for i, cell := range record {
			fields[i] = csvField(cell)
		}
		if _, err := out.WriteString(strings.Join(fields, ",") + "\r\n"); err != nil {
			return err
		}
	}
	return out.Flush()
}

func csvField(cell string) string {
	if cell == "" || plainNumber.MatchString(cell) {
		return cell
	}
	return `"` + strings.ReplaceAll(formula.ReplaceAllString(cell, "$1'$2"), `"`, `""`) + `"`
}
