// Package lease orders the writes of a partition's successive owners.
//
// A stamp is a clock value in microseconds that only grows. An owner commits a ceiling before it uses
// the stamps below it, and the next owner starts above that. Only a member of the group can commit,
// so the same commit shows that the partition had no other owner, and is trusted for one term. If the
// group moves the partition sooner, as for a static member's successor, the ceiling still orders the two.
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
	ended             bool
	// renewed is not nil while someone waits.
	renewed chan struct{}
}

// New returns a lease whose stamps are above floor, the ceiling in the partition's commit.
func New(floor int64, term time.Duration, ask func()) *Lease {
	return &Lease{term: term, ask: ask, last: floor, proposed: floor}
}

// Stamp returns a version above every earlier one of the partition, and above the given one.
// It waits, as long as ctx allows, for a commit that shows that the partition is still the instance's.
func (l *Lease) Stamp(ctx context.Context, above int64) (int64, error) {
	for {
		stamp, renewed, err := l.take(above)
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

func (l *Lease) take(above int64) (int64, <-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return 0, nil, ErrEnded
	}
	l.used = time.Now()
	if ahead := above - l.used.UnixMicro(); ahead < maxLead {
		l.lead = max(l.lead, ahead+1)
	}
	if stamp := l.next(l.used); stamp <= l.ceiling && l.used.Before(l.expiry) {
		l.last = stamp
		return max(stamp, above+1), nil, nil
	}
	if l.renewed == nil {
		l.renewed = make(chan struct{})
	}
	return 0, l.renewed, nil
}

func (l *Lease) next(now time.Time) int64 { return max(now.UnixMicro()+l.lead, l.last+1) }

// Proposal is a ceiling for the next commit.
type Proposal struct {
	Ceiling int64
	// expiry is zero unless the ceiling is a new one.
	expiry time.Time
}

// Propose returns the ceiling that a commit must carry. It is a new one when the lease is to be renewed.
func (l *Lease) Propose() Proposal {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	switch {
	case l.ended:
		return Proposal{Ceiling: l.last}
	case l.renewed == nil && (now.Sub(l.used) > keptFor || l.expiry.Sub(now) > l.term/2):
		return Proposal{Ceiling: l.proposed}
	}
	l.proposed = max(l.next(now)+l.term.Microseconds(), l.proposed+1)
	return Proposal{l.proposed, now.Add(l.term)}
}

// Confirm takes a proposal that Kafka has committed.
func (l *Lease) Confirm(p Proposal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !p.expiry.IsZero() {
		l.ceiling, l.expiry = p.Ceiling, p.expiry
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
