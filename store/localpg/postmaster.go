package localpg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// leftoverTimeout is how long the processes of an earlier server get to end.
	leftoverTimeout = time.Minute
	maxRestartDelay = 10 * time.Second
	maxLogSize      = 8 << 20
	pidName         = "postmaster.pid"
)

// errBackendsLeft is Postgres refusing data that a dead postmaster's backends still use.
var errBackendsLeft = errors.New("processes of an earlier Postgres still use the data")

// start returns a postmaster that accepts connections.
func (c *cluster) start(ctx context.Context) (*process, error) {
	p, err := backoff.Retry(ctx, func() (p *process, err error) {
		if err = c.clearDeadPostmaster(); err == nil {
			p, err = c.launch(ctx)
		}
		if errors.Is(err, errBackendsLeft) {
			return nil, err
		}
		return p, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(watchInterval)), backoff.WithMaxElapsedTime(leftoverTimeout))
	if err != nil {
		return nil, fmt.Errorf("start Postgres in %s: %w", c.dir, err)
	}
	return p, nil
}

// supervise restarts the postmaster whenever it dies, and stops it when ctx ends.
func (c *cluster) supervise(ctx context.Context, p *process) {
	for {
		select {
		case <-ctx.Done():
			p.stop()
			return
		case <-p.done:
		}
		c.opts.Logger.Warn("the embedded Postgres ended; restarting it", "reason", p.err, "log", c.path(logName))
		var err error
		p, err = backoff.Retry(ctx, func() (*process, error) { return c.start(ctx) }, backoff.WithMaxElapsedTime(0),
			backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: watchInterval, Multiplier: 2, MaxInterval: maxRestartDelay}),
			backoff.WithNotify(func(err error, delay time.Duration) {
				c.opts.Logger.Error("cannot restart the embedded Postgres", "error", err, "retry_in", delay)
			}))
		if err != nil {
			return
		}
		c.opts.Logger.Info("the embedded Postgres is back")
	}
}

func (c *cluster) launch(ctx context.Context) (*process, error) {
	log, logStart, err := c.openLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := c.command("postgres", "-D", c.childPath(dataName), "-p", port,
		"-c", "listen_addresses=", "-c", `unix_socket_directories="`+c.socketDir+`"`)
	if c.opts.Disposable {
		cmd.Args = append(cmd.Args, "-c", "fsync=off", "-c", "full_page_writes=off")
	}
	cmd.Stdout, cmd.Stderr = log, log
	p, err := startProcess(cmd)
	if err != nil {
		return nil, err
	}
	_, err = poll(ctx, pollInterval, func() (*process, error) {
		select {
		case <-p.done:
			said := lastLines(log, logStart)
			if strings.Contains(said, "pre-existing shared memory block") {
				return nil, backoff.Permanent(fmt.Errorf("%w: %s", errBackendsLeft, said))
			}
			return nil, backoff.Permanent(fmt.Errorf("it ended (%s), and %s says: %s", cmd.ProcessState, c.path(logName), said))
		default:
			return p, ping(ctx, c.socketDir, adminDatabase)
		}
	})
	if err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

// openLog returns the server's log and where its new lines will begin.
func (c *cluster) openLog() (*os.File, int64, error) {
	if info, err := os.Stat(c.path(logName)); err == nil && info.Size() > maxLogSize {
		if err := os.Rename(c.path(logName), c.path(logName+".old")); err != nil {
			return nil, 0, err
		}
	}
	log, err := c.openFile(os.O_RDWR|os.O_APPEND|os.O_CREATE, logName)
	if err != nil {
		return nil, 0, err
	}
	end, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, 0, errors.Join(err, log.Close())
	}
	return log, end, nil
}

func lastLines(log *os.File, from int64) string {
	text, err := io.ReadAll(io.NewSectionReader(log, from, maxLogSize))
	if err != nil || len(text) == 0 {
		return "nothing; is the disk full?"
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}

// clearDeadPostmaster lets Postgres start after a crash even if another process
// has the dead postmaster's pid. It replaces only the pid: the rest of the file
// is how Postgres finds backends that survived.
func (c *cluster) clearDeadPostmaster() error {
	file, err := c.openFile(os.O_RDWR, dataName, pidName)
	if errors.Is(err, fs.ErrNotExist) {
		return c.removeSocketLock()
	} else if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	first, rest, _ := strings.Cut(string(text), "\n")
	dataArg, _, _ := strings.Cut(rest, "\n")
	if pid, _ := strconv.Atoi(first); pid > 0 && isPostmaster(pid, c.path(dataName), dataArg) {
		if !endsWithOwner {
			_ = syscall.Kill(pid, syscall.SIGINT) // it may have ended since
		}
		return fmt.Errorf("%w (pid %d)", errBackendsLeft, pid)
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	if _, err := file.WriteAt(fmt.Appendf(nil, "%d\n%s", math.MaxInt32, rest), 0); err != nil {
		return err
	}
	return c.removeSocketLock()
}

func (c *cluster) removeSocketLock() error {
	if err := os.Remove(filepath.Join(c.socketDir, socketName+".lock")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
