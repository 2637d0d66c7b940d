package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// containerShare is the part of a container's memory limit that Go keeps within. The rest is for librdkafka.
	containerShare = 0.7
	// Every message is garbage within milliseconds, so a small heap is collected dozens of times a
	// second. Go may fill usualMemory between collections, or more when its live heap needs that.
	usualMemory = 34 << 20
	// laxGrowth is a GOGC so high that the memory limit decides, and that still collects an idle heap.
	laxGrowth = 1000
)

// tuneRuntime sets the garbage collector's limit and pace, unless the user has.
func tuneRuntime() {
	_, _ = memlimit.Set(memlimit.WithRatio(containerShare)) // It fails where there is no cgroup, and so no limit.
	if os.Getenv("GOGC") == "" {
		paceCollector(debug.SetMemoryLimit(-1))
		debug.SetGCPercent(laxGrowth)
	}
}

// paceCollector leaves room for half as much garbage as a collection has to go through, within ceiling, and
// runs again after the next collection. It goes by a limit because a goal that followed each dip of the
// live heap would have pages given back and faulted in again all the time.
func paceCollector(ceiling int64) {
	samples := []metrics.Sample{
		{Name: "/gc/gomemlimit:bytes"},
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/scan/stack:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	current, live, stacks := bytes(0), bytes(1), bytes(2)
	overhead := bytes(3) - bytes(4) - bytes(5) - bytes(6) // with the gaps between live objects, which count against a limit too
	limit := min(max(overhead+live+(live+stacks)/2, usualMemory), ceiling)
	if limit != current { // setting it stops the world
		debug.SetMemoryLimit(limit)
	}
	runtime.AddCleanup(new(*int), paceCollector, ceiling)
}
