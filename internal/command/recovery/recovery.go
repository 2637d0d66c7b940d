// Package recovery is what verify, replay, trace and a backfill share: it gathers the evidence on
// records for package audit, and sends old writes through the pipeline without undoing newer ones.
package recovery

import (
	"fmt"
	"io"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// Bridge holds the parts of a bridge that reads from outside its group. It is for use by one goroutine.
type Bridge struct {
	Reader *kafkaread.Reader
	Store  *stored.Store
	// Letters says which records are dead letters.
	Letters setaside.Letters
	// Pipeline is as for a run, without a Source.
	Pipeline flow.Options
	// Indexer names the CustomEsIndexer, or is empty for none.
	Indexer string
	// Progress is standard error.
	Progress io.Writer

	opened bool
	bar    *terminal.Bar
}

// Begin shows the progress of a step, in place of the one that it is part of, until end is called.
func (b *Bridge) Begin(label string, total int64) (bar *terminal.Bar, end func()) {
	outer := b.bar
	if outer != nil {
		outer.Hide(true)
	}
	b.bar = terminal.StartBar(b.Progress, label, total)
	return b.bar, func() {
		b.bar.Finish()
		if b.bar = outer; outer != nil {
			outer.Hide(false)
		}
	}
}

// itemBytes is about what an item costs besides its body, with what is found out about it.
const itemBytes = 1000

// Weight estimates the memory that a record and its items take.
func Weight(record *flow.Record, items []flow.Item) int {
	weight := record.Cost()
	for i := range items {
		weight += itemBytes + len(items[i].Body)
	}
	return weight
}

// CheckIndexer fails if the group's commits were made with another indexer than this program's.
// With tolerant, it only warns.
func (b *Bridge) CheckIndexer(partitions []kafkaread.Partition, tolerant bool) error {
	i := slices.IndexFunc(partitions, func(p kafkaread.Partition) bool { return p.Note != nil && p.Note.Indexer != b.Indexer })
	if i < 0 {
		return nil
	}
	const remedy = "run this command from the bridge's own binary"
	p := partitions[i]
	problem := fmt.Sprintf("the group reads %s with %s, and this program has %s", p.ID, describe(p.Note.Indexer), describe(b.Indexer))
	if !tolerant {
		return fmt.Errorf("%s; %s, or pass --force to write this program's documents", problem, remedy)
	}
	b.Pipeline.Observer.Warn(problem+", so its documents may differ", "remedy", remedy)
	return nil
}

func describe(indexer string) string {
	if indexer == "" {
		return "no indexer"
	}
	return "the indexer " + terminal.Line(indexer)
}
