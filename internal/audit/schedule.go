package audit

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit/spool"
)

// Schedule lists old writes to send. Those to one id from different partitions are in different waves, in the order of their times.
type Schedule struct {
	// Touched has the ids that later writes must be applied to again.
	Touched IDs

	entries *spool.Spool
	codec   spool.Codec
}

// Task is a write to send. One that only follows another gets no dead letter: it has one, or gets it from the bridge.
type Task struct {
	Ref
	Follows bool

	wave int
}

func (t *Task) code(c *spool.Codec) {
	spool.Number(c, &t.wave)
	t.Code(c)
	c.Flag(&t.Follows)
}

// NewSchedule returns an empty Schedule, which the caller closes.
func NewSchedule(log *slog.Logger) *Schedule { return &Schedule{entries: spool.New(log)} }

// Close frees the schedule's files.
func (s *Schedule) Close() { s.entries.Close() }

// Len counts the tasks, some of them twice.
func (s *Schedule) Len() int { return s.entries.Len() }

// Add lists a write for the first wave.
func (s *Schedule) Add(t Task) {
	t.code(s.codec.Reset())
	s.entries.Add(s.codec.Entry)
}

// Batches calls send with up to size tasks at a time, each batch in the order of positions. One must be stored before the next is sent.
func (s *Schedule) Batches(size int, send func([]Task) error) error {
	var batch []Task
	err := s.entries.Each(func(entry []byte) (err error) {
		var t Task
		t.code(spool.Read(entry))
		if n := len(batch); n > 0 && batch[n-1].Ref == t.Ref {
			return nil
		} else if n > 0 && (batch[n-1].wave != t.wave || n >= size && batch[n-1].Position != t.Position) {
			err, batch = send(batch), nil
		}
		batch = append(batch, t)
		return err
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return send(batch)
}

// Choice says what to do about a question's write.
type Choice struct {
	Send bool
	// Follow sends what later records wrote to the id, as far as it still stands.
	Follow bool
}

// Plan adds to a schedule the writes that choose picks, and those that must follow them. If it picks none, the schedule may be nil.
func (l *Ledger) Plan(s *Schedule, choose func(*Question, Answer) Choice) error {
	p := &planner{schedule: s}
	return l.walk(p.finish, func(q *Question, h history) {
		if q.role == follower {
			if p.follows(q) && !h.answer(q).Superseded {
				p.send(q, h)
			}
			return
		}
		choice := choose(q, h.answer(q))
		if choice.Follow {
			p.lead(q)
		}
		if choice.Send && choice.Follow {
			p.send(q, h)
		} else if choice.Send {
			s.Add(Task{Ref: q.Ref})
		}
	})
}

// planner plans for one id at a time.
type planner struct {
	schedule *Schedule
	leaders  []leader
	// waiting holds the writes to an id with several lanes, until their waves are known.
	waiting []Question
}

// leader is the first and the last write of a partition that others must follow.
type leader struct{ first, last Question }

func (p *planner) lead(q *Question) {
	p.schedule.Touched.Add(q.Index, q.id)
	if n := len(p.leaders); n > 0 && p.leaders[n-1].first.lane.ID == q.lane.ID {
		p.leaders[n-1].last = *q
	} else {
		p.leaders = append(p.leaders, leader{*q, *q})
		p.leaders[n].first.compared = false // what came earlier in another partition does not follow
	}
}

func (p *planner) follows(q *Question) bool {
	for i := range p.leaders {
		first, last := &p.leaders[i].first, &p.leaders[i].last
		if q.script && q.lane.ID == last.lane.ID && q.Offset > last.Offset && q.Offset < last.lostBefore ||
			!q.script && first.precedes(q.lane, mark{moment: q.at}) {
			return true
		}
	}
	return false
}

func (p *planner) send(q *Question, h history) {
	if len(h) > 1 {
		p.waiting = append(p.waiting, *q)
	} else {
		p.schedule.Add(Task{Ref: q.Ref, Follows: q.role == follower})
	}
}

func (p *planner) finish() {
	list := p.waiting
	slices.SortFunc(list, func(a, b Question) int { return cmp.Or(a.lane.Compare(b.lane.ID), cmp.Compare(a.Offset, b.Offset)) })
	for i := 1; i < len(list); i++ {
		if list[i].lane.ID == list[i-1].lane.ID { // a partition's own order outranks its timestamps
			list[i].at.millis = max(list[i].at.millis, list[i-1].at.millis)
		}
	}
	slices.SortStableFunc(list, func(a, b Question) int { return cmp.Compare(a.at.millis, b.at.millis) })
	wave := 0
	for i, q := range list {
		if i > 0 && q.lane.ID != list[i-1].lane.ID && !(q.script && list[i-1].script) && !(q.yields && list[i-1].yields) {
			wave++
		}
		p.schedule.Add(Task{q.Ref, q.role == follower, wave})
	}
	p.leaders, p.waiting = p.leaders[:0], list[:0]
}
