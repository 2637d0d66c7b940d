package bench

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// ledger knows which messages have arrived, and when each first did.
type ledger struct {
	mu      sync.Mutex
	arrived []time.Duration // since opened; zero until the message arrives
	opened  time.Time
	begun   time.Duration // since opened, when the first bulk request came
	missing int
	strays  int
	// keys, unless it is 0, is that of the input. A write stands for the earlier ones of its key, which may be merged into it.
	keys int
}

func newLedger(messages int) *ledger {
	return &ledger{arrived: make([]time.Duration, messages), opened: time.Now(), missing: messages}
}

// begin notes that a bulk request has come.
func (l *ledger) begin() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.begun == 0 {
		l.begun = time.Since(l.opened)
	}
}

// record notes the documents of one request.
func (l *ledger) record(seqs []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Since(l.opened)
	for _, seq := range seqs {
		switch {
		case seq == refused:
		case seq < 0 || seq >= len(l.arrived):
			l.strays++
		default:
			for ; seq >= 0 && l.arrived[seq] == 0; seq -= l.keys {
				l.arrived[seq] = now
				l.missing--
			}
		}
	}
}

// pending returns the number of messages still to come. It fails on a document that should not have come.
func (l *ledger) pending() (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.strays > 0 {
		return l.missing, fmt.Errorf("%d documents have no expected sequence number", l.strays)
	}
	return l.missing, nil
}

// arrival returns when a message first arrived.
func (l *ledger) arrival(seq int) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.opened.Add(l.arrived[seq])
}

// rate returns the messages a second from the start of the first request to the end of the last,
// which leaves out the program's start and the group's join.
func (l *ledger) rate() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return float64(len(l.arrived)) / (slices.Max(l.arrived) - l.begun).Seconds()
}
