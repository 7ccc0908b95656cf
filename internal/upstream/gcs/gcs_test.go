package gcs_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
	"github.com/flaketrail/flaketrail/internal/upstream/gcs"
)

func client(url string) *gcs.Client {
	return gcs.New(url, fetch.New(fetch.Options{Backoff: time.Microsecond, Attempts: 20}))
}

func read(t *testing.T, files ci.Artifacts, name string) (string, error) {
	var text []byte
	err := files.Read(t.Context(), name, func(r io.Reader) (err error) { text, err = io.ReadAll(r); return err })
	return string(text), err
}

// A bucket, however it misbehaves, and a folder give the same.
func TestArtifacts(t *testing.T) {
	t.Parallel()
	log := strings.Repeat("a line of the log\n", 500)
	stored := map[string]string{
		"build-log.txt":                   log,
		"artifacts/junit_operator.xml":    "<a/>",
		"artifacts/e2e/junit/monitor.xml": "<b/>",
		"artifacts/e2e/odd name?#%.json":  "odd",
		"artifacts/e2e/nodes/a/journal":   gcs.Zip("journal"),
		"artifacts/e2e/secret.log":        gcs.RemovalNotice + "\n",
		"artifacts-other/junit.xml":       "<c/>",
	}
	fake, dir := citest.New(), t.TempDir()
	fake.SetTrouble(citest.Trouble{Faults: 0.3, PageSize: 1})
	fake.Put("logs/job/12/artifacts/junit_next.xml", "another run's")
	for name, content := range stored {
		fake.Put("logs/job/1/"+name, content)
		if name == "build-log.txt" {
			name, content = name+".gz", gcs.Zip(content)
		}
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}

	for kind, files := range map[string]ci.Artifacts{
		"bucket": client(fake.Serve(t)).Artifacts(citest.Bucket, "logs/job/1"),
		"folder": gcs.Folder(dir),
	} {
		t.Run(kind, func(t *testing.T) {
			for _, c := range []struct {
				dir, glob string
				want      []string
			}{
				{"artifacts", "**/*junit*{,/**/*}.xml", []string{"artifacts/e2e/junit/monitor.xml", "artifacts/junit_operator.xml"}},
				{"", "{*.txt,**/*junit*{,/**/*}.xml}", []string{"artifacts-other/junit.xml", "artifacts/e2e/junit/monitor.xml", "artifacts/junit_operator.xml", "build-log.txt"}},
				{"", "*", []string{"build-log.txt"}},
				{"artifacts/e2e/", "**/{journal,*.log}", []string{"artifacts/e2e/nodes/a/journal", "artifacts/e2e/secret.log"}},
				{"absent", "**", nil},
				{"artifacts/junit_operator.xml", "**", nil},
			} {
				listed, err := files.List(t.Context(), c.dir, c.glob)
				var got []string
				for _, file := range listed {
					got = append(got, file.Name)
				}
				if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
					t.Errorf("List(%q, %q): %v\n%s", c.dir, c.glob, err, diff)
				}
			}
			for name, want := range map[string]string{"build-log.txt": log, "artifacts/e2e/nodes/a/journal": "journal", "artifacts/e2e/odd name?#%.json": "odd"} {
				if got, err := read(t, files, name); err != nil || got != want {
					t.Errorf("%s: got %d bytes, %v", name, len(got), err)
				}
			}
			for _, name := range []string{"absent", "artifacts", "../12/artifacts/junit_next.xml"} {
				if _, err := read(t, files, name); !errors.Is(err, ci.ErrNotFound) {
					t.Errorf("%s: got %v, want not found", name, err)
				}
			}
			var fault *ci.FileError
			if _, err := read(t, files, "artifacts/e2e/secret.log"); !errors.As(err, &fault) || fault.Kind != ci.Removed {
				t.Errorf("a removed file gave %v", err)
			}
			err := files.Read(t.Context(), "build-log.txt", func(io.Reader) error { return ci.Errorf(ci.ErrInvalid, "not XML") })
			if !errors.As(err, &fault) || fault.Gap != (ci.Gap{Artifact: "build-log.txt", Kind: ci.Unparsable, Detail: "not XML"}) {
				t.Errorf("a parser's error gave %v", err)
			}
		})
	}
}

func TestListFollowsEmptyPagesAndFiltersAgain(t *testing.T) {
	t.Parallel()
	pages := map[string]string{
		"":  `{"nextPageToken": "a"}`,
		"a": `{"items": [{"name": "run/a.xml", "size": "12"}, {"name": "run/must-gather.tar", "size": "9"}], "nextPageToken": "b"}`,
		"b": `{"items": [{"name": "run/b.xml"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, pages[r.FormValue("pageToken")])
	}))
	defer server.Close()
	got, err := client(server.URL+"/storage/v1/").Artifacts("bucket", "run").List(t.Context(), "", "*.xml")
	if diff := cmp.Diff([]ci.Artifact{{Name: "a.xml", Size: 12}, {Name: "b.xml"}}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestReadTellsADamagedFileFromAFailedRequest(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		if strings.HasSuffix(r.URL.Path, "cut") {
			w.Header().Set("Content-Length", "1000")
		}
		_, _ = io.WriteString(w, "\x1f\x8bnot gzip at all")
	}))
	defer server.Close()
	files := gcs.New(server.URL, fetch.New(fetch.Options{Attempts: 1})).Artifacts("bucket", "run")
	var fault *ci.FileError
	if _, err := read(t, files, "damaged"); !errors.As(err, &fault) {
		t.Errorf("a damaged file gave %v", err)
	}
	if _, err := read(t, files, "cut"); !errors.Is(err, ci.ErrUnavailable) {
		t.Errorf("a cut transfer gave %v", err)
	}
}
