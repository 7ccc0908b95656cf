package cli

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/store/storetest"
	"github.com/flaketrail/flaketrail/web/view"
)

const pastedError = "error: no mirror holds the release"

func TestClassifyNeedsNoDatabase(t *testing.T) {
	t.Parallel()
	sh, id := shell{t: t}, signature.Of("", pastedError).ID
	sh.run(pastedError+"\nSee OCPBUGS-7.", "classify").want(0, "cause     "+id+"  no mirror holds the release\n          | "+pastedError+"\n\nbug       OCPBUGS-7\n", "")
	sh.run("It failed again.", "classify").want(0, "No error from a program was found", "")
	sh.run("", "classify", "--json").want(0, `"signatures": [],`, "")

	dir := t.TempDir()
	file := filepath.Join(dir, "log.txt")
	if err := os.WriteFile(file, []byte("\ufeff"+pastedError+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var got view.Classification
	if err := json.Unmarshal([]byte(sh.run(pastedError, "classify", "--json", file, "-").stdout), &got); err != nil {
		t.Fatal(err)
	}
	if len(got.Signatures) != 1 || got.Signatures[0].ID != id || got.Signatures[0].Count != 2 || got.Signatures[0].Excerpt != pastedError {
		t.Errorf("got %+v", got)
	}

	sh.run("", "classify", file+".gone").want(exitFailed, "", "log.txt.gone: no such file")
	sh.run("", "classify", dir).want(exitFailed, "", "it is a folder")
	sh.run("PK\x03\x04", "classify").want(exitFailed, "", "standard input: this is a zip archive, not text")
	sh.run("", "classify", "--json", "--jsonl").want(exitUsage, "", "can't be used together")
}

func TestClassifyLines(t *testing.T) {
	t.Parallel()
	sh := shell{t: t}
	answer := `"signature":"` + signature.Of("", pastedError).ID + `","title":"no mirror holds the release"}` + "\n"
	good := `{"id": "a", "text": "` + pastedError + `", "test": null, "more": 1}`
	sh.run("\ufeff"+good+"\r\n\r\n"+strings.Replace(good, `"a"`, "12345678901234567890", 1), "classify", "--jsonl").
		want(0, `{"id":"a",`+answer+`{"id":12345678901234567890,`+answer, "")
	sh.run(`{"id": 1, "text": "", "test": "shards route"}`, "classify", "--jsonl").want(0, `"title":"shards route"`, "")
	for line, says := range map[string]string{
		`{"id": "b"`:             "it is not one whole JSON object",
		`["b"]`:                  "each line must be one object",
		`{"text": "b"}`:          `"id" must be a string or a number`,
		`{"id": "b"}`:            `"text" is missing`,
		`{"id": "b", "text": 1}`: `"text" must be a string`,
	} {
		sh.run("\n"+line+"\n"+good, "classify", "--jsonl").want(exitFailed, answer, "standard input, line 2: "+says)
	}
}

func TestClassifyAsksAServer(t *testing.T) {
	t.Parallel()
	handler, err := server.New(server.Options{Store: storetest.New(t)})
	if err != nil {
		t.Fatal(err)
	}
	site := httptest.NewServer(handler)
	defer site.Close()
	shell{t: t}.run(pastedError, "classify", "--server", site.URL).want(0, "no stored run has this signature", "")
}
