package jsonedit

import "github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"

// Pairs gathers an object whose keys are not known beforehand. A key that is added again gets an
// array of its texts. The zero Pairs is empty.
type Pairs struct {
	pairs []pair
	// last is the position of each key's latest pair.
	last   map[string]int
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
	if p.pairs = p.pairs[:0]; len(p.last) > 1000 {
		p.last = nil // clearing takes as long as the map has ever been large
	}
	clear(p.last)
}

// Len counts the pairs.
func (p *Pairs) Len() int { return len(p.pairs) }

// Add adds a key and its text.
func (p *Pairs) Add(key, text string) {
	if p.last == nil {
		p.last = make(map[string]int)
	}
	earlier, repeated := p.last[key]
	if p.last[key] = len(p.pairs); repeated {
		p.pairs[earlier].next = len(p.pairs)
	}
	p.pairs = append(p.pairs, pair{key: key, text: text, repeated: repeated})
}

// Object returns the pairs as an object, which is valid until the next call.
func (p *Pairs) Object() *Object {
	o := &p.object
	clear(o.members)
	json, ends, members := o.buffer[:0], o.ends[:0], o.members[:0]
	for _, first := range p.pairs {
		if first.repeated {
			continue
		}
		json = jsonscan.AppendString(json, first.key)
		keyEnd := len(json)
		json = p.appendValue(json, first)
		ends, members = append(ends, keyEnd, len(json)), append(members, member{key: first.key})
	}
	written, start := string(json), 0
	for i := range members {
		keyEnd, end := ends[2*i], ends[2*i+1]
		members[i].quoted, members[i].value, start = written[start:keyEnd], written[keyEnd:end], end
	}
	o.buffer, o.ends, o.members, o.text = json, ends, members, ""
	return o
}

func (p *Pairs) appendValue(json []byte, at pair) []byte {
	if at.next == 0 {
		return jsonscan.AppendString(json, at.text)
	}
	json = jsonscan.AppendString(append(json, '['), at.text)
	for at.next != 0 {
		at = p.pairs[at.next]
		json = jsonscan.AppendString(append(json, ','), at.text)
	}
	return append(json, ']')
}
