package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// heapShare is the part of a container's memory limit that Go keeps within. The rest is for librdkafka.
	heapShare = 0.7
	// Every message is garbage within milliseconds, so a small heap is collected dozens of times a
	// second. It may grow to heapFloor between collections, and a large one by leastGrowth percent.
	heapFloor   = 30 << 20
	leastGrowth = 50
)

// tuneRuntime sets the garbage collector's pace and limit, unless the user has.
func tuneRuntime() {
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
	_, _ = memlimit.Set(memlimit.WithRatio(heapShare)) // It fails where there is no cgroup, and so no limit.
}

// paceCollector sets the growth that the live heap is allowed, and runs again after the next collection.
// The runtime applies that share to the next live heap before this runs again, so it goes by the
// recent peak: by a dip, a heap that fills up again would overshoot.
func paceCollector(peak int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	peak = max(int(live[0].Value.Uint64()), peak-peak/16, heapFloor/4)
	debug.SetGCPercent(max(100*heapFloor/peak-100, leastGrowth))
	runtime.AddCleanup(new(*int), paceCollector, peak)
}
