package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// settings are written once to postgresql.conf, where a user may change them.
const settings = `
# Set by flaketrail when it made this database.
max_connections = 200
shared_buffers = 256MB
work_mem = 32MB
maintenance_work_mem = 128MB
max_wal_size = 2GB
random_page_cost = 1.1
jit = off
timezone = 'UTC'
log_timezone = 'UTC'
log_checkpoints = off
log_min_messages = log      # errors go to the client, which reports them
`

const unfinishedPrefix = dataName + ".unfinished-"

// A cluster is the data of a folder whose lock we hold, and what it takes to serve it.
type cluster struct {
	*folder
	opts      Options
	bin       string
	socketDir string
	// handle is the open state folder, for children that cannot reach it by its path.
	handle *os.File
}

// openCluster finds the programs for the folder's data, and a place for its socket.
func openCluster(f *folder, opts Options) (*cluster, error) {
	major, err := f.dataVersion()
	if err != nil {
		return nil, err
	}
	server, err := findProgram("postgres", major)
	if err != nil {
		return nil, err
	}
	c := &cluster{folder: f, opts: opts, bin: filepath.Dir(server)}
	if f.hidden() {
		if inheritedFolder == "" {
			return nil, fmt.Errorf("postgres does not run as root, and other users cannot reach %s: choose another --data-dir, or run as a plain user", f.dir)
		}
		if c.handle, err = os.Open(f.state); err != nil {
			return nil, err
		}
	}
	if c.socketDir, err = f.makeSocketDir(); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) close() {
	c.removeSocket(c.socketDir)
	if c.handle != nil {
		c.handle.Close()
	}
}

// create runs initdb in a side folder, so that the data is either whole or absent.
func (c *cluster) create(ctx context.Context) error {
	c.opts.Logger.Info("creating the database", "folder", c.dir)
	c.removeUnfinished()
	side := unfinishedPrefix + rand.Text()
	cmd := c.command("initdb", "--pgdata", c.childPath(side), "--username", superuser,
		"--encoding", "UTF8", "--locale", "C", "--auth-local", "trust", "--auth-host", "reject")
	if c.opts.Disposable {
		cmd.Args = append(cmd.Args, "--no-sync")
	}
	var complaints strings.Builder
	cmd.Stderr = &complaints
	p, err := startProcess(cmd)
	if err != nil {
		return err
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		p.stop()
		return fmt.Errorf("create the database in %s: %w", c.dir, context.Cause(ctx))
	}
	if p.err != nil {
		return fmt.Errorf("create the database in %s: %w: %s", c.dir, p.err, strings.TrimSpace(complaints.String()))
	}
	if err := c.adopt(side); err != nil {
		return fmt.Errorf("create the database in %s: %w", c.dir, err)
	}
	return nil
}

// adopt configures what initdb made, and moves it into place.
func (c *cluster) adopt(side string) error {
	conf, err := c.openFile(os.O_WRONLY|os.O_APPEND, side, "postgresql.conf")
	if err != nil {
		return err
	}
	_, err = conf.WriteString(settings)
	if err := errors.Join(err, conf.Sync(), conf.Close()); err != nil {
		return err
	}
	if err := os.Rename(c.path(side), c.path(dataName)); err != nil {
		return err
	}
	// Unless the rename is on disk, a power cut could make real data look unfinished.
	state, err := os.Open(c.state)
	if err != nil {
		return err
	}
	return errors.Join(state.Sync(), state.Close())
}

// removeUnfinished removes what an interrupted initdb left. No server ever ran on it.
func (c *cluster) removeUnfinished() {
	entries, _ := os.ReadDir(c.state) // leftovers only take space
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), unfinishedPrefix) {
			_ = os.RemoveAll(c.path(entry.Name()))
		}
	}
}

// command prepares one of Postgres's programs. Its environment holds none of
// our credentials, no PG* variable, and no language but English.
func (c *cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, name), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC"}
	for _, key := range []string{"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "NSS_WRAPPER_PASSWD", "NSS_WRAPPER_GROUP"} {
		if value, ok := os.LookupEnv(key); ok {
			cmd.Env = append(cmd.Env, key+"="+value)
		}
	}
	cmd.SysProcAttr = childAttributes(c.account)
	if c.handle != nil {
		cmd.ExtraFiles = []*os.File{c.handle}
	}
	return cmd
}

// childPath is the path of a file of the state folder as a child can reach it.
func (c *cluster) childPath(name string) string {
	if c.handle != nil {
		return filepath.Join(inheritedFolder, name)
	}
	return c.path(name)
}
