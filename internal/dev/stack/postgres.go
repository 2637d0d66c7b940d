package stack

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

const (
	postgresVersion = "18.6"
	// postgresName names both the superuser, who needs no password, and the database.
	postgresName = "postgres"
)

// Postgres is a PostgreSQL server with logical replication.
type Postgres struct {
	Server

	bin, port string
}

// StartPostgres fetches and starts a server with an empty database, and returns when it answers.
func StartPostgres(ctx context.Context) (*Postgres, error) {
	prefix, err := postgresPrefix(ctx)
	if err != nil {
		return nil, err
	}
	p := &Postgres{Server: Server{Name: "postgres"}, bin: filepath.Join(prefix, "bin")}
	p.command = func() *exec.Cmd {
		return p.program("postgres", "-D", "data", "-h", loopback, "-p", p.port, "--wal_level=logical", "--fsync=off",
			// These two keep the server from leaving files outside its folder.
			"--unix_socket_directories=", "--dynamic_shared_memory_type=mmap")
	}
	p.ready = func(context.Context) error {
		_, err := p.SQL("SELECT 1")
		return err
	}
	if err := p.launch(ctx, p.prepare); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Postgres) prepare() error {
	addr, err := FreeAddr()
	if err != nil {
		return err
	}
	if _, p.port, err = net.SplitHostPort(addr); err != nil {
		return err
	}
	if err := p.handOverDir(); err != nil {
		return err
	}
	return fetch.Run(p.program("initdb", "-D", "data", "--username", postgresName, "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"))
}

func (p *Postgres) program(name string, args ...string) *exec.Cmd {
	cmd := p.unprivileged(filepath.Join(p.bin, name), args...)
	cmd.Env = append(cmd.Env, "TZ=UTC", "PGCONNECT_TIMEOUT=5")
	return cmd
}

// SQL runs statements, each in its own transaction, up to the first error. It returns a line for
// each row that they select, with | between the columns.
func (p *Postgres) SQL(statements string) (string, error) {
	psql := p.program("psql", "--host", loopback, "--port", p.port, "--username", postgresName,
		"--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set", "ON_ERROR_STOP=1")
	var complaint strings.Builder
	psql.Stdin, psql.Stderr = strings.NewReader(statements), &complaint
	rows, err := psql.Output()
	if err != nil {
		return "", fmt.Errorf("psql: %w: %s", err, &complaint)
	}
	return strings.TrimSuffix(string(rows), "\n"), nil
}

// Close ends the server and deletes its data.
func (p *Postgres) Close() error {
	// After SIGKILL, its workers would still write for a moment, and its shared memory would stay.
	p.Signal(syscall.SIGQUIT)
	<-p.Done()
	return p.Server.Close()
}

func postgresPrefix(ctx context.Context) (string, error) {
	return fetch.CondaWithDependencies(ctx, "postgresql", postgresVersion)
}
