package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// parseSync reads the settings of the sync command without running it.
func parseSync(t *testing.T, file string, env map[string]string, args ...string) (settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	parser := newParser(Process{Stdout: io.Discard, Stderr: io.Discard, Getenv: func(name string) string { return env[name] }})
	parsed, err := parser.Parse(append([]string{"sync", "--config", path}, args...))
	if err != nil {
		return settings{}, err
	}
	return parsed.Selected().Target.Interface().(syncCmd).settings, nil
}

func TestFlagsBeatVariablesAndVariablesBeatTheFile(t *testing.T) {
	t.Parallel()
	got, err := parseSync(t, "bucket: file\njobs: file\nworkers:\u00a03\nsince: 5 Jan 2026\nlisten: 127.0.0.1:1\n",
		map[string]string{"FLAKETRAIL_BUCKET": "variable", "FLAKETRAIL_JOBS": "variable", "FLAKETRAIL_WORKERS": ""}, "--bucket", "flag")
	if err != nil {
		t.Fatal(err)
	}
	if got.Bucket != "flag" || got.Jobs != "variable" || got.Workers != 3 || got.Since.at != time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC) {
		t.Errorf("settings = %+v", got)
	}
}

func TestAListReplacesItsDefaultWholly(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		file, variable string
		args           []string
		want           []baseURL
	}{
		"flags":      {file: "release-controller: http://x", args: []string{"--release-controller=http://a/", "--release-controller=http://b"}, want: []baseURL{"http://a", "http://b"}},
		"variable":   {variable: "http://a, http://b", want: []baseURL{"http://a", "http://b"}},
		"list":       {file: "release_controller:\n  - http://a\n  - http://b\n", want: []baseURL{"http://a", "http://b"}},
		"one value":  {file: "\uFEFF---\r\nrelease-controller: http://a # ours\r\n", want: []baseURL{"http://a"}},
		"empty list": {file: "release-controller: []", want: []baseURL{}},
	} {
		got, err := parseSync(t, tc.file, map[string]string{"FLAKETRAIL_RELEASE_CONTROLLER": tc.variable}, tc.args...)
		if diff := cmp.Diff(tc.want, got.ReleaseController); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ file, variable, flag, want string }{
		{file: "jobs: a\nbuckt: b", want: "settings.yaml:2: buckt is not a setting"},
		{file: "jobs: a\njobs: b", want: "settings.yaml:2: jobs is set twice"},
		{file: "since: soon", want: `settings.yaml:1: since: "soon" is neither a date`},
		{file: "schedule: often", want: `settings.yaml:1: schedule: "often" is no cron schedule`},
		{file: "bucket: [a, b]", want: "bucket takes a single value"},
		{file: "- bucket", want: `want lines of the form "key: value"`},
		{file: "bucket: 'open", want: "settings.yaml: yaml:"},
		{variable: "0", want: `FLAKETRAIL_WORKERS: "0" is not a whole number`},
		{flag: "--retain=6m", want: "less than a day"},
		{flag: "--jobs=(aws", want: "--jobs"},
		{flag: "--since=2999-01-01", want: "is in the future"},
		{flag: "--gcs-endpoint=localhost:9000", want: `--gcs-endpoint: "localhost:9000" is not a URL`},
		{flag: "--jira-url=https://me:secret@jira.example", want: "must not hold credentials"},
	} {
		_, err := parseSync(t, tc.file, map[string]string{"FLAKETRAIL_WORKERS": tc.variable}, strings.Fields(tc.flag)...)
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestAges(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{"36h": 36 * time.Hour, "14d": 14 * day, "2 weeks": 14 * day, "14": 0, "-1h": 0, "0d": 0} {
		var got age
		if err := got.UnmarshalText([]byte(text)); time.Duration(got) != want || (err == nil) != (want > 0) {
			t.Errorf("%q = %v, %v; want %v", text, time.Duration(got), err, want)
		}
	}
}
