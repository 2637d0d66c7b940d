package recovery

import (
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/malloc"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Read is Reader.Read for a command that reads many times. Each read has threads of its own, and
// glibc would keep what they fetched, in up to eight pools for each core.
func (b *Bridge) Read(ctx context.Context, ranges []offsets.Range, visit func(flow.Record) error) error {
	defer malloc.ReleaseFreed()
	return b.Reader.Read(ctx, ranges, visit)
}
