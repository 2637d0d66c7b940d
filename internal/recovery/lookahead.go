package recovery

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
)

// A batch is the records whose dead letters are looked up together.
const (
	batchRecords = 5000
	batchBytes   = 1 << 20
)

// errEnough ends a read that has nothing more to find.
var errEnough = errors.New("no write is left to watch")

// LookAhead shows the watch the rest of each write's partition. For writes that outlast that, it
// reads the other partitions: from the earliest write's time, or from since if that is earlier and not zero.
// That read also takes in the unread ranges, however old their records are.
func (k *Kit) LookAhead(ctx context.Context, watch *Watch, since time.Time, unread []kafkaread.Range) error {
	if watch.Len() == 0 {
		return nil
	}
	from := make(map[kafkaread.ID]int64)
	watch.each(func(w *Write) { lower(from, w.partition(), w.next()) })
	partitions, err := k.partitions(ctx, from)
	if err != nil {
		return err
	}
	watch.reach(partitions)
	var own []kafkaread.Range
	for _, p := range partitions {
		if first, watched := from[p.ID]; watched {
			own = append(own, kafkaread.Range{ID: p.ID, From: max(first, p.Start), To: p.End})
		}
	}
	if err := k.show(ctx, watch, own, func(id kafkaread.ID) bool { return watch.open[id] > 0 }); err != nil || watch.Len() == 0 {
		return err
	}

	watch.each(func(w *Write) {
		if since.IsZero() || w.time.Before(since) {
			since = w.time
		}
	})
	if from, err = k.Reader.OffsetsAt(ctx, partitions, since); err != nil {
		return err
	}
	for _, r := range unread {
		lower(from, r.ID, r.From)
	}
	var others []kafkaread.Range
	for _, p := range partitions {
		others = append(others, kafkaread.Range{ID: p.ID, From: from[p.ID], To: p.End})
	}
	return k.show(ctx, watch, others, func(id kafkaread.ID) bool { return watch.Len() > watch.open[id] })
}

// CatchUp shows the watch what has been produced since it last looked.
func (k *Kit) CatchUp(ctx context.Context, watch *Watch) error {
	if watch.Len() == 0 {
		return nil
	}
	partitions, err := k.partitions(ctx, watch.seen)
	if err != nil {
		return err
	}
	var news []kafkaread.Range
	for _, p := range partitions {
		if r := (kafkaread.Range{ID: p.ID, From: max(watch.seen[p.ID], p.Start), To: p.End}); r.Len() > 0 {
			news = append(news, r)
		}
	}
	if watch.reach(partitions); news == nil {
		return nil
	}
	k.Store.Forget()
	return k.show(ctx, watch, news, func(kafkaread.ID) bool { return watch.Len() > 0 })
}

// partitions lists the bridge's partitions, and those of any topic in needed that it no longer reads.
func (k *Kit) partitions(ctx context.Context, needed map[kafkaread.ID]int64) ([]kafkaread.Partition, error) {
	partitions, err := k.Reader.Partitions(ctx)
	var former []string
	for id := range needed {
		if !slices.ContainsFunc(partitions, func(p kafkaread.Partition) bool { return p.Topic == id.Topic }) {
			former = append(former, id.Topic)
		}
	}
	if err != nil || former == nil {
		return partitions, err
	}
	more, err := k.Reader.Partitions(ctx, former...)
	return append(partitions, more...), err
}

// next returns the first offset at which a later record may be.
func (w *Write) next() int64 {
	if w.Gone {
		return 0
	}
	return w.position.Offset + 1
}

func lower(offsets map[kafkaread.ID]int64, id kafkaread.ID, offset int64) {
	if known, ok := offsets[id]; !ok || offset < known {
		offsets[id] = offset
	}
}

// show reads each range for as long as its partition matters.
func (k *Kit) show(ctx context.Context, watch *Watch, ranges []kafkaread.Range, matters func(kafkaread.ID) bool) error {
	bar, end := k.Begin("looking for later writes", kafkaread.Total(ranges))
	defer end()
	for _, r := range ranges {
		if !matters(r.ID) {
			bar.Add(r.Len())
			continue
		}
		var (
			batch       [][]pipeline.Item
			read, bytes int
		)
		err := k.Read(ctx, []kafkaread.Range{r}, func(record pipeline.Record) error {
			items, err := k.Route(ctx, &record)
			if slices.ContainsFunc(items, func(it pipeline.Item) bool { return watch.concern(&it) != nil }) {
				batch, bytes = append(batch, items), bytes+Weight(&record, items)
			}
			bar.Add(1)
			if read++; err != nil || read%batchRecords != 0 && bytes < batchBytes {
				return err
			}
			if err = k.showBatch(ctx, watch, batch); err == nil && !matters(r.ID) {
				return errEnough
			}
			batch, bytes = nil, 0
			return err
		})
		if err == nil {
			err = k.showBatch(ctx, watch, batch)
		}
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
		bar.Add(r.Len() - int64(read))
	}
	return nil
}

// showBatch takes the items of each record.
func (k *Kit) showBatch(ctx context.Context, watch *Watch, batch [][]pipeline.Item) error {
	records := make([]*pipeline.Record, len(batch))
	for i, items := range batch {
		records[i] = items[0].Record
	}
	letters, err := k.Letters.At(ctx, records)
	if err != nil {
		return err
	}
	for _, items := range batch {
		for i := range items {
			if it := &items[i]; letters.Covers(it, items) {
				watch.seeLetter(it)
			} else {
				watch.See(it)
			}
		}
	}
	return nil
}
