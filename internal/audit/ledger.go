package audit

import (
	"hash/maphash"
	"log/slog"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/audit/spool"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Ref names one of a record's writes.
type Ref struct {
	transform.Position
	Index   string
	Ordinal int32
}

// RefOf names an item.
func RefOf(it *flow.Item) Ref { return Ref{it.Record.Position, it.Index, it.Ordinal} }

// Code writes or reads a Ref, so that entries sort by position.
func (r *Ref) Code(c *spool.Codec) {
	c.Name(&r.Topic)
	spool.Number(c, &r.Partition)
	spool.Number(c, &r.Offset)
	spool.Text(c, &r.Index)
	spool.Number(c, &r.Ordinal)
}

// Code writes or reads a Ruling.
func (r *Ruling) Code(c *spool.Codec) {
	spool.Number(c, &r.Verdict)
	spool.Number(c, &r.otherwise)
	spool.Number(c, &r.Obstacle)
	spool.Text(c, &r.Doubt)
	spool.List(c, &r.Copies, func(c *spool.Codec, doc *query.Hit) {
		spool.Text(c, &doc.Index)
		spool.Text(c, &doc.ID)
		spool.Text(c, &doc.Routing)
		spool.Number(c, &doc.SeqNo)
		spool.Number(c, &doc.PrimaryTerm)
	})
}

// Question is a write, its claim, and what the asker wants back with the answer.
type Question struct {
	Ref
	Claim
	Ruling Ruling
	Ticket int64

	id   string
	role role
	lane lane
	at   moment
	// script is set for a write that must not be applied twice, and yields for one that undoes no other.
	script, yields bool
	// effects and leaves are those of a note.
	effects []effect
	leaves  stored.Digest
}

// role sorts the entries for one id, so that its history is whole before its first question.
type role uint8

const (
	note role = iota
	question
	// follower is a write that may have to be sent again after an earlier one.
	follower
)

func entryOf(it *flow.Item, r role) Question {
	q := Question{
		Ref: RefOf(it), id: it.ID, role: r, at: moment{millis: it.Record.Timestamp.UnixMilli(), part: it.Part},
		lane:   lane{routing: it.Routing, versioned: it.Version != nil},
		script: it.Script != nil, yields: it.Version != nil || it.Action == transform.ActionCreate,
	}
	if it.Version != nil {
		q.at.version = *it.Version
	}
	return q
}

func (q *Question) code(c *spool.Codec) {
	spool.Text(c, &q.id)
	spool.Text(c, &q.Index)
	spool.Number(c, &q.role)
	c.Name(&q.Topic)
	spool.Number(c, &q.Partition)
	spool.Number(c, &q.Offset)
	spool.Number(c, &q.at.part)
	spool.Number(c, &q.Ordinal)
	spool.Text(c, &q.lane.routing)
	c.Flag(&q.lane.versioned)
	spool.Number(c, &q.at.version)
	spool.Number(c, &q.at.millis)
	if q.lane.ID, q.at.offset, q.at.ordinal = offsets.IDAt(q.Position), q.Offset, q.Ordinal; q.role == note {
		spool.Number(c, &q.leaves)
		spool.List(c, &q.effects, func(c *spool.Codec, e *effect) {
			spool.Number(c, &e.kind)
			spool.Text(c, &e.paths)
		})
		return
	}
	for _, flag := range []*bool{&q.script, &q.yields, &q.Gone, &q.whole, &q.last, &q.compared, &q.overtaken} {
		c.Flag(flag)
	}
	spool.List(c, &q.fields, func(c *spool.Codec, field *stored.Field) { spool.List(c, field, spool.Text) })
	spool.Number(c, &q.held)
	spool.Text(c, &q.heldRouting)
	spool.Number(c, &q.lostBefore)
	spool.Number(c, &q.Ticket)
	q.Ruling.Code(c)
}

// Ledger sorts writes and questions by id, so that any number are answered in flat memory. It keeps no value of a message.
type Ledger struct {
	entries *spool.Spool
	codec   spool.Codec
	asked   IDs
	resends bool
}

// NewLedger returns an empty Ledger, which the caller closes. Only one that resends can make a Schedule.
func NewLedger(log *slog.Logger, resends bool) *Ledger {
	return &Ledger{entries: spool.New(log), resends: resends}
}

// Close frees the ledger's files.
func (l *Ledger) Close() { l.entries.Close() }

// Len is a measure of the work that Answers does.
func (l *Ledger) Len() int { return l.entries.Len() }

func (l *Ledger) add(q Question) {
	q.code(l.codec.Reset())
	l.entries.Add(l.codec.Entry)
}

// Shares reports whether an item writes to an id that other records may write to.
func Shares(it *flow.Item) bool { return it.Ordered && it.Result.Verdict != pipeline.Rejected }

// Note takes note of a record's item, and of whether it has a dead letter. Noting one twice does no harm.
func (l *Ledger) Note(it *flow.Item, lettered bool) {
	if !Shares(it) || lettered && it.Script != nil {
		return
	}
	q := entryOf(it, note)
	q.effects, q.leaves = effectsOf(it, lettered)
	if l.add(q); l.resends {
		q.role, q.Claim = follower, *Evidence{Item: it}.ClaimAll()
		l.add(q)
	}
}

// Ask enters a question about an item.
func (l *Ledger) Ask(it *flow.Item, claim *Claim, ruling Ruling, ticket int64) {
	q := entryOf(it, question)
	q.Claim, q.Ruling, q.Ticket = *claim, ruling, ticket
	l.asked.Add(it.Index, it.ID)
	l.add(q)
}

// Concerns is false for most of the items that bear on no question so far, and for no other.
func (l *Ledger) Concerns(it *flow.Item) bool {
	return Shares(it) && l.asked.MayHave(it.Index, it.ID)
}

// Answers calls visit for each question, with what the notes so far tell.
func (l *Ledger) Answers(visit func(*Question, Answer)) error {
	return l.walk(func() {}, func(q *Question, h history) {
		if q.role == question {
			visit(q, h.answer(q))
		}
	})
}

// walk calls visit for each entry that is no note, and done after those of each id.
func (l *Ledger) walk(done func(), visit func(*Question, history)) error {
	var (
		h         = make(history)
		index, id string
		q         Question
	)
	defer done()
	return l.entries.Each(func(entry []byte) error {
		if q.code(spool.Read(entry)); q.id != id || q.Index != index {
			done()
			clear(h)
			index, id = q.Index, q.id
		}
		if q.role == note {
			h.add(q.lane, mark{q.at, q.leaves}, q.effects)
		} else {
			visit(&q, h)
		}
		return nil
	})
}

// IDs is a set of documents' ids in a fixed amount of memory. It may seem to have one that it has not. Its zero value is empty.
type IDs struct {
	seed maphash.Seed
	bits []uint64
}

const idWords = 1 << 17

// Empty reports whether nothing was added.
func (s *IDs) Empty() bool { return s.bits == nil }

// Add adds an id.
func (s *IDs) Add(index, id string) {
	if s.Empty() {
		s.seed, s.bits = maphash.MakeSeed(), make([]uint64, idWords)
	}
	word, mask := s.place(index, id)
	*word |= mask
}

// MayHave is true for every id that was added.
func (s *IDs) MayHave(index, id string) bool {
	if s.Empty() {
		return false
	}
	word, mask := s.place(index, id)
	return *word&mask == mask
}

func (s *IDs) place(index, id string) (word *uint64, mask uint64) {
	hash := maphash.Comparable(s.seed, [2]string{index, id})
	for shift := 40; shift < 64; shift += 6 {
		mask |= 1 << (hash >> shift & 63)
	}
	return &s.bits[hash%idWords], mask
}
