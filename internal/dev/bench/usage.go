package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime returns the user and system time of all of a process's threads.
func cpuTime(pid int) (time.Duration, error) {
	// This is clock_getcpuclockid on Linux. /proc counts in 10 ms ticks, too coarse for an idle process.
	const schedulerClock = 2
	var spent unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &spent); err != nil {
		return 0, fmt.Errorf("read the CPU time of process %d: %w", pid, err)
	}
	return time.Duration(spent.Nano()), nil
}

// threadTime returns the CPU time of those threads of a process whose names have part in them.
func threadTime(pid int, part string) (sum time.Duration, err error) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		// A thread that has just ended has no files.
		name, _ := os.ReadFile(filepath.Join(thread, "comm"))
		if !strings.Contains(string(name), part) {
			continue
		}
		stat, _ := os.ReadFile(filepath.Join(thread, "schedstat"))
		var spent time.Duration
		if _, err := fmt.Sscan(string(stat), &spent); err != nil {
			return 0, fmt.Errorf("read the CPU time of %s: %w", thread, err)
		}
		sum += spent
	}
	return sum, err
}

// peakMegabytes returns a process's largest resident size. The rusage of a child is no use
// here, because it starts at the size of the parent.
func peakMegabytes(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		return 0, fmt.Errorf("read the peak memory of process %d: %w", pid, err)
	}
	return kibibytes * 1024 / 1e6, nil
}
