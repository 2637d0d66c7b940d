package recovery

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
// malloc_trim leaves the free end of each pool, which glibc lets grow unless the thresholds are set.
static void release_freed(void) {
	mallopt(M_TRIM_THRESHOLD, 128 << 10);
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	malloc_trim(0);
}
#else
static void release_freed(void) {}
#endif
*/
import "C"

import (
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
)

// Read is Reader.Read for a command that reads many times. Each read has threads of its own, and
// glibc would keep what they fetched, in up to eight pools for each core.
func (k *Kit) Read(ctx context.Context, ranges []kafkaread.Range, visit func(pipeline.Record) error) error {
	defer releaseFetched()
	return k.Reader.Read(ctx, ranges, visit)
}

func releaseFetched() { C.release_freed() }
