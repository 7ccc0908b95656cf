package cli

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// deployment is the part of a Compose file or a manifest that starts flaketrail.
type deployment struct {
	Services struct {
		Flaketrail struct{ Command []string }
	}
	Spec struct {
		Template struct {
			Spec struct {
				Containers []struct {
					Name string
					Args []string
				}
			}
		}
	}
}

func deployedCommands(t *testing.T, path string) (commands [][]string) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for decoder := yaml.NewDecoder(file); ; {
		var d deployment
		if err := decoder.Decode(&d); errors.Is(err, io.EOF) {
			return commands
		} else if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if command := d.Services.Flaketrail.Command; command != nil {
			commands = append(commands, command)
		}
		for _, container := range d.Spec.Template.Spec.Containers {
			if container.Name == "flaketrail" {
				commands = append(commands, container.Args)
			}
		}
	}
}

// No test starts a container, so this is what notices a flag that the shipped files still use.
func TestShippedDeploymentsUseRealFlags(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"docker-compose.yml", "deploy/web.yaml", "deploy/worker.yaml"} {
		commands := deployedCommands(t, filepath.Join("../../../..", name))
		if len(commands) == 0 {
			t.Errorf("%s does not start flaketrail", name)
		}
		for _, args := range commands {
			parser := newParser(Process{Stdout: io.Discard, Stderr: io.Discard, Getenv: func(string) string { return "" }})
			if _, err := parser.Parse(args); err != nil {
				t.Errorf("%s: %v: %v", name, args, err)
			}
		}
	}
}

func TestAWorkerWithoutItsDatabaseIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	opts := server.Options{Store: storetest.New(t)}
	want := func(path string, status int) {
		t.Helper()
		w := httptest.NewRecorder()
		server.Probes(opts).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		if w.Code != status {
			t.Errorf("%s: %d, want %d", path, w.Code, status)
		}
	}
	want("/readyz", http.StatusOK)
	opts.Store.Close()
	want("/readyz", http.StatusServiceUnavailable)
	want("/healthz", http.StatusOK)
}
