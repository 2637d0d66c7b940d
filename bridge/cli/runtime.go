package cli

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// heapShare is the part of a container's memory limit that Go keeps within. The rest is for librdkafka.
const heapShare = 0.7

// tuneRuntime trades a little memory for fewer collections, unless the user has chosen.
func tuneRuntime() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100)
	}
	_, _ = memlimit.Set(memlimit.WithRatio(heapShare)) // It fails where there is no cgroup, and so no limit.
}
