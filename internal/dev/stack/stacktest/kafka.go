package stacktest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// Client returns a franz-go client, with an admin client, for what Topic does not cover.
func Client(t testing.TB, broker string, options ...kgo.Opt) *client.Kafka {
	t.Helper()
	kafka, err := client.NewKafka(broker, options...)
	must(t, err)
	t.Cleanup(kafka.Close)
	return kafka
}

// Topic is a topic that lives as long as its test.
type Topic struct {
	Name   string
	Broker string
	Client *client.Kafka
	t      testing.TB
}

// NewTopic creates a topic with a unique name.
func NewTopic(t testing.TB, broker string, partitions int32) *Topic {
	t.Helper()
	return CreateTopic(t, broker, Name(t), partitions, nil)
}

// CreateTopic creates a topic with a given name and config. After Delete, it recreates one.
func CreateTopic(t testing.TB, broker, name string, partitions int32, config map[string]string) *Topic {
	t.Helper()
	// The topic's own max.message.bytes is the only limit on a record.
	topic := &Topic{Name: name, Broker: broker, Client: Client(t, broker, kgo.ProducerBatchMaxBytes(64<<20)), t: t}
	ctx, cancel := patient()
	defer cancel()
	must(t, topic.Client.CreateTopic(ctx, name, partitions, config))
	t.Cleanup(topic.Delete)
	return topic
}

// Delete deletes the topic, if it still exists.
func (p *Topic) Delete() {
	p.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	if _, err := p.Client.Admin.DeleteTopic(ctx, p.Name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		must(p.t, err)
	}
}

// Produce writes each record to the partition that it names, and fills in its topic, its offset
// and, if unset, its timestamp. A nil value is a tombstone.
func (p *Topic) Produce(records ...*kgo.Record) {
	p.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	// Rounds keep a batch under the broker's default limit of 1 MiB.
	const roundBytes, recordOverhead = 512 << 10, 64
	for len(records) > 0 {
		n, size := 0, 0
		for ; n < len(records); n++ {
			size += len(records[n].Key) + len(records[n].Value) + recordOverhead
			if n > 0 && size > roundBytes {
				break
			}
			records[n].Topic = p.Name
		}
		must(p.t, p.Client.ProduceSync(ctx, records[:n]...).FirstErr())
		records = records[n:]
	}
}

// ProduceValues writes keyless records to partition 0, and returns them.
func (p *Topic) ProduceValues(values ...string) []*kgo.Record {
	p.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Value: []byte(value)}
	}
	p.Produce(records...)
	return records
}

// Records reads everything that the topic holds now. It does not suit a topic whose last entry
// is a transaction marker.
func (p *Topic) Records() []*kgo.Record {
	p.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	ends := p.EndOffsets()
	reader := Client(p.t, p.Broker, kgo.ConsumeTopics(p.Name))
	defer reader.Close()
	var records []*kgo.Record
	for len(ends) > 0 {
		fetches := reader.PollFetches(ctx)
		must(p.t, fetches.Err())
		for _, record := range fetches.Records() {
			records = append(records, record)
			if record.Offset+1 >= ends[record.Partition] {
				delete(ends, record.Partition)
			}
		}
	}
	return records
}

// EndOffsets returns the next offset of each partition that was ever written to.
func (p *Topic) EndOffsets() map[int32]int64 {
	p.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	listed, err := p.Client.Admin.ListEndOffsets(ctx, p.Name)
	must(p.t, errors.Join(err, listed.Error()))
	ends := map[int32]int64{}
	for partition, end := range listed[p.Name] {
		if end.Offset > 0 {
			ends[partition] = end.Offset
		}
	}
	return ends
}

// Committed returns the group's offset for each partition that has one.
func (p *Topic) Committed(group string) map[int32]int64 {
	p.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	fetched, err := p.Client.Admin.FetchOffsets(ctx, group)
	if !errors.Is(err, kerr.GroupIDNotFound) {
		must(p.t, errors.Join(err, fetched.Error()))
	}
	committed := map[int32]int64{}
	for partition, offset := range fetched[p.Name] {
		if offset.At >= 0 {
			committed[partition] = offset.At
		}
	}
	return committed
}

// WaitCommitted waits until the group has committed all that the topic holds now.
func (p *Topic) WaitCommitted(group string) {
	p.t.Helper()
	ends := p.EndOffsets()
	Eventually(p.t, func() error {
		committed := p.Committed(group)
		for partition, end := range ends {
			if committed[partition] < end {
				return fmt.Errorf("group %s has committed %v of %v", group, committed, ends)
			}
		}
		return nil
	})
}
