// Fitweights fits the weights of the suspects' clues on a file of cases, and cross-validates them.
// docs/suspects.md describes the file.
//
//	go run ./cmd/fitweights [-v] CASES.jsonl
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/flaketrail/flaketrail/internal/analysis/suspect"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// maxFileBytes leaves room for hundreds of cases with their diffs.
const maxFileBytes = 1 << 30

func main() {
	verbose := flag.Bool("v", false, "print each case's rank and first suspect")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: fitweights [-v] CASES.jsonl")
		os.Exit(2)
	}
	if err := run(os.Stdout, flag.Arg(0), *verbose); err != nil {
		fmt.Fprintln(os.Stderr, "fitweights:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, path string, verbose bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	cases, err := suspect.ReadCases(strings.NewReader(text))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	f := suspect.Fit(cases)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if verbose {
		fmt.Fprintln(w, "culprit\trank\tfirst suspect\tfirst without the culprit")
		for i, c := range cases {
			rank := slices.IndexFunc(f.Ranked[i], func(s ci.Suspect) bool { return s.URL == c.Culprit }) + 1
			fmt.Fprintf(w, "%s\t%d\t%s\t%s\n", c.Culprit, rank, first(f.Ranked[i]), first(f.Innocent[i]))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, "weight\tjudged\tin use\tfitted")
	for _, row := range f.Weights {
		fmt.Fprintf(w, "%s\t%.3g\t%.3g\t%.3g\n", row.Name, row.Judged, row.Used, row.Fit)
	}
	fmt.Fprintf(w, "\n%d cases\tfirst\ttop three\treverts\twrong reverts\twrong names\tcalibration\tloss\n", len(cases))
	for i, x := range []suspect.Figures{f.Used, f.Fit, f.CrossValidated} {
		fmt.Fprintf(w, "%s\t%.2f\t%.2f\t%.2f\t%.3f\t%.2f\t%.3f\t%.3f\n", []string{"in use", "fitted", "cross-validated"}[i],
			x.First, x.TopThree, x.Reverts, x.WrongReverts, x.WrongNames, x.Calibration, x.Loss)
	}
	return w.Flush()
}

func first(suspects []ci.Suspect) string {
	if len(suspects) == 0 {
		return "-"
	}
	return fmt.Sprintf("%s %.2f", suspects[0].Name(), suspects[0].Probability)
}
