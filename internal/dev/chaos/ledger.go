package chaos

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
)

// ledger follows the writes as the engine answers them. It counts those that show that the faults bit,
// and logs them all, so that a wrong id can be traced.
type ledger struct {
	keyed bool
	log   io.Writer
	seed  maphash.Seed

	mu sync.Mutex
	// senders holds the last process to send each write. Only a record read again from Kafka is sent by a second one.
	senders map[uint64]int
	// newest holds each id's write from the last request to be sent.
	newest            map[uint64]sentWrite
	redelivered, late int
}

type sentWrite struct {
	request int
	hash    uint64
}

func newLedger(keyed bool, log io.Writer) *ledger {
	return &ledger{keyed: keyed, log: log, seed: maphash.MakeSeed(), senders: map[uint64]int{}, newest: map[uint64]sentWrite{}}
}

// watch returns f, changed to tell the ledger if the request lands.
func (l *ledger) watch(bulk faultproxy.Bulk, f faultproxy.Fault) faultproxy.Fault {
	sent, next := time.Now(), f.Landed
	f.Landed = func(reply faultproxy.Reply) {
		if reply.Status == http.StatusOK {
			l.record(bulk, sent, gjson.Get(reply.Body, "items.#.*.status").Array())
		} else {
			l.mark(fmt.Sprintf("request %d, sent %s: %d %.300s", bulk.Number, clock(sent), reply.Status, reply.Body))
		}
		if next != nil {
			next(reply)
		}
	}
	return f
}

func (l *ledger) record(bulk faultproxy.Bulk, sent time.Time, statuses []gjson.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lines bytes.Buffer
	sender := senderOf(bulk)
	prefix := fmt.Sprintf("%s sent %s, request %d, process %d:", clock(time.Now()), clock(sent), bulk.Number, sender)
	for i, item := range bulk.Items {
		status := int64(http.StatusOK) // A client may ask for the failures only.
		if len(statuses) == len(bulk.Items) {
			status = statuses[i].Int()
		}
		fmt.Fprintf(&lines, "%s %d %s %.40s\n", prefix, status, item.Meta, item.Source)
		// The engine has weighed a write that conflicts, and a delete that finds nothing.
		if status >= http.StatusMultipleChoices && status != http.StatusConflict && status != http.StatusNotFound {
			continue
		}
		id, write := maphash.String(l.seed, item.ID), sentWrite{bulk.Number, maphash.Comparable(l.seed, [2]string{item.ID, item.Source})}
		if newest := l.newest[id]; newest.request <= write.request {
			l.newest[id] = write
		} else if !l.keyed || newest.hash != write.hash {
			l.late++
		}
		// Two deletes of a key may look alike, and every other write has a body of its own.
		if earlier, seen := l.senders[write.hash]; seen && earlier != sender && item.Source != "" {
			l.redelivered++
		}
		l.senders[write.hash] = sender
	}
	_, _ = lines.WriteTo(l.log) // The verdict does not rest on the log.
}

// mark puts an event among the writes in the log.
func (l *ledger) mark(event string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintln(l.log, clock(time.Now()), "#", event)
}

func (l *ledger) counts() (redelivered, late int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.redelivered, l.late
}

func clock(t time.Time) string { return t.Format("15:04:05.000") }
