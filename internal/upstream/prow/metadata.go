package prow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const maxMetadataBytes = 8 << 20

type startedFile struct {
	Timestamp unixTime
	Repos     map[string]string // org/repo to BRANCH:SHA,PULL:SHA,...
}

type finishedFile struct {
	Timestamp unixTime
	Passed    *bool
	Result    string
	Metadata  struct{ Uploader string }
}

// byCrier reports whether Prow's reporter wrote the file, which the pod may yet overwrite.
func (f finishedFile) byCrier() bool {
	return f.Metadata.Uploader == "crier" || f.Result != strings.ToUpper(f.Result)
}

type prowJobFile struct {
	Metadata struct{ Labels, Annotations map[string]string }
	Spec     struct {
		Type, Job, Cluster string
		Refs               refs
		ExtraRefs          []refs                           `json:"extra_refs"`
		PodSpec            struct{ Containers []container } `json:"pod_spec"`
	}
	Status struct {
		StartTime, CompletionTime textTime
		State, Description        string
		BuildID                   string `json:"build_id"`
	}
}

type refs struct {
	Org, Repo string
	Pulls     []struct {
		Number int
		Title  string
	}
}

type container struct {
	Args []string
	Env  []struct{ Name, Value string }
}

func (p *prowJobFile) container() container {
	if len(p.Spec.PodSpec.Containers) == 0 {
		return container{}
	}
	return p.Spec.PodSpec.Containers[0]
}

func (c container) env(name string) string {
	for _, variable := range c.Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

func (c container) target() string {
	for i, arg := range c.Args {
		if target, ok := strings.CutPrefix(arg, "--target="); ok {
			return target
		}
		if arg == "--target" && i+1 < len(c.Args) {
			return c.Args[i+1]
		}
	}
	return ""
}

// unixTime and textTime are zero for a value that cannot be a run's time.
type (
	unixTime float64
	textTime string
)

func (t unixTime) time() time.Time {
	if t < 1e9 || t > 1e10 {
		return time.Time{}
	}
	return time.Unix(int64(t), 0).UTC()
}

func (t textTime) time() time.Time {
	at, _ := time.Parse(time.RFC3339, string(t)) // zero, and so out of range, if it fails
	return unixTime(at.Unix()).time()
}

// metadataReader reads files any of which may be missing or damaged. It keeps the
// first error after which nothing is known, and then reads no more.
type metadataReader struct {
	files ci.Artifacts
	gaps  []ci.Gap
	err   error
}

// read reports whether the file exists, and whether parse took it.
func (m *metadataReader) read(ctx context.Context, name string, parse func(io.Reader) error) (exists, parsed bool) {
	if m.err != nil {
		return false, false
	}
	err := m.files.Read(ctx, name, parse)
	var fault *ci.FileError
	switch {
	case err == nil:
		return true, true
	case errors.As(err, &fault):
		fault.Detail = plain(fault.Detail)
		m.gaps = append(m.gaps, fault.Gap)
		return true, false
	case !errors.Is(err, ci.ErrNotFound):
		m.err = err
	}
	return false, false
}

func (m *metadataReader) list(ctx context.Context, dir, glob string) (files []ci.Artifact) {
	if m.err == nil {
		files, m.err = m.files.List(ctx, dir, glob)
	}
	return files
}

// document is a JSON file; its value is zero unless it was parsed.
type document[T any] struct {
	value          T
	exists, parsed bool
}

func readJSON[T any](ctx context.Context, m *metadataReader, name string) (d document[T]) {
	var value T
	d.exists, d.parsed = m.read(ctx, name, func(r io.Reader) error {
		value = *new(T)
		limited := &io.LimitedReader{R: r, N: maxMetadataBytes}
		err := json.NewDecoder(limited).Decode(&value)
		var mistyped *json.UnmarshalTypeError
		switch {
		case errors.As(err, &mistyped) && mistyped.Field != "":
			return nil // jobs write what they like in some fields; the others were decoded
		case err != nil && limited.N == 0:
			return ci.Errorf(ci.ErrTooLarge, "it is larger than %d MiB", maxMetadataBytes>>20)
		case errors.Is(err, io.EOF):
			return errors.New("it is empty")
		}
		return err
	})
	if d.parsed {
		d.value = value
	}
	return d
}

// plain makes outside text one line of bounded length.
func plain(text string) string { return textfile.OneLine(fmt.Sprintf("%.500s", text)) }
