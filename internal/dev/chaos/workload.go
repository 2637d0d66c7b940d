package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	topicPartitions = 6
	// misfitField is mapped as a number, so a message with a word in it needs rescue.
	misfitField = "amount"
	mappings    = `{"properties":{"` + misfitField + `":{"type":"long"}}}`
)

// fate is what the bridge must do with a message.
type fate uint8

const (
	stored fate = iota
	rescued
	deadLettered
	deleted
)

// message is a record and its fate. No two have the same value, tombstones apart.
type message struct {
	*kgo.Record
	note
}

// note is what a record does not tell of itself.
type note struct {
	fate fate
	// during names the faults that were on when it was made.
	during *string
}

// workload makes the messages for a topic.
type workload struct {
	plan
	fenced bool
	random *rand.Rand
	during *string
	// notes has one for each message so far. A record's timestamp gives its place.
	notes []note
}

const firstTimestamp = 1_700_000_000_000

func (w *workload) next() *kgo.Record {
	seq := len(w.notes)
	record := &kgo.Record{Topic: w.name, Partition: int32(seq % topicPartitions), Timestamp: time.UnixMilli(firstTimestamp + int64(seq))}
	n, amount := note{during: w.during}, fmt.Sprint(w.random.Int64())
	keyed := w.keyed && w.random.IntN(10) > 0
	switch roll := w.random.IntN(100); {
	case roll < 1:
		n.fate = deadLettered
	case roll < 3 && (!w.merged || keyed && w.fenced): // Any other upsert is merged by the engine, and cannot be rescued.
		n.fate, amount = rescued, `"plenty"`
	}
	// Two of the names vary, so that a merged document shows several of its writes.
	record.Value = fmt.Appendf(nil, `{"seq":%d,"%s":%s,"price%d":%d.50,"by":{"note%d":"café \"%x\" \u00e9\n"},"tags":["a","b"],"gone":null}`,
		seq, misfitField, amount, w.random.IntN(4), w.random.IntN(1000), w.random.IntN(4), w.random.Uint32())
	if n.fate == deadLettered {
		record.Value = w.spoil(record.Value)
	}
	if keyed {
		if record.Key = w.key(record.Partition, seq/topicPartitions); w.random.IntN(5) == 0 {
			n.fate, record.Value = deleted, nil
		}
	}
	w.notes = append(w.notes, n)
	return record
}

// recall takes a record that was read back from the topic.
func (w *workload) recall(record *kgo.Record) message {
	return message{record, w.notes[record.Timestamp.UnixMilli()-firstTimestamp]}
}

// spoil returns a value that is no JSON object, in one of three ways.
func (w *workload) spoil(object []byte) []byte {
	switch w.random.IntN(3) {
	case 0:
		return object[:len(object)-1]
	case 1:
		return fmt.Appendf(nil, "<%s>", object)
	default:
		return append(object, 0xff)
	}
}

// key returns a key that lives for a few writes. Only the last writes to a key show in the final
// documents, so many short lives show more than a few long ones. Some fit in a request, and some span several.
func (w *workload) key(partition int32, offset int) []byte {
	const writesPerKey = 5
	life := []int{32, 256}[w.random.IntN(2)]
	keys := life / 2 / writesPerKey
	return fmt.Appendf(nil, "p%d-%d-%d-%d", partition, life, offset/life, w.random.IntN(keys))
}
