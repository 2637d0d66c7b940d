package jsonedit

import (
	"hash/maphash"
	"math/bits"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Pairs gathers an object whose keys are not known beforehand. A key that is added again gets an
// array of its texts. The zero Pairs is empty.
type Pairs struct {
	pairs []pair
	// latest is a hash table of each key's latest pair, by its position plus one. A map took most of the time.
	latest []int32
	seed   maphash.Seed
	// ends are where each key and each value ends in the JSON.
	ends   []int
	object Object
}

type pair struct {
	key, text string
	// next is the position of the key's next pair, or 0.
	next     int
	repeated bool
}

// Reset empties p, and keeps its memory.
func (p *Pairs) Reset() {
	clear(p.pairs)
	p.pairs = p.pairs[:0]
}

// Len counts the pairs.
func (p *Pairs) Len() int { return len(p.pairs) }

// Add adds a key and its text.
func (p *Pairs) Add(key, text string) { p.pairs = append(p.pairs, pair{key: key, text: text}) }

// link chains the pairs of each key.
func (p *Pairs) link() {
	if p.latest == nil {
		p.seed = maphash.MakeSeed()
	}
	size := 2 << bits.Len(uint(len(p.pairs)))
	p.latest = append(p.latest[:0], make([]int32, size)...)
	for i := range p.pairs {
		key := p.pairs[i].key
		slot := int(maphash.String(p.seed, key)) & (size - 1)
		for p.latest[slot] != 0 && p.pairs[p.latest[slot]-1].key != key {
			slot = (slot + 1) & (size - 1)
		}
		if earlier := p.latest[slot]; earlier != 0 {
			p.pairs[earlier-1].next, p.pairs[i].repeated = i, true
		}
		p.latest[slot] = int32(i + 1)
	}
}

// AppendTo appends the pairs as a JSON object.
func (p *Pairs) AppendTo(json []byte) []byte {
	p.link()
	json, p.ends = append(json, '{'), p.ends[:0]
	for i := range p.pairs {
		if first := &p.pairs[i]; !first.repeated {
			if i > 0 {
				json = append(json, ',')
			}
			json = jsonscan.AppendString(json, first.key)
			keyEnd := len(json)
			json = p.appendValue(append(json, ':'), first)
			p.ends = append(p.ends, keyEnd, len(json))
		}
	}
	return append(json, '}')
}

// Object returns the pairs as an object, which is valid until the next call.
func (p *Pairs) Object() *Object {
	o := &p.object
	clear(o.members)
	o.buffer = p.AppendTo(o.buffer[:0])
	o.members, o.text = o.members[:0], string(o.buffer)
	start, ends := len("{"), p.ends
	for i := range p.pairs {
		if !p.pairs[i].repeated {
			o.members = append(o.members, member{p.pairs[i].key, o.text[start:ends[0]], o.text[ends[0]+1 : ends[1]]})
			start, ends = ends[1]+1, ends[2:]
		}
	}
	return o
}

func (p *Pairs) appendValue(json []byte, at *pair) []byte {
	if at.next == 0 {
		return jsonscan.AppendString(json, at.text)
	}
	json = jsonscan.AppendString(append(json, '['), at.text)
	for at.next != 0 {
		at = &p.pairs[at.next]
		json = jsonscan.AppendString(append(json, ','), at.text)
	}
	return append(json, ']')
}
