package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/classify/paste"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

// excerptLines and excerptWidth bound what a terminal shows of an excerpt; --json has all of it.
const (
	excerptLines = 3
	excerptWidth = 200
)

type classifyCmd struct {
	Files  []string `arg:"" optional:"" name:"file" help:"Logs, JUnit files or bug reports, plain or gzipped. Standard input by default, or as -."`
	JSON   bool     `xor:"format" help:"Print JSON, as POST /api/v1/classify answers."`
	JSONL  bool     `name:"jsonl" xor:"format" help:"Read one {\"id\", \"text\", \"test\"} a line, and print one {\"id\", \"signature\", \"title\"} for each. It asks no server."`
	Server baseURL  `group:"Server" placeholder:"URL" help:"Ask this running flaketrail, which applies its rules and adds each signature's history and bugs."`
}

func (*classifyCmd) Help() string {
	return `Needs no database. Several files are classified together.

Examples:

  flaketrail classify build-log.txt
  journalctl -b | flaketrail classify --server http://127.0.0.1:8080`
}

func (c *classifyCmd) Run(ctx context.Context, proc Process) error {
	if c.JSONL {
		return c.classifyLines(ctx, proc)
	}
	classify := c.classifyHere
	if c.Server != "" {
		classify = c.classifyThere
	}
	result, err := classify(ctx, proc)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(proc.Stdout, result)
	}
	c.print(proc.Stdout, result)
	return nil
}

func (c *classifyCmd) classifyHere(ctx context.Context, proc Process) (view.Classification, error) {
	var results []paste.Result
	err := c.eachInput(ctx, proc, func(_ string, in io.Reader) error {
		result, err := paste.Read(ctx, in)
		results = append(results, result)
		return err
	})
	return view.NewClassification(paste.Merge(results...)), err
}

func (c *classifyCmd) classifyThere(ctx context.Context, proc Process) (view.Classification, error) {
	if len(c.Files) > view.MaxAttachments {
		return view.Classification{}, fmt.Errorf("a server classifies at most %d files together", view.MaxAttachments)
	}
	var texts []string
	err := c.eachInput(ctx, proc, func(_ string, in io.Reader) error {
		text, err := textfile.Read(in, paste.MaxBytes)
		texts = append(texts, text)
		return err
	})
	if err != nil {
		return view.Classification{}, err
	}
	body := view.Paste{Text: texts[0], Attachments: texts[1:]}
	return decode[view.Classification](ctx, serverClient(c.Server, proc), withJSON(http.MethodPost, "/classify", body))
}

func (c *classifyCmd) eachInput(ctx context.Context, proc Process, read func(name string, in io.Reader) error) error {
	files := c.Files
	if len(files) == 0 {
		files = []string{"-"}
	}
	for _, name := range files {
		if err := readInput(ctx, proc, name, read); err != nil {
			return err
		}
	}
	return nil
}

func (c *classifyCmd) print(w io.Writer, result view.Classification) {
	if len(result.Signatures) == 0 {
		say(w, "No error from a program was found.\n")
	}
	for _, run := range result.StoredRuns {
		say(w, "This is the log of the stored run %s%s\n", c.Server, web.RunURL(run.Job, run.BuildID))
	}
	for _, s := range result.Signatures {
		times := ""
		if s.Count > 1 {
			times = " (" + phrase.Count(s.Count, "time") + ")"
		}
		say(w, "%-9s %s  %s%s", s.Role, s.ID, s.Title, times)
		for _, line := range c.details(s) {
			say(w, "%10s%s", "", line)
		}
		say(w, "")
	}
	if result.Omitted > 0 {
		say(w, "Left out: %s.\n", phrase.Count(result.Omitted, "more signature"))
	}
	for _, list := range []struct {
		kind  string
		names []string
	}{{"run", result.References.Runs}, {"payload", result.References.Payloads}, {"bug", result.References.Bugs}} {
		for _, name := range list.names {
			say(w, "%-9s %s", list.kind, name)
		}
	}
}

// details are the lines beneath a signature's title.
func (c *classifyCmd) details(s view.PastedSignature) []string {
	var lines []string
	if s.Test != nil {
		lines = append(lines, "test: "+*s.Test)
	}
	for _, line := range signature.TellingLines(view.Value(s.Test), s.Excerpt, excerptLines) {
		lines = append(lines, "| "+phrase.Clip(line, excerptWidth))
	}
	if h := s.History; h != nil {
		lines = append(lines,
			fmt.Sprintf("seen %s to %s; %s in the newest 30 days", h.FirstSeen.Format(time.DateOnly), h.LastSeen.Format(time.DateOnly), phrase.Count(h.Runs, "run")),
			string(c.Server)+web.SignatureURL(s.ID))
		if h.Regression != nil {
			lines = append(lines, *h.Regression)
		}
	} else if c.Server != "" {
		lines = append(lines, "no stored run has this signature")
		if n := view.Value(s.TestRuns); n > 0 {
			lines = append(lines, "its test failed or flaked in "+phrase.Count(n, "run")+" in the newest 30 days")
		}
	}
	for _, bug := range s.Bugs {
		status := cmp.Or(view.Value(bug.Status), "status unknown")
		if bug.DuplicateOf != nil {
			status = "duplicate of " + *bug.DuplicateOf
		}
		lines = append(lines, fmt.Sprintf("bug: %s (%s) %s", bug.Key, status, bug.URL))
	}
	return lines
}
