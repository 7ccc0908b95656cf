package localpg

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// stopTimeout is how long a shutdown may take before a harsher signal follows.
const stopTimeout = 30 * time.Second

// A process is a running child, with a goroutine that waits for its end.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set once done is closed
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, not the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	err := <-started
	if account := cmd.SysProcAttr.Credential; account != nil && errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("postgres does not run as root, and user %d may not run it; install it outside root's home: %w", account.Uid, err)
	} else if err != nil {
		return nil, err
	}
	return p, nil
}

// stop asks for Postgres's fast shutdown, then its immediate one, then kills it.
// Committed data survives each.
func (p *process) stop() {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		_ = p.cmd.Process.Signal(signal) // fails only if it has ended
		select {
		case <-p.done:
			return
		case <-time.After(stopTimeout):
		}
	}
}

// servesData reports whether a command line is that of a postmaster started on dataArg.
func servesData(commandLine, dataArg string) bool {
	return dataArg != "" && strings.Contains(commandLine, "postgres -D "+dataArg+" ")
}
