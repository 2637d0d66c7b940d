package bench

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// ledger knows which messages have arrived, and when each first did.
type ledger struct {
	mu         sync.Mutex
	arrived    []time.Duration // since opened, when the request was answered; zero until then
	asked      []time.Duration // since opened, when that request came
	opened     time.Time
	begun      time.Duration // since opened, when the first bulk request came
	missing    int
	strays     int
	requests   int
	neighbours int
	// earlier, for records with keys, has the write before each to the same key, or -1. A write
	// stands for the earlier ones, which the bridge may leave out or merge into it.
	earlier []int
}

func newLedger(messages int) *ledger {
	return &ledger{arrived: make([]time.Duration, messages), asked: make([]time.Duration, messages), opened: time.Now(), missing: messages}
}

// chain tells the ledger the key of each message.
func (l *ledger) chain(key func(seq int) int) {
	l.earlier = make([]int, len(l.arrived))
	after := map[int]int{}
	for seq := range l.earlier {
		l.earlier[seq], after[key(seq)] = after[key(seq)]-1, seq+1
	}
}

func (l *ledger) before(seq int) int {
	if l.earlier == nil {
		return -1
	}
	return l.earlier[seq]
}

// begin notes that a bulk request has come.
func (l *ledger) begin() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.requests++; l.begun == 0 {
		l.begun = time.Since(l.opened)
	}
}

// record notes the documents of a request that came at a time, and has just been answered.
func (l *ledger) record(seqs []int, came time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Since(l.opened)
	for _, seq := range seqs {
		switch {
		case seq == refused:
		case seq == neighbour:
			l.neighbours++
		case seq < 0 || seq >= len(l.arrived):
			l.strays++
		default:
			for ; seq >= 0 && l.arrived[seq] == 0; seq = l.before(seq) {
				l.asked[seq], l.arrived[seq] = came.Sub(l.opened), now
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

// request returns when the request came that first brought a message.
func (l *ledger) request(seq int) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.opened.Add(l.asked[seq])
}

// counts returns the number of bulk requests so far, and of the neighbour's documents in them.
func (l *ledger) counts() (requests, neighbours int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests, l.neighbours
}

// rate returns the messages a second from the start of the first request to the end of the last,
// which leaves out the program's start and the group's join.
func (l *ledger) rate() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return float64(len(l.arrived)) / (slices.Max(l.arrived) - l.begun).Seconds()
}
