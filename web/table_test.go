package web

import (
	"encoding/csv"
	"math"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/a-h/templ"
	"github.com/google/go-cmp/cmp"
)

func renderAt(t *testing.T, address string, export *Export, c templ.Component) string {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := c.Render(WithFrame(t.Context(), Frame{URL: u, Export: export}), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTableSortsAndPages(t *testing.T) {
	size := map[string]float64{"pear": 10, "Quince": 9, "fig": math.NaN()}
	table := table[string]{ID: "t", Label: "fruits", PageSize: 2, Rows: []string{"pear", "fig", "Quince"}, Columns: []column[string]{
		{Name: "Name", Text: func(s string) string { return s }},
		{Name: "Mean size", Number: func(s string) float64 { return size[s] }},
	}}
	for query, want := range map[string]string{
		"":                           "pear fig",
		"t.page=2":                   "Quince",
		"t.page=99":                  "Quince",
		"t.page=-1":                  "pear fig",
		"t.page=9223372036854775807": "pear fig",
		"t.sort=name":                "fig pear",
		"t.sort=-mean-size":          "pear Quince",
		"t.sort=unknown":             "pear fig",
		"other.sort=name":            "pear fig",
	} {
		page := renderAt(t, "/?"+query, nil, table)
		if got := strings.Join(regexp.MustCompile(`pear|fig|Quince`).FindAllString(page, -1), " "); got != want {
			t.Errorf("?%s shows %q, want %q", query, got, want)
		}
	}
}

func TestNoCellBecomesAFormula(t *testing.T) {
	cells := [][2]string{
		{"=1+1", "'=1+1"},
		{"+1", "'+1"},
		{"-1+1", "'-1+1"},
		{"@SUM(A1)", "'@SUM(A1)"},
		{"  =1", "'  =1"},
		{"\t=1", "'\t=1"},
		{"\ufeff=1", "'\ufeff=1"},
		{"＝1", "'＝1"},
		{"a;=1", "a;'=1"},
		{"a\n=1", "a\n'=1"},
		{`a",=1`, `a",=1`},
		{"-1.5", "-1.5"},
		{"a=b", "a=b"},
	}
	var export Export
	renderAt(t, "/?csv=t", &export, table[[2]string]{ID: "t", Rows: cells, PageSize: 2, Columns: []column[[2]string]{
		{Name: "Text", Text: func(c [2]string) string { return c[0] }},
		{Name: "Only drawn", Cell: func([2]string) templ.Component { return plainText("") }},
	}})
	var out strings.Builder
	if err := export.WriteCSV(&out); err != nil {
		t.Fatal(err)
	}
	got, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	want := [][]string{{"Text"}}
	for _, c := range cells {
		want = append(want, []string{c[1]})
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
