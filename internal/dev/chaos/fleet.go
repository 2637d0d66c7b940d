package chaos

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/proc"
)

const (
	instances = 2
	// senderHeader carries the number of the process that sent a request.
	senderHeader = "X-Chaos-Process"
	// reloadedLine is what a process logs when it has taken a SIGHUP.
	reloadedLine = "reloaded"
)

func senderOf(bulk faultproxy.Bulk) int {
	number, _ := strconv.Atoi(bulk.Header.Get(senderHeader)) // 0 is no process's number
	return number
}

// fleet is the instances of the bridge. Each process has a number, and a log and a config named after it.
type fleet struct {
	binary, dir string
	config      client.Config
	running     map[int]*proc.Process
	started     int
}

// fill starts processes until there are enough.
func (f *fleet) fill() (err error) {
	for err == nil && len(f.running) < instances {
		err = f.add(requestTimeout)
	}
	return err
}

// restart replaces every process by one with another config.
func (f *fleet) restart(config client.Config) error {
	f.config = config
	return errors.Join(f.each(f.stop), f.fill())
}

// add starts a process, whose requests have a timeout.
func (f *fleet) add(timeout time.Duration) error {
	f.started++
	config, stem := f.config, filepath.Join(f.dir, fmt.Sprintf("%s-%d", f.config.Group, f.started))
	config.Sink += fmt.Sprintf(`, "requestTimeout": %d, "headers": {%q: "%d"}`, timeout.Milliseconds(), senderHeader, f.started)
	if err := os.WriteFile(stem+".json", []byte(config.JSON()), 0o600); err != nil {
		return err
	}
	process, err := proc.Start(exec.Command(f.binary, "run", "--config", stem+".json"), stem+".log")
	if err == nil {
		f.running[f.started] = process
	}
	return err
}

func (f *fleet) numbers() []int { return slices.Collect(maps.Keys(f.running)) }

// kill ends a process with SIGKILL.
func (f *fleet) kill(number int) error {
	process := f.running[number]
	delete(f.running, number)
	if process.Kill(); strings.Contains(process.Logs(), "WARNING: DATA RACE") {
		return fmt.Errorf("process %d has a data race:\n%s", number, process.Logs())
	}
	return nil
}

// stop ends a process with SIGTERM, and fails unless it exits with 0.
func (f *fleet) stop(number int) (err error) {
	if process := f.running[number]; process.Stop(patience) != 0 {
		err = fmt.Errorf("process %d did not stop cleanly (%s):\n%s", number, process.State(), process.Tail())
	}
	return errors.Join(err, f.kill(number))
}

// each applies kill or stop to every process.
func (f *fleet) each(end func(number int) error) (err error) {
	for number := range f.running {
		err = errors.Join(err, end(number))
	}
	return err
}

// crashed returns an error if a process has ended by itself.
func (f *fleet) crashed() error {
	for number, process := range f.running {
		if process.Exited() {
			return fmt.Errorf("process %d ended by itself (%s):\n%s", number, process.State(), process.Tail())
		}
	}
	return nil
}
