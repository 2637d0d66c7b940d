package chaos

import (
	"hash/maphash"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/faultproxy"
)

// ledger tells redelivery from a retry: only a record read again from Kafka is sent by a second process.
type ledger struct {
	seed maphash.Seed
	// senders holds the last process to send each write.
	senders     map[uint64]int
	redelivered int
}

func newLedger() *ledger { return &ledger{seed: maphash.MakeSeed(), senders: map[uint64]int{}} }

// record notes the writes that the proxy passed on.
func (l *ledger) record(exchanges []faultproxy.Exchange) {
	for _, exchange := range exchanges {
		fault, sender := exchange.Fault, senderOf(exchange.Bulk)
		if fault.Hang || fault.DropBefore || fault.Refuse != nil {
			continue
		}
		for i, item := range exchange.Items {
			// Two deletes of a key may look alike, and every other write has a body of its own.
			if _, refused := fault.RefuseItems[i]; refused || item.Source == "" {
				continue
			}
			write := maphash.Comparable(l.seed, [2]string{item.ID, item.Source})
			if earlier, sent := l.senders[write]; sent && earlier != sender {
				l.redelivered++
			}
			l.senders[write] = sender
		}
	}
}
