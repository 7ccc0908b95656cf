// Package search holds the parts of regex search that need no database: queries,
// matches in context, and the sketches that the index is made of.
package search

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

// TimeLimit is how long a search goes on before it returns what it has.
const TimeLimit = 10 * time.Second

// The defaults of search.ci's routes.
const (
	DefaultType = "bug+issue+junit"
	DefaultAge  = 48 * time.Hour
)

const maxPatterns = 20

// Kind is a kind of searchable text. The names are those of search.ci, which has no journals.
type Kind string

// The kinds of text.
const (
	Bug      Kind = "bug"       // a bug in Bugzilla
	Issue    Kind = "issue"     // a bug in Jira or on GitHub
	JUnit    Kind = "junit"     // a failure, under its test's name
	BuildLog Kind = "build-log" // the build log and the logs of steps
	Journal  Kind = "journal"
)

var allKinds = []Kind{Bug, Issue, JUnit, BuildLog, Journal}

// KindOfLog returns the kind under which a log is searched.
func KindOfLog(kind ci.LogKind) Kind {
	if kind == ci.Journal {
		return Journal
	}
	return BuildLog
}

// Terms are a search as a person types it. Only Patterns is required.
type Terms struct {
	Patterns          []string // each ignores case unless it holds a capital
	Type              string   // kinds joined by +, or all
	Name, ExcludeName string   // regexes on the job's name
	Syntax            string   // of Patterns: AsRegex, the default, AsLiteral or ByShape
}

// Query is a search.
type Query struct {
	Patterns          []*literal.Pattern
	Kinds             []Kind
	Name, ExcludeName *literal.Pattern // nil narrows nothing

	Context    int // lines around a match; -1 returns no lines at all
	MaxMatches int // matching lines returned of each text
	MaxBytes   int // of all lines returned
	TimeLimit  time.Duration
}

// Compile returns the query for terms, with the default limits. An error starts with the parameter at fault.
// For ByShape, the caller first chooses one of terms.Syntaxes.
func Compile(terms Terms) (q Query, err error) {
	q = Query{Context: 1, MaxMatches: 5, MaxBytes: 20 << 20, TimeLimit: TimeLimit}
	invalid := func(parameter string) (Query, error) {
		return Query{}, ci.Errorf(ci.ErrInvalid, "%s: %w", parameter, err)
	}
	compile := literal.CompileSmartCase
	if terms.Syntax == AsLiteral {
		compile = compileText
	}
	if q.Patterns, err = compilePatterns(terms.Patterns, compile); err != nil {
		return invalid("search")
	}
	if q.Kinds, err = parseKinds(terms.Type); err != nil {
		return invalid("type")
	}
	if q.Name, err = literal.CompileOptional(terms.Name); err != nil {
		return invalid("name")
	}
	if q.ExcludeName, err = literal.CompileOptional(terms.ExcludeName); err != nil {
		return invalid("excludeName")
	}
	return q, nil
}

// compileText leaves out what copying adds to a line, and what cleaning took from the stored one.
func compileText(text string) (*literal.Pattern, error) {
	return literal.CompileText(cmp.Or(strings.TrimSpace(textfile.Clean(text)), text))
}

func compilePatterns(sources []string, compile func(string) (*literal.Pattern, error)) ([]*literal.Pattern, error) {
	var patterns []*literal.Pattern
	for _, source := range sources {
		if source == "" || slices.ContainsFunc(patterns, func(p *literal.Pattern) bool { return p.String() == source }) {
			continue
		}
		if len(patterns) == maxPatterns {
			return nil, fmt.Errorf("more than %d patterns", maxPatterns)
		}
		p, err := compile(source)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, p)
	}
	if len(patterns) == 0 {
		return nil, errors.New("give a regular expression to search for")
	}
	return patterns, nil
}

func parseKinds(value string) ([]Kind, error) {
	if value == "" || value == "all" {
		return allKinds, nil
	}
	var kinds []Kind
	// A + that nobody escaped arrives as a space.
	for name := range strings.SplitSeq(strings.ReplaceAll(value, " ", "+"), "+") {
		if !slices.Contains(allKinds, Kind(name)) {
			return nil, fmt.Errorf("%q is not all, bug, issue, junit, build-log or journal, or several of them joined by +", value)
		}
		kinds = append(kinds, Kind(name))
	}
	return kinds, nil
}

// WindowOf returns the window that search.ci's maxAge stands for. As there, zero means the default.
func WindowOf(maxAge string) (string, error) {
	age, err := time.ParseDuration(maxAge)
	if err != nil || age < 0 {
		if _, err := ci.ParseAge(maxAge); err != nil {
			return "", ci.Errorf(ci.ErrInvalid, "maxAge: %q is not a duration such as 90m or 48h", maxAge)
		}
		return maxAge, nil
	}
	if age = min(cmp.Or(age, DefaultAge), ci.MaxAge); age%time.Hour != 0 {
		return maxAge, nil
	}
	return fmt.Sprintf("%dh", age/time.Hour), nil
}

// Searches reports whether the query covers a kind of text.
func (q Query) Searches(kind Kind) bool { return slices.Contains(q.Kinds, kind) }

// Covers reports whether the query covers the runs of a job.
func (q Query) Covers(job string) bool {
	return (q.Name == nil || q.Name.MatchLine(job)) && (q.ExcludeName == nil || !q.ExcludeName.MatchLine(job))
}
