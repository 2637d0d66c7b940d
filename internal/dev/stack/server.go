package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/proc"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 5 * time.Minute
	probeTimeout = 5 * time.Second
	// nobody is the user and group that stand in for root, which the engines and PostgreSQL refuse.
	nobody = 65534
)

// Server is what every server shares. Kill, Stop, Pause and Resume come from its
// current process. Restart and Close must not run alongside other calls.
type Server struct {
	*proc.Process
	// Name is "kafka", "postgres", "connect" or the engine's name.
	Name string
	// Dir holds the config, data and log until Close.
	Dir string

	command func() *exec.Cmd
	ready   func(context.Context) error
}

// launch gives the server a folder, has prepare fill it and set command and ready, and starts it.
func (s *Server) launch(ctx context.Context, prepare func() error) (err error) {
	if s.Dir, err = os.MkdirTemp("", "kebridge-"+s.Name+"-"); err != nil {
		return err
	}
	if err = prepare(); err == nil {
		err = s.Restart(ctx)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("start %s: %w", s.Name, err), s.Close())
	}
	return nil
}

// Restart kills the server if it is running, starts it on the same ports and data, and waits
// until it answers.
func (s *Server) Restart(ctx context.Context) error {
	if s.Process != nil {
		s.Kill()
	}
	process, err := proc.Start(s.command(), filepath.Join(s.Dir, "server.log"))
	if err != nil {
		return err
	}
	s.Process = process
	return s.await(ctx, s.ready)
}

// await polls probe for as long as a start may take.
func (s *Server) await(ctx context.Context, probe func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return s.Await(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		return probe(ctx)
	})
}

// Close kills the server and deletes its data.
func (s *Server) Close() error {
	if s.Process != nil {
		s.Kill()
	}
	return os.RemoveAll(s.Dir)
}

// unprivileged returns a command that runs in the server's folder, never as root, and with none of
// the caller's settings in its environment.
func (s *Server) unprivileged(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir, "LANG=C.UTF-8"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// handOverDir gives the server's folder to the user of unprivileged.
func (s *Server) handOverDir() error {
	if os.Geteuid() != 0 {
		return nil
	}
	return fetch.Run(exec.Command("chown", "-R", strconv.Itoa(nobody), s.Dir))
}

// FreeAddr returns an unused loopback address. Its port is below the range of outgoing
// connections, so none of those takes it while a server is starting or down.
func FreeAddr() (string, error) {
	const first, count, attempts = 10000, 22000, 100
	var err error
	for range attempts {
		addr := net.JoinHostPort(loopback, strconv.Itoa(first+rand.IntN(count)))
		var listener net.Listener
		if listener, err = net.Listen("tcp", addr); err == nil {
			return addr, listener.Close()
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

// writeSettings writes one line per setting; later maps override earlier ones.
func writeSettings(path, separator string, layers ...map[string]string) error {
	settings := map[string]string{}
	for _, layer := range layers {
		maps.Copy(settings, layer)
	}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		text.WriteString(key + separator + settings[key] + "\n")
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}
