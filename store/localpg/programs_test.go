package localpg

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func installedMajor(t *testing.T) string {
	t.Helper()
	server, err := Program("postgres")
	must(t, err)
	return strconv.Itoa(majorOf(server))
}

func TestProgramsAreChosenByVersion(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for folder, version := range map[string]string{"old": "9.6.24", "wanted": "97.2 (Debian 97.2-1)", "new": "98beta1"} {
		must(t, os.Mkdir(filepath.Join(root, folder), 0o755))
		for _, name := range []string{"postgres", "pg_sibling"} {
			script := fmt.Appendf(nil, "#!/bin/sh\necho '%s (PostgreSQL) %s'\n", name, version)
			must(t, os.WriteFile(filepath.Join(root, folder, name), script, 0o755))
		}
	}
	must(t, os.Symlink(filepath.Join(root, "wanted", "postgres"), filepath.Join(root, "postgres")))
	t.Setenv("PATH", root+"/old:"+root+":"+root+"/new")

	for major, want := range map[int]string{0: "new", 97: "wanted", 9: "old"} {
		if got, err := findProgram("pg_sibling", major); got != filepath.Join(root, want, "pg_sibling") {
			t.Errorf("version %d: got %q, %v; want the one in %s", major, got, err, want)
		}
	}
	t.Setenv("PATH", root+"/old")
	if _, err := Program("pg_sibling"); err == nil || !strings.Contains(err.Error(), "found only version [9]") {
		t.Errorf("with only an old version: %v", err)
	}
}
