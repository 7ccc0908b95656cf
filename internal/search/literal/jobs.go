package literal

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// JobPattern selects jobs by their whole name.
type JobPattern struct {
	whole    *regexp.Regexp
	prefixes []string
}

// CompileJobs reads a regular expression that must match a job's whole name.
func CompileJobs(expression string) (*JobPattern, error) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, ci.Errorf(ci.ErrInvalid, "bad job pattern: %w", err)
	}
	p := &JobPattern{}
	if p.whole, err = regexp.Compile("^(?:" + tree.String() + ")$"); err != nil {
		return nil, ci.Errorf(ci.ErrInvalid, "bad job pattern: %w", err)
	}
	for _, start := range asWritten.analyse(tree).starts {
		if len(p.prefixes) == 0 || !strings.HasPrefix(start, p.prefixes[len(p.prefixes)-1]) {
			p.prefixes = append(p.prefixes, start)
		}
	}
	if len(p.prefixes) > maxSet {
		p.prefixes = []string{""} // each costs a listing
	}
	return p, nil
}

// Matches reports whether the pattern selects a job.
func (p *JobPattern) Matches(job string) bool { return p.whole.MatchString(job) }

// Prefixes returns sorted strings, with exactly one of which every selected name starts.
func (p *JobPattern) Prefixes() []string { return p.prefixes }
