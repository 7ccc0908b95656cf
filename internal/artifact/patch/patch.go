// Package patch reduces a pull request's diff to a digest that is safe and small enough to store.
package patch

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sourcegraph/go-diff/diff"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

// The bounds of a digest.
const (
	maxBytes     = 96 << 10 // of all lines
	maxFiles     = 300
	maxModules   = 100
	maxLineRunes = 300
)

// File is one changed file, as GitHub lists it.
type File struct {
	Path  string
	Hunks string // empty if the file is binary, only renamed, or too large
}

// Parse returns the digest of a unified diff. One that cannot be parsed is ci.ErrInvalid.
func Parse(text string) (ci.Diff, error) {
	var files []File
	// Each file is parsed alone, since the parser gives up on a file that has a header and nothing else.
	for _, part := range strings.Split("\n"+text, "\ndiff --git ")[1:] {
		header, _, _ := strings.Cut(part, "\n")
		file := File{Path: newPath(header)}
		if at := strings.Index(part, "\n@@ "); at >= 0 {
			file.Hunks = part[at+1:]
		}
		files = append(files, file)
	}
	if len(files) == 0 && strings.TrimSpace(text) != "" {
		return ci.Diff{}, ci.Errorf(ci.ErrInvalid, "not a diff: no line begins with \"diff --git\"")
	}
	return Digest(files), nil
}

// newPath reads a header such as `a/x.go b/x.go`. Git quotes a path that has unusual characters.
func newPath(header string) string {
	header = strings.TrimRight(header, "\r")
	if at := strings.LastIndex(header, ` "b/`); at >= 0 {
		return strings.TrimSuffix(header[at+len(` "b/`):], `"`)
	}
	if at := strings.LastIndex(header, " b/"); at >= 0 {
		return header[at+len(" b/"):]
	}
	return header
}

// Digest keeps each distinct line of the files once, and of vendored code only the modules' names.
func Digest(files []File) ci.Diff {
	var d ci.Diff
	var own []File
	for _, f := range files {
		module := vendoredModule(f.Path)
		switch {
		case module == "":
			own = append(own, f)
		case len(d.Modules) < maxModules && !slices.Contains(d.Modules, module):
			d.Modules = append(d.Modules, module)
		}
	}
	// A line that several files have is kept in the first, which should be the one that ships.
	slices.SortStableFunc(own, func(a, b File) int { return cmp.Compare(KindOf(a.Path), KindOf(b.Path)) })
	d.Partial = len(own) > maxFiles
	seen := map[string]bool{}
	for _, f := range own[:min(len(own), maxFiles)] {
		file := ci.DiffFile{Path: clean(f.Path)}
		if !checksums.MatchString(f.Path) {
			lines, err := linesOf(f.Hunks, seen)
			file.Lines, d.Partial = lines, d.Partial || err != nil
		}
		d.Files = append(d.Files, file)
	}
	d.Partial = trim(d.Files) || d.Partial
	return d
}

var (
	checksums = regexp.MustCompile(`(?:^|/)(?:go\.(?:work\.)?sum|package-lock\.json|[^/]*\.lock)$`)
	hasWord   = regexp.MustCompile(`[A-Za-z]{3}`)
	// encoded matches a line of base64, such as the middle of a key whose first line is outside the hunk.
	encoded = regexp.MustCompile(`^[A-Za-z0-9+/]{60,}=*$`)
)

// vendoredModule returns the module of a vendored file, such as k8s.io/api, and otherwise nothing.
func vendoredModule(file string) string {
	_, rest, vendored := strings.Cut("/"+file, "/vendor/")
	if !vendored {
		return ""
	}
	parts, depth := strings.Split(path.Dir(rest), "/"), 2
	if parts[0] == "." {
		return "" // the list of modules
	}
	if parts[0] == "github.com" || parts[0] == "golang.org" {
		depth = 3
	}
	return clean(strings.Join(parts[:min(len(parts), depth)], "/"))
}

func clean(line string) string {
	return phrase.Clip(redact.Text(strings.TrimSpace(textfile.Clean(line))), maxLineRunes)
}

// linesOf returns the lines of a file's hunks that have a word and are not yet seen.
func linesOf(text string, seen map[string]bool) (lines []string, err error) {
	if text == "" {
		return nil, nil
	}
	hunks, err := diff.ParseHunks([]byte(strings.TrimSuffix(text, "\n") + "\n"))
	for _, hunk := range hunks {
		// The hunk is redacted whole for secrets that span lines, and clean does each line again without its mark.
		for line := range strings.Lines(" " + hunk.Section + "\n" + redact.Text(string(hunk.Body))) {
			mark := " "
			if line[0] == '+' || line[0] == '-' {
				mark, line = line[:1], line[1:]
			}
			line = strings.TrimSpace(line)
			if seen[mark+line] || !hasWord.MatchString(line) || encoded.MatchString(line) {
				continue
			}
			seen[mark+line] = true
			lines = append(lines, mark+clean(line))
		}
	}
	return lines, err
}

// trim keeps the files to maxBytes, and reports whether it dropped a line. Small files
// stay whole and large ones share the rest, so that one generated file crowds out nothing.
func trim(files []ci.DiffFile) (dropped bool) {
	size := func(f *ci.DiffFile) (n int) {
		for _, line := range f.Lines {
			n += len(line)
		}
		return n
	}
	bySize, sizes := make([]*ci.DiffFile, len(files)), map[*ci.DiffFile]int{}
	for i := range files {
		bySize[i], sizes[&files[i]] = &files[i], size(&files[i])
	}
	slices.SortStableFunc(bySize, func(a, b *ci.DiffFile) int { return sizes[a] - sizes[b] })
	left := maxBytes
	for i, f := range bySize {
		if share := left / (len(files) - i); sizes[f] > share {
			f.Lines, dropped = mostTelling(f.Lines, share), true
		}
		left -= size(f)
	}
	return dropped
}

// mostTelling returns the lines that fit in some bytes: changed ones first, and of
// those the ones with a string, since that is what a failure can print.
func mostTelling(lines []string, bytes int) []string {
	order := func(line string) int {
		switch {
		case line[0] == ' ':
			return 2
		case !strings.Contains(line, `"`):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(lines, func(a, b string) int { return order(a) - order(b) })
	for i, line := range lines {
		if bytes -= len(line); bytes < 0 {
			return lines[:i]
		}
	}
	return lines
}
