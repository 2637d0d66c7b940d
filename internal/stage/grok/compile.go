package grok

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// instruction is one step of a match.
type instruction struct {
	op operation
	// final is set on a greedy run after which no shorter one could match.
	final, negated bool
	assertion      syntax.EmptyOp
	// id numbers the instructions, and slot is where opSave puts the position.
	id, slot int
	min, max int
	text     string
	class    *class
	// other is the second choice of opSplit, or the body of a group.
	next, other *instruction
	// first has the bytes at which a match from here can begin.
	first byteSet
}

type operation uint8

const (
	opAccept operation = iota
	opText
	// opGreedy takes from min to max members of the class, and opLazy as few as it can.
	opGreedy
	opLazy
	opSplit
	opSave
	opAssert
	opAtomic
	opAhead
	opBehind
)

// byteSet holds bytes, and endOfText. It never holds a byte from the middle of a character.
type byteSet [5]uint64

const (
	endOfText = 256
	// leadBytes is the word that has the first bytes of the characters beyond ASCII.
	leadBytes = 3
	allBits   = 1<<64 - 1
)

var anywhere = byteSet{allBits, allBits, 0, allBits, 1}

func (s *byteSet) add(b int) { s[b/64] |= 1 << (b % 64) }

func (s *byteSet) admits(text string, at int) bool {
	b := uint(endOfText)
	if at < len(text) {
		b = uint(text[at])
	}
	return s[b/64]>>(b%64)&1 != 0
}

func (s *byteSet) or(other byteSet) byteSet {
	for i := range other {
		other[i] |= s[i]
	}
	return other
}

func (s *byteSet) and(other byteSet) byteSet {
	for i := range other {
		other[i] &= s[i]
	}
	return other
}

func (c *class) first() (set byteSet) {
	for b, member := range c.bytes[:utf8.RuneSelf] {
		if member {
			set.add(b)
		}
	}
	if len(c.ranges) > 0 && c.ranges[len(c.ranges)-1] >= utf8.RuneSelf {
		set[leadBytes] = allBits
	}
	return set
}

// compiler works from a pattern's end to its start, so that each part knows what can follow it.
type compiler struct{ size int }

func (c *compiler) add(in instruction) *instruction {
	in.id = c.size
	c.size++
	return &in
}

func (c *compiler) accept() *instruction { return c.add(instruction{op: opAccept, first: anywhere}) }

func (c *compiler) split(preferred, other *instruction, swap bool) instruction {
	if swap {
		preferred, other = other, preferred
	}
	return instruction{op: opSplit, next: preferred, other: other, first: preferred.first.or(other.first)}
}

func (c *compiler) save(slot int, next *instruction) *instruction {
	return c.add(instruction{op: opSave, slot: slot, next: next, first: next.first})
}

// compile returns the instructions that match n and go on with next.
func (c *compiler) compile(n *node, next *instruction) *instruction {
	if c.size++; c.size > maxSize {
		return next
	}
	switch n.kind {
	case sequence:
		for _, part := range slices.Backward(n.parts) {
			next = c.compile(part, next)
		}
		return next
	case choice:
		last := len(n.parts) - 1
		rest := c.compile(n.parts[last], next)
		for _, part := range slices.Backward(n.parts[:last]) {
			rest = c.add(c.split(c.compile(part, next), rest, false))
		}
		return rest
	case character:
		return c.character(n.class, next)
	case repeat:
		return c.repeat(n, next)
	case captured:
		return c.save(2*n.capture, c.compile(n.parts[0], c.save(2*n.capture+1, next)))
	case assertion:
		return c.add(instruction{op: opAssert, assertion: n.assertion, next: next, first: next.first})
	default:
		return c.group(n, next)
	}
}

func (c *compiler) group(n *node, next *instruction) *instruction {
	in := instruction{other: c.compile(n.parts[0], c.accept()), next: next, first: next.first, negated: n.negated, min: n.min, max: n.max}
	switch n.kind {
	case atomic:
		in.op, in.first = opAtomic, in.other.first
	case behind:
		in.op = opBehind
	default:
		if in.op = opAhead; !n.negated {
			in.first = in.first.and(in.other.first)
		}
	}
	return c.add(in)
}

func (c *compiler) character(members *class, next *instruction) *instruction {
	if len(members.ranges) != 2 || members.ranges[0] != members.ranges[1] || !utf8.ValidRune(members.ranges[0]) {
		return c.greedy(members, 1, 1, next)
	}
	in := instruction{op: opText, text: string(members.ranges[0]), next: next}
	if next.op == opText && len(next.text) < 64 {
		in.text, in.next = in.text+next.text, next.next
	}
	in.first.add(int(in.text[0]))
	return c.add(in)
}

func (c *compiler) greedy(members *class, fewest, most int, next *instruction) *instruction {
	in := instruction{op: opGreedy, class: members, min: fewest, max: most, next: next, first: members.first()}
	in.final = fewest == most || in.first.and(next.first) == byteSet{}
	if fewest == 0 {
		in.first = in.first.or(next.first)
	}
	return c.add(in)
}

func (c *compiler) repeat(n *node, next *instruction) *instruction {
	body, required := n.parts[0], n.min
	switch {
	case body.kind == character && !n.lazy:
		return c.greedy(body.class, n.min, n.max, next)
	case body.kind == character && n.max == unbounded:
		next = c.add(instruction{op: opLazy, class: body.class, next: next, first: next.first.or(body.class.first())})
	case n.max == unbounded:
		// The body is compiled before it is known how the loop begins.
		loop := c.add(instruction{op: opSplit, first: anywhere})
		start, id := c.compile(body, loop), loop.id
		*loop = c.split(start, next, n.lazy)
		if loop.id = id; required == 0 {
			return c.add(c.split(start, next, n.lazy))
		}
		next, required = start, required-1
	default:
		exit := next
		for i := n.min; i < n.max && c.size <= maxSize; i++ {
			next = c.add(c.split(c.compile(body, next), exit, n.lazy))
		}
	}
	for ; required > 0 && c.size <= maxSize; required-- {
		next = c.compile(body, next)
	}
	return next
}
