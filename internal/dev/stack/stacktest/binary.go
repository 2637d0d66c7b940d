package stacktest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/proc"
)

// builds maps a main package to the function that builds it once per test binary.
var builds sync.Map

// Build builds a main package, given from the module's root as in "examples/custom-indexer",
// and returns the binary's path. Under the race detector the binary has it too.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	build, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return stack.Build(pkg) }))
	path, err := build.(func() (string, error))()
	must(t, err)
	return path
}

// Config returns a minimal config. Each of the extra strings holds further members for a part,
// in the order source, transform, sink: Config(topic, group, index, "", "", `"provenance":true`).
func Config(topic *Topic, group string, index *Index, extra ...string) string {
	var members [3]string
	copy(members[:], extra)
	return client.Config{
		Broker: topic.Broker, Topic: topic.Name, Group: group, Engine: index.Engine, Index: index.Name,
		Source: members[0], Transform: members[1], Sink: members[2],
	}.JSON()
}

// Process is a binary under test, which is killed when the test ends. Kill, Pause, Resume, Signal
// and Logs, which holds both output streams, come from proc.Process.
type Process struct {
	*proc.Process
	t testing.TB
}

// Run starts `kebridge run` with a config.
func Run(t testing.TB, config string) *Process {
	t.Helper()
	return Start(t, Command(t, Build(t, stack.MainPackage), config, "run"))
}

// Output runs a kebridge command, such as "validate", "--connect", to its end.
func Output(t testing.TB, config string, args ...string) (stdout, stderr string, exitCode int) {
	t.Helper()
	var out strings.Builder
	cmd := Command(t, Build(t, stack.MainPackage), config, args...)
	cmd.Stdout = &out
	p := Start(t, cmd)
	exitCode = p.Wait()
	return out.String(), p.Logs(), exitCode
}

// Command writes config to a file and returns `binary args... --config FILE`, for Start.
func Command(t testing.TB, binary, config string, args ...string) *exec.Cmd {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	must(t, os.WriteFile(path, []byte(config), 0o600))
	cmd := exec.Command(binary, args...)
	cmd.Args = append(cmd.Args, "--config", path)
	// A binary with the race detector otherwise lingers for a second.
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Start starts cmd. The test fails if the process reports a data race, and shows its log on any failure.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	process, err := proc.Start(cmd, filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() {
		process.Kill()
		if logs := process.Logs(); strings.Contains(logs, "WARNING: DATA RACE") {
			t.Errorf("%s has a data race:\n%s", cmd, logs)
		} else if t.Failed() {
			t.Logf("end of the log of %s:\n%s", cmd, process.Tail())
		}
	})
	return &Process{Process: process, t: t}
}

// WaitLog waits until the output holds text.
func (p *Process) WaitLog(text string) {
	p.t.Helper()
	p.await(func() error {
		if !strings.Contains(p.Logs(), text) {
			return fmt.Errorf("no %q in the log", text)
		}
		return nil
	})
}

// Wait waits for the process to end by itself and returns its exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	p.await(func() error {
		if !p.Exited() {
			return errors.New("the process is still running")
		}
		return nil
	})
	return p.State().ExitCode()
}

// Terminate sends SIGTERM and returns the exit code, which is -1 if the process had to be killed.
func (p *Process) Terminate() int { return p.Stop(Patience) }

func (p *Process) await(check func() error) {
	p.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	must(p.t, p.Await(ctx, check))
}
