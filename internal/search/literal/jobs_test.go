package literal

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestJobPrefixes(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string][]string{
		".*":                 {""},
		"^job-a$":            {"job-a"},
		`a-4\.2[12]-.*|b-.+`: {"a-4.21-", "a-4.22-", "b-"},
		"(pre-)?job":         {"job", "pre-job"},
		"job|job-long|.*x":   {""},
		"jobs*":              {"job"},
		"Job-[AB].*":         {"Job-A", "Job-B"},
		"(?i)job":            {""},
	} {
		pattern, err := CompileJobs(expression)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, pattern.prefixes); diff != "" {
			t.Errorf("%s: %s", expression, diff)
		}
	}
	for _, bad := range []string{"(", "a)|(b", "*"} {
		if _, err := CompileJobs(bad); !errors.Is(err, ci.ErrInvalid) {
			t.Errorf("%q gave %v", bad, err)
		}
	}
}

// Narrowing the listing must never lose a job, nor list it twice.
func FuzzJobPrefixes(f *testing.F) {
	f.Add(`periodic-(ci|nightly)-\d+\.\d+-(.*-)?upgrade(-.*)?|aggregated-.*`, "periodic-ci-5.0-e2e-aws-ovn-upgrade")
	f.Add("(a|ab)?[b-d]{1,2}(?i:e)", "abcE")
	f.Fuzz(func(t *testing.T, expression, job string) {
		pattern, err := CompileJobs(expression)
		if err != nil || !pattern.Matches(job) {
			return
		}
		listed := slices.DeleteFunc(slices.Clone(pattern.prefixes), func(prefix string) bool { return !strings.HasPrefix(job, prefix) })
		if len(listed) != 1 {
			t.Errorf("%q matches %q, which %d of the prefixes %q list", expression, job, len(listed), pattern.prefixes)
		}
	})
}
