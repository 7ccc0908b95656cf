package localpg

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// oldestMajor is the oldest Postgres that a new database is made with.
const oldestMajor = 15

// installFolders are where packages put Postgres off the PATH. scripts/need lists them too.
var installFolders = []string{
	"/usr/lib/postgresql/*/bin",                          // Debian, Ubuntu
	"/usr/pgsql-*/bin",                                   // PGDG's RPMs
	"/opt/homebrew/opt/postgresql*/bin",                  // Homebrew on Apple silicon
	"/usr/local/opt/postgresql*/bin",                     // Homebrew on Intel
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",     // Homebrew on Linux
	"/Applications/Postgres.app/Contents/Versions/*/bin", // Postgres.app
	"/usr/local/pgsql/bin",                               // built from source
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Program returns the path of the newest installed copy of one of Postgres's
// programs, such as pg_dump, which can read every older server.
func Program(name string) (string, error) { return findProgram(name, 0) }

// findProgram returns the program of the given major version, or the newest for 0.
func findProgram(name string, major int) (string, error) {
	best, bestMajor := "", 0
	var others []int
	for _, path := range candidates(name) {
		switch v := majorOf(path); {
		case v == 0:
		case v == major:
			return path, nil
		case major == 0 && v >= oldestMajor && v > bestMajor:
			best, bestMajor = path, v
		default:
			others = append(others, v)
		}
	}
	if best != "" {
		return best, nil
	}
	return "", notInstalled(name, major, others)
}

func notInstalled(name string, major int, others []int) error {
	found := ""
	if len(others) > 0 {
		slices.Sort(others)
		found = fmt.Sprintf(" (found only version %v)", slices.Compact(others))
	}
	if major != 0 {
		return ci.Errorf(ci.ErrUnavailable,
			"the data was written by Postgres %[1]d, whose program %[2]s is not installed%[3]s; the data is untouched: "+
				"install that version (apt-get install postgresql-%[1]d, or brew install postgresql@%[1]d)", major, name, found)
	}
	return ci.Errorf(ci.ErrUnavailable,
		"the program %s of Postgres %d or newer is not installed%s: run apt-get install postgresql, "+
			"dnf install postgresql-server postgresql-contrib, or brew install postgresql@17; or use a server with --database-url",
		name, oldestMajor, found)
}

// candidates lists the installed copies of a program, those on the PATH first.
func candidates(name string) []string {
	var folders []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		// Only postgres may be linked into the PATH, so the other programs are looked for beside the link's target.
		if server, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres")); err == nil {
			folders = append(folders, filepath.Dir(server))
		}
		folders = append(folders, dir)
	}
	for _, pattern := range installFolders {
		matches, _ := filepath.Glob(pattern) // fails only on a bad pattern
		folders = append(folders, matches...)
	}
	var paths []string
	for _, dir := range folders {
		path := filepath.Join(dir, name)
		// Debian's wrapper in /usr/bin picks a version of its own at each run.
		if target, _ := os.Readlink(path); filepath.Base(target) == "pg_wrapper" {
			continue
		}
		if _, err := exec.LookPath(path); err == nil && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// majorOf returns a program's major version, or 0 if it does not run.
func majorOf(path string) int {
	out, err := exec.Command(path, "--version").Output()
	match := versionPattern.FindSubmatch(out)
	if err != nil || match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1])) // 0 when out of range
	return major
}
