package localpg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

const ownerVariable = "LOCALPG_TEST_OWN"

// TestMain doubles as a command that owns a folder until its input ends.
func TestMain(m *testing.M) {
	dir := os.Getenv(ownerVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	s, err := Start(context.Background(), options(dir))
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
	if s.Close() != nil {
		os.Exit(1)
	}
}

// startOwner owns a new folder from another process, as a plain user even if the test is root.
func startOwner(t *testing.T) (dir string, kill func()) {
	t.Helper()
	dir = openDir(t)
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self)
	if os.Geteuid() == 0 {
		account, err := unprivilegedAccount()
		must(t, err)
		must(t, os.Chown(dir, int(account.Uid), int(account.Gid)))
		cmd = exec.Command(filepath.Join(dir, "owner"))
		must(t, exec.Command("cp", self, cmd.Path).Run())
		must(t, os.Chmod(cmd.Path, 0o755))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account}
	}
	cmd.Dir, cmd.Env = dir, append(os.Environ(), ownerVariable+"="+dir)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait() // it may have been killed
	})
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the owner says %q, %v", line, err)
	}
	return dir, func() {
		must(t, cmd.Process.Kill())
		_ = cmd.Wait() // reports the kill
	}
}

func postmasterPID(t *testing.T, s *Server) int {
	t.Helper()
	text, err := os.ReadFile(s.folder.path(dataName, pidName))
	must(t, err)
	first, _, _ := strings.Cut(string(text), "\n")
	pid, err := strconv.Atoi(first)
	must(t, err)
	return pid
}

func TestAKilledOwnerIsReplaced(t *testing.T) {
	t.Parallel()
	dir, kill := startOwner(t)
	guest := start(t, dir)
	wantValue(t, guest, writeNote, "")
	kill()
	if guest.Err() == nil {
		t.Error("the guest did not notice")
	}
	if endsWithOwner {
		eventually(t, "the server ends with its owner", func() bool { return !exists(guest.folder.path(dataName, pidName)) })
	}
	wantValue(t, start(t, dir), readNote, "kept")
}

func TestAfterACrashThePidMayBelongToAnother(t *testing.T) {
	t.Parallel()
	dir, kill := startOwner(t)
	guest := start(t, dir)
	wantValue(t, guest, writeNote, "")
	postmaster := postmasterPID(t, guest)
	must(t, syscall.Kill(postmaster, syscall.SIGSTOP)) // so that it cannot tidy up
	kill()
	_ = syscall.Kill(postmaster, syscall.SIGKILL) // an orphan that is stopped may be woken and gone

	// Postgres doubts only a pid of its own user.
	other := exec.Command("sleep", "600")
	other.SysProcAttr = &syscall.SysProcAttr{Credential: guest.folder.account}
	must(t, other.Start())
	defer func() {
		must(t, other.Process.Kill())
		_ = other.Wait() // reports the kill
	}()
	for _, name := range []string{filepath.Join(dataName, pidName), socketName + ".lock"} {
		text, _ := os.ReadFile(guest.folder.path(name)) // see above
		_, rest, _ := strings.Cut(string(text), "\n")
		must(t, os.WriteFile(guest.folder.path(name), fmt.Appendf(nil, "%d\n%s", other.Process.Pid, rest), 0o600))
	}
	wantValue(t, start(t, dir), readNote, "kept")
}

func TestTheOwnerRestartsADeadPostmasterOnceItsBackendsAreGone(t *testing.T) {
	t.Parallel()
	dir := openDir(t)
	owner, guest := start(t, dir), start(t, dir)
	wantValue(t, owner, writeNote, "")
	conn, err := pgx.Connect(t.Context(), owner.URL())
	must(t, err)
	defer conn.Close(t.Context())
	backend := int(conn.PgConn().PID())
	must(t, syscall.Kill(backend, syscall.SIGSTOP))
	must(t, syscall.Kill(postmasterPID(t, owner), syscall.SIGKILL))

	eventually(t, "Postgres refuses data that a backend still uses", func() bool {
		log, _ := os.ReadFile(owner.folder.path(logName))
		return strings.Contains(string(log), "pre-existing shared memory block")
	})
	must(t, syscall.Kill(backend, syscall.SIGKILL))
	eventually(t, "the server is back", func() bool {
		note, _ := query(t.Context(), guest.URL(), readNote)
		return note == "kept"
	})
	must(t, guest.Err())
}

func TestOnlyThisDatasPostmasterCountsAsAlive(t *testing.T) {
	t.Parallel()
	s := start(t, openDir(t))
	pid, data := postmasterPID(t, s), s.folder.path(dataName)
	if !isPostmaster(pid, data, data) {
		t.Error("the live postmaster was not recognised")
	}
	if other := openDir(t); isPostmaster(pid, other, other) || isPostmaster(os.Getpid(), data, data) {
		t.Error("another process was taken for the postmaster")
	}
}
