package backup

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// transactionTimeoutSince is the first Postgres whose pg_restore sets transaction_timeout. An older server
// refuses that setting, and an older pg_restore cannot read the files of this version's pg_dump.
const transactionTimeoutSince = 17

var majorVersion = regexp.MustCompile(`\d+`)

// checkVersions refuses a program whose backups could not be restored to this server.
func (db *database) checkVersions(ctx context.Context) error {
	name := filepath.Base(db.program)
	banner, err := exec.CommandContext(ctx, db.program, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", name, err)
	}
	client, err := strconv.Atoi(majorVersion.FindString(string(banner)))
	if err != nil {
		return fmt.Errorf("%s --version names no version: %q", name, banner)
	}
	var server int
	if err := db.conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000`).Scan(&server); err != nil {
		return fmt.Errorf("ask for the server's version: %w", err)
	}
	return checkPair(name, client, server)
}

func checkPair(name string, client, server int) error {
	if client >= transactionTimeoutSince && server < transactionTimeoutSince {
		return ci.Errorf(ci.ErrInvalid, "%s is of Postgres %d and the server of %d, and such a pair cannot restore a backup: put the client programs of Postgres %[3]d first on the PATH",
			name, client, server)
	}
	return nil
}
