package cli

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
)

// TestTheCollectorLeavesRoomBesideWhatAnIndexerHolds runs each case in a process of its own, since the tuning lasts.
func TestTheCollectorLeavesRoomBesideWhatAnIndexerHolds(t *testing.T) {
	const garbageBytes, mostCollections = 512 << 20, 40
	for name, hold := range map[string]func(*testing.T){"thinned cache": holdThinnedCache, "goroutines": holdGoroutines} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv("TUNED_FOR") != t.Name() {
				child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
				child.Env = append(os.Environ(), "TUNED_FOR="+t.Name(), "GOGC=", "GOMEMLIMIT=off")
				output, err := child.CombinedOutput()
				if t.Logf("%s", output); err != nil {
					t.Fatal(err)
				}
				return
			}
			hold(t)
			runtime.GC()
			tuneRuntime()
			var before, after debug.GCStats
			debug.ReadGCStats(&before)
			pieces := make([][]byte, 16)
			for i := range garbageBytes / 4096 {
				pieces[i%len(pieces)] = make([]byte, 4096)
			}
			debug.ReadGCStats(&after)
			if count := after.NumGC - before.NumGC; count > mostCollections {
				t.Errorf("%d collections for %d MiB of garbage", count, garbageBytes>>20)
			}
		})
	}
}

// holdThinnedCache keeps 64 MiB that are spread over three times as much.
func holdThinnedCache(t *testing.T) {
	t.Helper()
	entries := make([]*[1024]byte, 192<<10)
	for i := range entries {
		entries[i] = new([1024]byte)
	}
	for i := range entries {
		if i%3 != 0 {
			entries[i] = nil
		}
	}
	t.Cleanup(func() { runtime.KeepAlive(entries) })
}

// holdGoroutines keeps 128 MiB of stacks in use.
func holdGoroutines(t *testing.T) {
	t.Helper()
	var waiting sync.WaitGroup
	var descend func(depth int) byte
	descend = func(depth int) byte {
		var frame [1024]byte
		if depth == 0 {
			waiting.Done()
			<-t.Context().Done()
		} else {
			frame[depth] = descend(depth - 1)
		}
		return frame[depth/2]
	}
	for range 1300 {
		waiting.Add(1)
		go descend(100)
	}
	waiting.Wait()
}
