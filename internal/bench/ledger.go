package bench

import (
	"fmt"
	"sync"
	"time"
)

// ledger knows which messages have arrived, and when each first did.
type ledger struct {
	dropped func(seq int) bool

	mu      sync.Mutex
	arrived []time.Duration // since opened; zero until the message arrives
	opened  time.Time
	missing int
	strays  int
}

func newLedger(messages int, dropped func(int) bool) *ledger {
	if dropped == nil {
		dropped = func(int) bool { return false }
	}
	l := &ledger{dropped: dropped, arrived: make([]time.Duration, messages), opened: time.Now()}
	for seq := range messages {
		if !dropped(seq) {
			l.missing++
		}
	}
	return l
}

// record notes the documents of one request.
func (l *ledger) record(seqs []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Since(l.opened)
	for _, seq := range seqs {
		switch {
		case seq < 0 || seq >= len(l.arrived) || l.dropped(seq):
			l.strays++
		case l.arrived[seq] == 0:
			l.arrived[seq] = now
			l.missing--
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

// rate returns the messages a second between the first request and the last, which leaves out
// the start and the group's join. It is zero if one request held them all.
func (l *ledger) rate() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	var first, last time.Duration
	var documents, inFirst int
	for _, at := range l.arrived {
		if at == 0 {
			continue
		}
		documents++
		last = max(last, at)
		if first == 0 || at < first {
			first, inFirst = at, 0
		}
		if at == first {
			inFirst++
		}
	}
	if first == last {
		return 0
	}
	afterFirst := 1 - float64(inFirst)/float64(documents)
	return afterFirst * float64(len(l.arrived)) / (last - first).Seconds()
}
