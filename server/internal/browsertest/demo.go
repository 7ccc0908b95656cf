package browsertest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

var demoAddress = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// Demo is a running `flaketrail demo`.
type Demo struct {
	URL     string
	process *exec.Cmd
	dir     string
}

// StartDemo builds the program from this checkout and starts its demo on a free port.
func StartDemo(ctx context.Context) (_ *Demo, err error) {
	d := &Demo{}
	if d.dir, err = os.MkdirTemp("", "flaketrail-browser-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			d.Stop()
		}
	}()
	binary := filepath.Join(d.dir, "flaketrail")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/flaketrail/flaketrail/cmd/flaketrail")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build flaketrail: %w\n%s", err, output)
	}
	process := exec.CommandContext(ctx, binary, "demo", "--listen", "127.0.0.1:0")
	process.Cancel = func() error { return process.Process.Signal(os.Interrupt) } // so that it stops its Postgres
	process.Stderr = os.Stderr
	stdout, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("start the demo: %w", err)
	}
	d.process = process
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if d.URL = demoAddress.FindString(line); d.URL == "" {
		return nil, fmt.Errorf("the demo printed %q and not its address: %w", line, err)
	}
	return d, nil
}

// Stop ends the demo and removes what it wrote.
func (d *Demo) Stop() {
	if d.process != nil {
		_ = d.process.Cancel() // fails only if it has ended already
		_ = d.process.Wait()
	}
	_ = os.RemoveAll(d.dir)
}
