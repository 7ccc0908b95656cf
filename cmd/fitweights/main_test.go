package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestCasesAreReadHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	const line = `{"culprit":"a/1","text":"the gasket melted","changes":[{"kind":"pull-request","url":"a/1","subject":"Heat the gasket"}]}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n" + line)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"plain": line + "\n" + line, "CR": line + "\r" + line, "UTF-16": wide} {
		path := filepath.Join(t.TempDir(), "cases.jsonl")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := run(&out, path, false); err != nil || !strings.Contains(out.String(), "\n2 cases") {
			t.Errorf("%s: got %v and %q, want 2 cases", name, err, out.String())
		}
	}
}
