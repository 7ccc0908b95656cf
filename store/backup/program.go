package backup

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// database is a connection, and what a program needs to make its own.
type database struct {
	conn     *pgx.Conn
	program  string
	target   string
	password string
}

func connect(ctx context.Context, opts Options) (*database, error) {
	config, err := pgxpool.ParseConfig(opts.URL)
	if err != nil {
		return nil, ci.Errorf(ci.ErrInvalid, "bad database URL: %w", err)
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, ci.Errorf(ci.ErrUnavailable, "cannot reach the database: %w", err)
	}
	return &database{conn: conn, program: opts.Program, target: forProgram(opts.URL), password: config.ConnConfig.Password}, nil
}

func (db *database) close(ctx context.Context) { _ = db.conn.Close(context.WithoutCancel(ctx)) }

func (db *database) run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	if err := db.checkVersions(ctx); err != nil {
		return err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, db.program, append(args, "--no-password", "--dbname="+db.target)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	if db.password != "" {
		cmd.Env = append(os.Environ(), "PGPASSWORD="+db.password)
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", filepath.Base(db.program), err, strings.TrimSpace(stderr.String()))
	}
	return nil
}

var (
	privateKeyword   = regexp.MustCompile(`\b(password|pool_\w+)\s*=\s*('(\\.|[^'\\])*'|\S*)`)
	privateParameter = regexp.MustCompile(`(^|&)(password|pool_\w+)=[^&]*`)
)

// forProgram returns a connection string without its password, which anybody could
// read in the list of processes, and without pgx's own settings, which libpq refuses.
func forProgram(connection string) string {
	u, err := url.Parse(connection)
	if err != nil || u.Scheme == "" {
		return strings.TrimSpace(privateKeyword.ReplaceAllString(connection, ""))
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	u.RawQuery = strings.TrimPrefix(privateParameter.ReplaceAllString(u.RawQuery, ""), "&")
	return u.String()
}
