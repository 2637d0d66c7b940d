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
	fate fate
}

// workload makes the messages for a topic.
type workload struct {
	topic  string
	random *rand.Rand
	// keyedShare is the percentage of messages that write or delete a key. The others have no key.
	keyedShare int
	made       int
}

func (w *workload) next() message {
	seq := w.made
	w.made++
	m := message{Record: &kgo.Record{Topic: w.topic, Partition: int32(seq % topicPartitions), Timestamp: time.UnixMilli(1_700_000_000_000 + int64(seq))}}
	amount := fmt.Sprint(w.random.Int64())
	switch roll := w.random.IntN(100); {
	case roll < 1:
		m.fate = deadLettered
	case roll < 3:
		m.fate, amount = rescued, `"plenty"`
	}
	m.Value = fmt.Appendf(nil, `{"seq":%d,"%s":%s,"price":%d.50,"note":"café \"%x\" \u00e9\n","tags":["a","b"],"gone":null}`,
		seq, misfitField, amount, w.random.IntN(1000), w.random.Uint32())
	if m.fate == deadLettered {
		m.Value = w.spoil(m.Value)
	}
	if w.random.IntN(100) < w.keyedShare {
		if m.Key = w.key(m.Partition, seq/topicPartitions); w.random.IntN(5) == 0 {
			m.fate, m.Value = deleted, nil
		}
	}
	return m
}

// spoil returns a value that is no JSON object, in one of three ways.
func (w *workload) spoil(object []byte) []byte {
	switch w.random.IntN(3) {
	case 0:
		return object[:len(object)-1]
	case 1:
		return fmt.Appendf(nil, "[%s]", object)
	default:
		return append(object, 0xff)
	}
}

// key returns a key that lives for a few writes. Only the last writes to a key show in the final
// documents, so many short lives show more than a few long ones. Some fit in a request, and some span several.
func (w *workload) key(partition int32, offset int) []byte {
	const writesPerKey = 5
	life := []int{32, 2048}[w.random.IntN(2)]
	keys := max(life*w.keyedShare/100/2/writesPerKey, 1)
	return fmt.Appendf(nil, "p%d-%d-%d-%d", partition, life, offset/life, w.random.IntN(keys))
}
