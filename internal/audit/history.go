package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Claim is what is left of a write to an id of the user's own, unless later writes have superseded it.
// "Later" is a higher offset in its partition, and a later timestamp in any other.
type Claim struct {
	// Gone is set if Kafka no longer has the record, so that its offset may be one of an earlier topic.
	Gone bool

	// whole is set if only a new document or a delete ends the claim. Otherwise so do merges, once they
	// have set all the fields. A new document does not supersede the fields that it keeps unchanged.
	whole  bool
	fields []stored.Field
	// last is set for the claim to be the last word on the id, which any later write or higher version ends.
	last bool
	// held is what the engine holds under the id, or 0 for nothing, if it was compared. Partitions have no
	// order among them, so an earlier record of another that left the id like that supersedes too.
	compared    bool
	held        stored.Digest
	heldRouting string
	// overtaken is set if that document names a later record.
	overtaken bool
	// lostBefore is the offset before which the later scripts on the id are known to be lost too.
	lostBefore int64
}

// Answer is what the other writes to its id mean for a claim.
type Answer struct {
	// Superseded is set if they have left nothing of it, and Deleted if a delete is among the later ones.
	Superseded, Deleted bool
	// LastScript is the offset of the partition's last script on the id, or -1 if none is later.
	LastScript int64
}

// effect is one thing that a write does to its id.
type effect struct {
	kind kind
	// paths is the field that a merge sets, or the fields that a new document keeps unchanged.
	paths string
}

type kind uint8

const (
	// attempts is the only effect of a write with a dead letter, which an interrupted replay may have stored all the same.
	attempts kind = iota
	writes
	replaces
	deletes
	scripts
	setsValue
	setsObject
)

const separator = "\x00"

// merged is no digest, since those are odd. It stands for whatever document a merge leaves.
const merged stored.Digest = 2

// effectsOf also returns the document that the write leaves, or 0 for none.
func effectsOf(it *flow.Item, lettered bool) (effects []effect, leaves stored.Digest) {
	effects = append(make([]effect, 0, 4), effect{kind: attempts}, effect{kind: writes})
	switch {
	case lettered:
		return effects[:1], 0
	case it.Action == transform.ActionDelete:
		return append(effects, effect{kind: replaces}, effect{kind: deletes}), 0
	case it.Script != nil:
		return append(effects, effect{kind: scripts}), merged
	case flow.Merges(it.Action):
		return appendSets(effects, "", gjson.Parse(it.Body)), merged
	case it.Action == transform.ActionIndex:
		effects = append(effects, effect{replaces, strings.Join(it.Unchanged, separator)})
	}
	return effects, stored.DigestOf(gjson.Parse(it.Body))
}

func appendSets(effects []effect, at string, object gjson.Result) []effect {
	for key, value := range object.ForEach {
		if path := at + key.Str; value.IsObject() {
			effects = appendSets(append(effects, effect{setsObject, path}), path+separator, value)
		} else {
			effects = append(effects, effect{setsValue, path})
		}
	}
	return effects
}

// lane is the writes to an id that have an order among them.
type lane struct {
	offsets.ID
	routing   string
	versioned bool
}

// moment is the place of a write in its lane.
type moment struct {
	version, offset, millis int64
	part, ordinal           int32
}

func (m moment) after(other moment) bool {
	return cmp.Or(cmp.Compare(m.offset, other.offset), cmp.Compare(m.part, other.part), cmp.Compare(m.ordinal, other.ordinal)) > 0
}

// mark is the last write of a lane that had some effect.
type mark struct {
	moment
	leaves stored.Digest
}

// history sums up the writes to one id, in whatever order and however often they are added.
type history map[lane]*marks

type marks struct {
	last map[effect]mark
	// kept lists each set of unchanged fields that a new document has had.
	kept []string
}

func (h history) add(in lane, m mark, effects []effect) {
	if h[in] == nil {
		h[in] = &marks{last: make(map[effect]mark)}
	}
	known := h[in]
	for _, e := range effects {
		last, seen := known.last[e]
		if !seen && e.kind == replaces {
			known.kept = append(known.kept, e.paths)
		}
		if !seen || m.version > last.version || m.version == last.version && m.after(last.moment) {
			known.last[e] = m
		}
	}
}

func (h history) answer(q *Question) Answer {
	answer, followed := Answer{LastScript: -1}, false
	for in, known := range h {
		if in.ID != q.lane.ID {
			continue
		}
		if last, seen := known.last[effect{kind: scripts}]; seen && q.precedes(in, last) && (last.offset != q.Offset || q.Gone) {
			answer.LastScript = max(answer.LastScript, last.offset)
		}
		followed = followed || q.precedes(in, known.last[effect{kind: attempts}])
	}
	answer.Deleted = h.later(q, effect{kind: deletes})
	// A later record that is not in Kafka can be known only by its document.
	answer.Superseded = h.ends(q) || q.overtaken && !followed
	return answer
}

func (h history) ends(q *Question) bool {
	switch {
	case q.whole && !h.replaced(q, nil), !h.later(q, effect{kind: writes}):
		return false
	case !q.whole && h.later(q, effect{kind: scripts}):
		return true
	}
	return !slices.ContainsFunc(q.fields, func(field stored.Field) bool { return !h.replaced(q, field) && (q.whole || !h.set(q, field)) })
}

// replaced reports whether a later document or delete has not kept the field, which may be nil.
func (h history) replaced(q *Question, field stored.Field) bool {
	for _, known := range h {
		for _, kept := range known.kept {
			keeps := field != nil && kept != "" && slices.ContainsFunc(strings.Split(kept, separator), field.Overlaps)
			if !keeps && h.later(q, effect{replaces, kept}) {
				return true
			}
		}
	}
	return false
}

// set reports whether a later merge has replaced the field, or an object around it.
func (h history) set(q *Question, field stored.Field) bool {
	for depth := range field {
		if h.later(q, effect{setsValue, strings.Join(field[:depth+1], separator)}) {
			return true
		}
	}
	return h.later(q, effect{setsObject, strings.Join(field, separator)})
}

// later reports whether a later write has had the effect. Under another routing it may be to another document.
func (h history) later(q *Question, e effect) bool {
	for in, known := range h {
		if last, seen := known.last[e]; seen && (in.routing == q.lane.routing || q.held != 0 && in.routing == q.heldRouting) && q.precedes(in, last) {
			return true
		}
	}
	return false
}

// precedes reports whether a write takes effect after the one in question.
func (q *Question) precedes(in lane, m mark) bool {
	together := in.ID == q.lane.ID
	switch {
	case in.versioned && q.lane.versioned && m.version != q.at.version:
		return m.version > q.at.version && (!together || q.last || m.after(q.at))
	case together:
		return m.after(q.at) || q.Gone && m.millis > q.at.millis
	case cmp.Or(cmp.Compare(m.millis, q.at.millis), in.Compare(q.lane.ID)) > 0:
		return true
	default:
		return q.compared && (m.leaves == q.held || m.leaves == merged && q.held != 0)
	}
}
