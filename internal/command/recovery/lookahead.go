package recovery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// A batch is the records whose dead letters are looked up together.
const (
	batchRecords = 5000
	batchBytes   = 1 << 20
)

// errEnough ends a read that has nothing more to find.
var errEnough = errors.New("every claim has fallen")

// Watch finds in Kafka the answers to questions about old writes.
type Watch struct {
	*audit.Ledger
	// Since, if earlier than every question's record and not zero, is from when the other partitions are read.
	Since time.Time
	// Noted lists the offsets whose writes the caller has noted, and that need no second read.
	Noted []offsets.Range

	bridge *Bridge
	// exhaustive is set if the later writes matter even once every claim has fallen.
	exhaustive bool
	// from holds the first offset of each partition that may be later than a question's record.
	from map[offsets.ID]int64
	// ends holds where each partition ended at the first look, and seen at the latest.
	ends, seen map[offsets.ID]int64
}

// NewWatch returns a Watch, which the caller closes. Only one that resends can plan a Rewrite.
func (b *Bridge) NewWatch(resends bool) *Watch {
	return &Watch{
		Ledger: audit.NewLedger(b.Pipeline.Observer.Logger, resends), bridge: b,
		from: make(map[offsets.ID]int64), ends: make(map[offsets.ID]int64), seen: make(map[offsets.ID]int64),
	}
}

// Ask is as for a Ledger.
func (w *Watch) Ask(it *flow.Item, claim *audit.Claim, ruling audit.Ruling, ticket int64) {
	w.Ledger.Ask(it, claim, ruling, ticket)
	if lower(w.from, offsets.IDAt(it.Record.Position), it.Record.Offset); claim.Gone {
		lower(w.from, offsets.IDAt(it.Record.Position), 0)
	}
	w.include(it.Record.Timestamp)
}

func (w *Watch) include(at time.Time) {
	if w.Since.IsZero() || at.Before(w.Since) {
		w.Since = at
	}
}

// LookAhead notes the writes in the rest of each question's partition. If a claim outlasts that, it reads the other partitions.
func (w *Watch) LookAhead(ctx context.Context) error {
	if len(w.from) == 0 {
		return nil
	}
	partitions, err := w.bridge.partitions(ctx, w.from)
	if err != nil {
		return err
	}
	w.reach(partitions)
	own := onward(partitions, w.from)
	if err := w.read(ctx, offsets.Without(own, w.Noted), !w.exhaustive); err != nil {
		return err
	}
	starts, err := w.bridge.Reader.OffsetsAt(ctx, partitions, w.Since)
	if err != nil {
		return err
	}
	if len(w.from) == 1 {
		maps.Copy(starts, w.from)
	}
	return w.read(ctx, offsets.Without(onward(partitions, starts), slices.Concat(own, w.Noted)), !w.exhaustive)
}

// CatchUp notes what has been produced since the watch last looked.
func (w *Watch) CatchUp(ctx context.Context) error {
	if len(w.from) == 0 {
		return nil
	}
	partitions, err := w.bridge.partitions(ctx, w.seen)
	if err != nil {
		return err
	}
	news := onward(partitions, orStart(partitions, w.seen))
	if w.reach(partitions); offsets.Total(news) == 0 {
		return nil
	}
	w.bridge.Store.Forget()
	return w.read(ctx, news, false)
}

func (w *Watch) reach(partitions []kafkaread.Partition) {
	for _, p := range partitions {
		lower(w.ends, p.ID, p.End)
		w.seen[p.ID] = p.End
	}
}

// onward returns what the partitions have from the offsets on. One without an offset is left out.
func onward(partitions []kafkaread.Partition, from map[offsets.ID]int64) (ranges []offsets.Range) {
	for _, p := range partitions {
		if first, wanted := from[p.ID]; wanted {
			ranges = append(ranges, offsets.Range{ID: p.ID, From: max(first, p.Start), To: p.End})
		}
	}
	return ranges
}

// orStart has an offset for each partition, since one may have been added.
func orStart(partitions []kafkaread.Partition, known map[offsets.ID]int64) map[offsets.ID]int64 {
	found := make(map[offsets.ID]int64)
	for _, p := range partitions {
		found[p.ID] = known[p.ID]
	}
	return found
}

// partitions lists the bridge's partitions, and those of any topic in needed that it no longer reads.
func (b *Bridge) partitions(ctx context.Context, needed map[offsets.ID]int64) ([]kafkaread.Partition, error) {
	partitions, err := b.Reader.Partitions(ctx)
	var former []string
	for id := range needed {
		if !slices.ContainsFunc(partitions, func(p kafkaread.Partition) bool { return p.Topic == id.Topic }) {
			former = append(former, id.Topic)
		}
	}
	if err != nil || former == nil {
		return partitions, err
	}
	more, err := b.Reader.Partitions(ctx, former...)
	return append(partitions, more...), err
}

func lower(found map[offsets.ID]int64, id offsets.ID, offset int64) {
	if known, ok := found[id]; !ok || offset < known {
		found[id] = offset
	}
}

// read notes the writes that concern the watch. With untilAnswered, it stops once no claim stands.
func (w *Watch) read(ctx context.Context, ranges []offsets.Range, untilAnswered bool) error {
	bar, end := w.bridge.Begin("looking for later writes", offsets.Total(ranges))
	defer end()
	var (
		batch            [][]flow.Item
		read, due, bytes int
	)
	flush := func() error {
		err := w.noteBatch(ctx, batch)
		if batch, bytes = nil, 0; err != nil || !untilAnswered || read < due {
			return err
		}
		due = read + w.Len() // so that all the checks together cost no more than the read
		standing := false
		if err := w.Answers(func(_ *audit.Question, a audit.Answer) { standing = standing || !a.Superseded }); err != nil || standing {
			return err
		}
		return errEnough
	}
	if offsets.Total(ranges) == 0 {
		return nil
	}
	err := flush()
	if due = 0; err == nil {
		err = w.bridge.readRouted(ctx, ranges, func(record *flow.Record, items []flow.Item) error {
			if slices.ContainsFunc(items, func(it flow.Item) bool { return w.Concerns(&it) }) {
				batch, bytes = append(batch, items), bytes+Weight(record, items)
			}
			bar.Add(1)
			if read++; read%batchRecords != 0 && bytes < batchBytes {
				return nil
			}
			return flush()
		})
	}
	if errors.Is(err, errEnough) {
		return nil
	} else if err != nil {
		return err
	}
	return w.noteBatch(ctx, batch)
}

// noteBatch takes the items of each record.
func (w *Watch) noteBatch(ctx context.Context, batch [][]flow.Item) error {
	records := make([]*flow.Record, len(batch))
	for i, items := range batch {
		records[i] = items[0].Record
	}
	letters, err := w.bridge.Letters.At(ctx, records)
	if err != nil {
		return err
	}
	for _, items := range batch {
		for i := range items {
			if it := &items[i]; w.Concerns(it) {
				w.Note(it, letters.Covers(it, items))
			}
		}
	}
	return nil
}
