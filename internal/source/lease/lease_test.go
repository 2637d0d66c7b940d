package lease

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

const term = 8 * time.Second

// group stands for Kafka: it keeps the ceiling of its one member's commits, and refuses the others'.
type group struct {
	member  *Lease
	ceiling int64
}

func (g *group) join() *Lease {
	var l *Lease
	l = New(Bounds{Ceiling: g.ceiling}, term, func() { g.commit(l) })
	g.member = l
	return l
}

func (g *group) commit(l *Lease) {
	if p := l.Propose(); l == g.member {
		g.ceiling = p.Ceiling
		l.Confirm(p)
	}
}

func stamp(l *Lease, above int64) (int64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	return l.Stamp(ctx, 0, above)
}

func TestTheNextOwnerOutranksAllThatAFastOneCanSend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g group
		fast, fastClock := g.join(), time.Now().Add(5*time.Minute).UnixMicro()
		if got, err := stamp(fast, fastClock); err != nil || got <= fastClock {
			t.Fatalf("got %d, want more than %d (%v)", got, fastClock, err)
		}
		first, _ := stamp(g.join(), 0)
		for range 3 {
			if late, err := stamp(fast, 0); err != nil || late >= first {
				t.Errorf("the old owner stamps %d, and the new one began with %d (%v)", late, first, err)
			}
			time.Sleep(term / 3)
		}
		if got, err := stamp(fast, first); err == nil {
			t.Errorf("the old owner got past a conflict with %d", got)
		}
	})
}

func TestAFrozenOwnerGetsNoStamp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := group{ceiling: time.Now().Add(time.Hour).UnixMicro()} // so its clock never reaches its ceiling
		frozen := g.join()
		if _, err := stamp(frozen, 0); err != nil {
			t.Fatal(err)
		}
		time.Sleep(term)
		g.join()
		if _, err := stamp(frozen, 0); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnOrderlyEndLeavesTheLastStamp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g group
		l := g.join()
		const nanos = 1_800_000_000_000_000_000
		if got, _ := stamp(l, nanos); got != nanos+1 {
			t.Errorf("got %d above a version in nanoseconds", got)
		}
		last, _ := stamp(l, 0)
		l.End()
		g.commit(l)
		if _, err := stamp(l, 0); !errors.Is(err, ErrEnded) || g.ceiling != last || last >= nanos {
			t.Errorf("the ceiling is %d after the stamp %d (%v)", g.ceiling, last, err)
		}
	})
}

func TestNoRecordIsStampedBeyondTheCommittedReach(t *testing.T) {
	var (
		l         *Lease
		committed Bounds
		commits   int
	)
	l = New(Bounds{}, term, func() {
		p := l.Propose()
		committed, commits = p.Bounds, commits+1
		l.Confirm(p)
	})
	const first, count = 5_000_000, 100_000
	for offset := int64(first); offset < first+count; offset++ {
		if _, err := l.Stamp(t.Context(), offset, 0); err != nil || offset >= committed.Reach {
			t.Fatalf("stamped offset %d under %+v (%v)", offset, committed, err)
		}
	}
	if commits > 10 || committed.Reach > first+5*count {
		t.Errorf("%d commits reach to %d", commits, committed.Reach)
	}
}
