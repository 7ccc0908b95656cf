package localpg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

const (
	// endsWithOwner says that the kernel stops the server when its owner is killed.
	endsWithOwner = true
	// inheritedFolder is the path by which a child reaches the folder that is its first extra file,
	// whatever the modes of that folder's parents.
	inheritedFolder = "/proc/self/fd/3"
)

// childAttributes gives a child its own process group, so that Ctrl-C reaches
// only us and we can finish our work before the database stops.
func childAttributes(account *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: account, Setpgid: true, Pdeathsig: syscall.SIGINT}
}

// isPostmaster reports whether pid is a live Postgres on the data, which it knows as dataArg.
func isPostmaster(pid int, data, dataArg string) bool {
	commandLine, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil || !strings.Contains(string(commandLine), "postgres") {
		return false
	}
	cwd, err := os.Stat(fmt.Sprintf("/proc/%d/cwd", pid))
	if errors.Is(err, fs.ErrPermission) {
		// In a container, even root may not look into another user's process.
		return servesData(strings.ReplaceAll(string(commandLine), "\x00", " "), dataArg)
	}
	want, wantErr := os.Stat(data)
	return err == nil && wantErr == nil && os.SameFile(cwd, want)
}
