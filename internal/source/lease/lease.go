// Package lease orders the writes of a partition's successive owners.
//
// A stamp is a clock value in microseconds that only grows. An owner commits a ceiling before it uses
// the stamps below it, and the next owner starts above that. Only a member of the group can commit,
// so the same commit shows that the partition had no other owner, and is trusted for one term. If the
// group moves the partition sooner, as for a static member's successor, the ceiling still orders the two.
// The commit also bounds the offsets that may be written, so the next owner knows which could still land.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// keptFor is how long a lease is renewed after its last use, so that a quiet stream need not wait for a commit.
	keptFor = time.Minute
	// leastStride is how far the reach is ahead of the records, at least.
	leastStride = 1000
	// maxLead is how far ahead another owner's clock may be. A higher version is no stamp, and is not followed.
	maxLead = int64(24 * time.Hour / time.Microsecond)
)

// ErrEnded is the answer to a partition that its instance has given up.
var ErrEnded = errors.New("the partition has gone to another instance")

// Lease is one assignment of a partition. It is safe for concurrent use.
type Lease struct {
	term time.Duration
	// ask has the committer call Propose soon. It does not block.
	ask func()

	mu sync.Mutex
	// last is the highest stamp that anyone may have used, and lead how far the stamps are ahead of this clock.
	last, lead int64
	// ceiling is committed, and holds until expiry. proposed is the highest that may be in a commit.
	ceiling, proposed int64
	expiry, used      time.Time
	// reach is committed, and end is the offset after the last record that asked for a stamp.
	reach, end int64
	// proposedReach and proposedEnd are those two as of the latest proposal.
	proposedReach, proposedEnd int64
	ended                      bool
	// renewed is not nil while someone waits.
	renewed chan struct{}
}

// New returns a lease that goes on from the bounds in the partition's commit.
func New(earlier Bounds, term time.Duration, ask func()) *Lease {
	return &Lease{term: term, ask: ask, last: earlier.Ceiling, proposed: earlier.Ceiling, end: earlier.Reach, proposedEnd: earlier.Reach, proposedReach: earlier.Reach}
}

// Stamp returns, for the record at an offset, a version above every earlier one of the partition, and above the given one.
// It waits, as long as ctx allows, for a commit that shows that the partition is still the instance's.
func (l *Lease) Stamp(ctx context.Context, offset, above int64) (int64, error) {
	for {
		stamp, renewed, err := l.take(offset, above)
		if renewed == nil {
			return stamp, err
		}
		l.ask()
		select {
		case <-renewed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (l *Lease) take(offset, above int64) (int64, <-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return 0, nil, ErrEnded
	}
	if l.used = time.Now(); l.end == 0 {
		l.proposedEnd = offset
	}
	l.end = max(l.end, offset+1)
	if ahead := above - l.used.UnixMicro(); ahead < maxLead {
		l.lead = max(l.lead, ahead+1)
	}
	if stamp := l.next(l.used); stamp <= l.ceiling && offset < l.reach && l.used.Before(l.expiry) {
		l.last = stamp
		return max(stamp, above+1), nil, nil
	}
	if l.renewed == nil {
		l.renewed = make(chan struct{})
	}
	return 0, l.renewed, nil
}

func (l *Lease) next(now time.Time) int64 { return max(now.UnixMicro()+l.lead, l.last+1) }

// Bounds are what a commit says of the writes that needed a lease: no stamp is above Ceiling, and no record's offset reaches Reach.
type Bounds struct{ Ceiling, Reach int64 }

// Proposal has the bounds for the next commit.
type Proposal struct {
	Bounds
	// expiry is zero unless the ceiling is a new one.
	expiry time.Time
}

// Propose returns the bounds that a commit must carry. They are new ones when the lease is to be renewed.
func (l *Lease) Propose() Proposal {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	switch {
	case l.ended:
		return Proposal{Bounds: Bounds{l.last, l.end}}
	case l.renewed == nil && l.end == l.proposedEnd && (now.Sub(l.used) > keptFor || l.expiry.Sub(now) > l.term/2):
		return Proposal{Bounds: Bounds{l.proposed, l.proposedReach}}
	}
	l.proposed = max(l.next(now)+l.term.Microseconds(), l.proposed+1)
	// The reach keeps well ahead of the records, so that a backlog does not wait for commits.
	l.proposedReach, l.proposedEnd = max(l.proposedReach, l.end+max(4*(l.end-l.proposedEnd), leastStride)), l.end
	return Proposal{Bounds{l.proposed, l.proposedReach}, now.Add(l.term)}
}

// Confirm takes a proposal that Kafka has committed.
func (l *Lease) Confirm(p Proposal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !p.expiry.IsZero() {
		l.ceiling, l.reach, l.expiry = p.Ceiling, p.Reach, p.expiry
		l.wake()
	}
}

// End gives out no more stamps, so the last commit can lower the ceiling to the last one.
func (l *Lease) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	l.wake()
}

func (l *Lease) wake() {
	if l.renewed != nil {
		close(l.renewed)
		l.renewed = nil
	}
}
