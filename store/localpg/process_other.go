//go:build unix && !linux

package localpg

import (
	"os/exec"
	"strconv"
	"syscall"
)

const (
	// endsWithOwner is false: a killed owner's server runs on until the next owner stops it.
	endsWithOwner = false
	// inheritedFolder is empty: there is no path to a folder through its descriptor.
	inheritedFolder = ""
)

// childAttributes gives a child its own process group, so that Ctrl-C reaches only us.
func childAttributes(account *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: account, Setpgid: true}
}

// isPostmaster reports whether pid is a live Postgres on the data, which it knows as dataArg.
// The two differ in a copy of a folder, whose pid file names the original's server.
func isPostmaster(pid int, data, dataArg string) bool {
	commandLine, err := exec.Command("ps", "-ww", "-o", "command=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && data == dataArg && servesData(string(commandLine), dataArg)
}
