package localpg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// What the state folder holds, besides the socket.
const (
	lockName = "lock"
	dataName = "data"
	logName  = "server.log"
)

// A folder is a data folder. Postgres lives in a private state folder inside
// it, so the mode and owner of a folder that the user named are never changed.
type folder struct {
	dir   string
	state string
	// account runs Postgres, which refuses to run as root. It is nil for a plain user.
	account *syscall.Credential
}

func openFolder(dir string) (*folder, error) {
	var err error
	if dir == "" {
		if dir, err = defaultDir(); err != nil {
			return nil, err
		}
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, fmt.Errorf("find the data folder: %w", err)
	}
	f := &folder{dir: dir}
	if err := f.prepare(); err != nil {
		return nil, fmt.Errorf("cannot use %s as the data folder (--data-dir names another): %w", dir, err)
	}
	return f, nil
}

func (f *folder) prepare() error {
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return err
	}
	state := filepath.Join(f.dir, "postgres")
	if err := os.MkdirAll(state, 0o700); err != nil {
		return err
	}
	var err error
	if f.state, err = filepath.EvalSymlinks(state); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.state)
	if err != nil {
		return err
	}
	if len(entries) > 0 && !exists(f.path(lockName)) && !exists(f.path(dataName, "PG_VERSION")) {
		return fmt.Errorf("%s holds files that flaketrail did not write", state)
	}
	if err := os.Chmod(f.state, 0o700); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return nil
	}
	return f.chooseAccount()
}

// chooseAccount leaves a plain user's folder with that user, and gives root's
// (a new one, or a copy that root made) to an unprivileged account.
func (f *folder) chooseAccount() error {
	info, err := os.Stat(f.state)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 {
		f.account = &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
		return nil
	}
	if f.account, err = unprivilegedAccount(); err != nil {
		return err
	}
	// The folder itself goes last, so that an interrupted handover is done again.
	err = filepath.WalkDir(f.state, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == f.state {
			return err
		}
		return f.give(path)
	})
	if err != nil {
		return err
	}
	return f.give(f.state)
}

func unprivilegedAccount() (*syscall.Credential, error) {
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// macOS writes nobody as -2, hence the signed parse.
		uid, uidErr := strconv.ParseInt(u.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(u.Gid, 10, 64)
		if uidErr == nil && gidErr == nil && uid != 0 {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return nil, errors.New(`postgres does not run as root, and there is no user "postgres" or "nobody" to run it as`)
}

// give hands a file to the account that runs Postgres.
func (f *folder) give(path string) error {
	if f.account == nil {
		return nil
	}
	return os.Lchown(path, int(f.account.Uid), int(f.account.Gid))
}

// openFile opens or creates a file of the state folder. It follows no link out of it:
// root must not write where another account points it.
func (f *folder) openFile(flag int, name ...string) (*os.File, error) {
	root, err := os.OpenRoot(f.state)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(filepath.Join(name...), flag, 0o600)
	if err != nil {
		return nil, err
	}
	if f.account != nil {
		if err := file.Chown(int(f.account.Uid), int(f.account.Gid)); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return file, nil
}

func (f *folder) path(name ...string) string {
	return filepath.Join(f.state, filepath.Join(name...))
}

// hidden reports whether a parent, such as one made by mktemp -d, may keep the
// account out of the state folder.
func (f *folder) hidden() bool {
	if f.account == nil {
		return false
	}
	for dir := filepath.Dir(f.state); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err != nil {
			return true
		}
		search := fs.FileMode(0o001)
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid == f.account.Uid {
			search = 0o100
		}
		if info.Mode()&search == 0 {
			return true
		}
	}
	return false
}

// dataVersion returns the major version of Postgres that wrote the data, or 0 if there is no data yet.
func (f *folder) dataVersion() (int, error) {
	if !exists(f.path(dataName)) {
		return 0, nil
	}
	text, err := os.ReadFile(f.path(dataName, "PG_VERSION"))
	major := 0
	if err == nil {
		major, err = strconv.Atoi(strings.TrimSpace(string(text)))
	}
	if err != nil || major <= 0 {
		return 0, ci.Errorf(ci.ErrInvalid,
			"%s has no readable PG_VERSION file, so it is damaged or no database; it was left as it is: restore it, or move it away to start afresh",
			f.path(dataName))
	}
	return major, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
