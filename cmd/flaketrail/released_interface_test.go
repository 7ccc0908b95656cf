package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/flaketrail/flaketrail/cmd/flaketrail/internal/cli"
	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/store/storetest"
)

var release = flag.String("release", "", "record today's commands, API and database in testdata under this name, as a release must")

// keepsPromises fails for each promise of any release's recording that the current text lacks.
// The first release's recordings lie in testdata, and each later one's in a folder there.
func keepsPromises(t *testing.T, name, current string, promises func(text string) []string) {
	t.Helper()
	kept := promises(current)
	if len(kept) == 0 {
		t.Fatalf("found no promise in:\n%s", current)
	}
	later, _ := filepath.Glob("testdata/*/" + name)
	for _, path := range append(later, "testdata/"+name) {
		recorded, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, promise := range promises(string(recorded)) {
			if !slices.Contains(kept, promise) {
				t.Errorf("removed or renamed since %s: %s", path, promise)
			}
		}
	}
	if *release != "" && !t.Failed() {
		// CopyFS makes the folder, and refuses to overwrite a recording.
		if err := os.CopyFS(filepath.Join("testdata", *release), fstest.MapFS{name: {Data: []byte(current)}}); err != nil {
			t.Fatal(err)
		}
	}
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z][a-z-]*)?)  +[A-Z]`)
	namedSetting  = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)|(FLAKETRAIL_[A-Z_]+)`)
)

// allHelp returns the help of a command and of all beneath it, each after a line that names it.
func allHelp(t *testing.T, command ...string) string {
	var out strings.Builder
	args := append(slices.Clone(command), "--help")
	if code := cli.Main(t.Context(), args, cli.Process{Stdout: &out, Stderr: &out, Getenv: func(string) string { return "" }}); code != 0 {
		t.Fatalf("%v: exit %d: %s", args, code, out.String())
	}
	help := "$ flaketrail " + strings.Join(args, " ") + "\n" + out.String() + "\n"
	_, commands, _ := strings.Cut(out.String(), "\nCommands:")
	for _, listed := range listedCommand.FindAllStringSubmatch(commands, -1) {
		words := strings.Fields(listed[1])
		help += allHelp(t, append(slices.Clone(command), words[len(words)-1])...)
	}
	return help
}

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	t.Parallel()
	keepsPromises(t, "help.txt", allHelp(t), func(text string) (promises []string) {
		for _, help := range strings.Split("\n"+text, "\n$ ")[1:] {
			command, _, _ := strings.Cut(help, " --help")
			for _, setting := range namedSetting.FindAllStringSubmatch(help, -1) {
				promises = append(promises, command+" "+setting[1]+setting[2])
			}
		}
		return promises
	})
}

// openAPI is as much of the document as makes promises.
type openAPI struct {
	Paths map[string]map[string]struct {
		Parameters []struct {
			Name, In string
			Schema   *schema
		}
		RequestBody content
		Responses   map[string]content
	}
	Components struct{ Schemas map[string]*schema }
}

type content struct {
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref          string `json:"$ref"`
	Type         json.RawMessage
	Enum         []json.RawMessage
	Properties   map[string]*schema
	Items        *schema
	OneOf, AnyOf []*schema
}

func (doc openAPI) promises() (promises []string) {
	for path, methods := range doc.Paths {
		for method, op := range methods {
			route := strings.ToUpper(method) + " " + path
			promises = append(promises, route)
			for _, p := range op.Parameters {
				promises = append(promises, doc.fields(route+" "+p.In+" "+p.Name, p.Schema, nil)...)
			}
			bodies := map[string]content{"request": op.RequestBody}
			maps.Copy(bodies, op.Responses)
			for name, body := range bodies {
				for mediaType, media := range body.Content {
					promises = append(promises, doc.fields(route+" "+name+" "+mediaType+" ", media.Schema, nil)...)
				}
			}
		}
	}
	return promises
}

// fields lists each field beneath a schema with its type, and each value of an enumeration.
func (doc openAPI) fields(at string, s *schema, within []string) (fields []string) {
	if s == nil || slices.Contains(within, s.Ref) {
		return nil
	}
	if name, ok := strings.CutPrefix(s.Ref, "#/components/schemas/"); ok {
		return doc.fields(at, doc.Components.Schemas[name], append(within, s.Ref))
	}
	fields = append(fields, at+": "+strings.Join(strings.Fields(string(s.Type)), ""))
	for _, value := range s.Enum {
		fields = append(fields, at+" = "+string(value))
	}
	for name, property := range s.Properties {
		fields = append(fields, doc.fields(at+"."+name, property, within)...)
	}
	for _, choice := range slices.Concat(s.OneOf, s.AnyOf) {
		fields = append(fields, doc.fields(at, choice, within)...)
	}
	return append(fields, doc.fields(at+"[]", s.Items, within)...)
}

func TestReleasedRoutesAndFieldsRemain(t *testing.T) {
	t.Parallel()
	_, url := newSite(t, citest.New().Serve(t), "--database-url", storetest.URL(t)).serve("--no-sync")
	_, served := call(t, http.MethodGet, url+"/api/v1/openapi.json", "")
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(served), "", " "); err != nil {
		t.Fatal(err)
	}
	keepsPromises(t, "openapi.json", indented.String(), func(text string) []string {
		var doc openAPI
		if err := json.Unmarshal([]byte(text), &doc); err != nil {
			t.Fatal(err)
		}
		return doc.promises()
	})
}
