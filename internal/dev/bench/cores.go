package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// setEngineApart keeps the engine to half of the cores until the trial ends. It saturates those,
// so the kernel runs everything else on the others.
func (t *trial) setEngineApart(ctx context.Context) error {
	nodes, err := call(ctx, http.MethodGet, t.realEngine+"/_nodes/_local/process", "")
	if err != nil {
		return err
	}
	pid := int(nodes.Get("nodes.*.process.id").Int())
	var all, half unix.CPUSet
	if err := unix.SchedGetaffinity(0, &all); err != nil {
		return err
	}
	for core := 0; half.Count() < (all.Count()+1)/2; core++ {
		if all.IsSet(core) {
			half.Set(core)
		}
	}
	t.cleanups = append(t.cleanups, func() error { return confine(pid, &all) })
	return confine(pid, &half)
}

// confine sets the cores of each thread of a process. New threads inherit them.
func confine(pid int, cores *unix.CPUSet) error {
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return fmt.Errorf("list the engine's threads: %w", err)
	}
	for _, thread := range threads {
		id, err := strconv.Atoi(thread.Name())
		if err == nil {
			err = unix.SchedSetaffinity(id, cores)
		}
		if err != nil && !errors.Is(err, unix.ESRCH) { // the thread has ended
			return fmt.Errorf("set the engine's cores: %w", err)
		}
	}
	return nil
}
