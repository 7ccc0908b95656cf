package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/store/storetest"
)

func TestABackupRestoresRunsAndLinks(t *testing.T) {
	t.Parallel()
	upstream, folder := regressedCI().Serve(t), t.TempDir()
	original := newSite(t, upstream, "--data-dir", filepath.Join(folder, "original"))
	original.start("backup", filepath.Join(folder, "none")).want(1, "no data to back up")

	// Both commands run beside the service, on its embedded database.
	_, url := original.serve("--no-sync")
	original.start("sync").want(0, "60 new runs")
	want := answers(t, url)
	signature := "/api/v1/signatures/" + regressedSignature(t, url)
	post(t, url+signature+"/bugs", `{"ref": "OCPBUGS-7"}`)
	file, cut := filepath.Join(folder, "backup"), filepath.Join(folder, "cut")
	original.start("backup", file).want(0, "Wrote")
	original.start("restore", file).want(1, "never overwrites")

	whole, err := os.ReadFile(file)
	if err == nil {
		err = os.WriteFile(cut, whole[:len(whole)*9/10], 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, database := range [][]string{{"--data-dir", filepath.Join(folder, "restored")}, {"--database-url", storetest.EmptyURL(t)}} {
		restored := newSite(t, upstream, database...)
		restored.start("restore", cut).want(1, "nothing was restored")
		restored.start("restore", file).want(0, "Restored")
		restored.start("sync").want(0, "0 new runs")
		_, url := restored.serve("--no-sync")
		if diff := cmp.Diff(want, answers(t, url)); diff != "" {
			t.Errorf("%s (-original +restored):\n%s", database[0], diff)
		}
		if _, body := call(t, http.MethodGet, url+signature, ""); !strings.Contains(body, "OCPBUGS-7") {
			t.Errorf("%s: the link is lost: %s", database[0], body)
		}
	}
}

func TestBackupAndRestoreLeaveOtherFilesAlone(t *testing.T) {
	t.Parallel()
	notes := filepath.Join(t.TempDir(), "notes")
	if err := os.WriteFile(notes, []byte("not a backup"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newSite(t, regressedCI().Serve(t), "--database-url", storetest.URL(t))
	s.start("backup", notes).want(1, "is not a backup, so it is left alone")
	s.start("restore", notes).want(1, `not a file that "flaketrail backup" wrote`)
}
