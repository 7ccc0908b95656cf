package localpg

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

var errLocked = errors.New("another command owns the data folder")

// A lock is the ownership of a data folder. The kernel releases it however its holder ends.
type lock struct{ file *os.File }

// A claim is what the owner writes in the lock file for its guests, and for the
// next owner to tidy up after a kill.
type claim struct {
	pid       int
	socketDir string
}

const claimFormat = "%d %q\n"

func (f *folder) tryLock() (*lock, error) {
	file, err := f.openFile(os.O_RDWR|os.O_CREATE, lockName)
	if err != nil {
		return nil, fmt.Errorf("lock the data folder %s: %w", f.dir, err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, fmt.Errorf("lock the data folder %s: %w", f.dir, err)
	}
	if stale, ok := f.readClaim(); ok {
		f.removeSocket(stale.socketDir)
	}
	l := &lock{file}
	if err := l.withdraw(); err != nil {
		return nil, errors.Join(err, l.release())
	}
	return l, nil
}

// locked reports whether the folder has an owner. Its probe is a shared lock,
// so that guests do not mistake each other for one.
func (f *folder) locked() bool {
	file, err := os.Open(f.path(lockName))
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

func (f *folder) readClaim() (claim, bool) {
	text, err := os.ReadFile(f.path(lockName))
	if err != nil {
		return claim{}, false
	}
	var c claim
	_, err = fmt.Sscanf(string(text), claimFormat, &c.pid, &c.socketDir)
	return c, err == nil
}

func (l *lock) publish(c claim) error {
	_, err := l.file.WriteAt(fmt.Appendf(nil, claimFormat, c.pid, c.socketDir), 0)
	return err
}

func (l *lock) withdraw() error { return l.file.Truncate(0) }

func (l *lock) release() error { return l.file.Close() }
