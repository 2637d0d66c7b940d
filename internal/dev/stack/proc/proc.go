// Package proc runs child processes that log to a file and never outlive their parent.
package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process is a running or finished command, with everything that it spawned.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

// Start runs cmd in a process group of its own. Its output is appended to logPath, except for
// a stream that cmd already sends elsewhere.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, logPath: logPath, done: make(chan struct{})}
	release, err := killWithParent(p.PID())
	if err != nil {
		p.Signal(syscall.SIGKILL)
		return nil, errors.Join(err, cmd.Wait())
	}
	go func() {
		_ = cmd.Wait() // State has the result.
		release()
		close(p.done)
	}()
	return p, nil
}

// killWithParent kills a process group when release is called or this process ends, however it
// ends. Unlike Pdeathsig, a watchdog on a pipe reaches grandchildren and works outside Linux.
func killWithParent(group int) (release func(), err error) {
	watchdog := exec.Command("sh", "-c", "read _; kill -KILL -"+strconv.Itoa(group))
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = pipe.Close()
		_ = watchdog.Wait() // It fails when the group is already empty.
	}, nil
}

// PID returns the id of the process and of its group.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// State waits for the process to end and returns how it did.
func (p *Process) State() *os.ProcessState {
	<-p.done
	return p.cmd.ProcessState
}

// Signal sends sig to the whole group. It does nothing once the process has ended.
func (p *Process) Signal(sig syscall.Signal) {
	if !p.Exited() {
		_ = syscall.Kill(-p.PID(), sig) // It fails only if the process has just ended.
	}
}

// Pause freezes the process until Resume.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Resume continues a paused process.
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop sends SIGTERM, and SIGKILL after grace. It returns the exit code, or -1 after a fatal signal.
func (p *Process) Stop(grace time.Duration) int {
	p.Signal(syscall.SIGTERM)
	p.Resume()
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
	return p.State().ExitCode()
}

// Logs returns the output so far.
func (p *Process) Logs() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Tail returns the last lines of the output.
func (p *Process) Tail() string {
	const keep = 40
	lines := strings.Split(strings.TrimSpace(p.Logs()), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}

// Await polls check until it returns nil. If the process or ctx ends first, the error holds
// check's last answer and the end of the log.
func (p *Process) Await(ctx context.Context, check func() error) error {
	for {
		exited := p.Exited()
		err := check()
		switch {
		case err == nil:
			return nil
		case exited:
			return fmt.Errorf("%w; the process ended (%s) with this log:\n%s", err, p.State(), p.Tail())
		case ctx.Err() != nil:
			return fmt.Errorf("%w; gave up (%w) with this log:\n%s", err, ctx.Err(), p.Tail())
		}
		time.Sleep(50 * time.Millisecond)
	}
}
