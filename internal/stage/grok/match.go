package grok

import (
	"errors"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// The limits of a match. They count steps and not time, so that a replay gives the same result.
const (
	baseSteps, stepsPerByte = 1_000_000, 200
	// A search remembers nothing for its first steps, since nearly all end sooner.
	baseEasySteps, easyStepsPerByte = 2000, 16
	maxChoices                      = 1 << 21
	maxMemoWords                    = 1 << 22
	// keptWords is the size above which a Matcher gives its memory back.
	keptWords = 1 << 14
)

// ErrTooHard means that a match was given up.
var ErrTooHard = errors.New("the pattern takes too many steps on this text; begin it with ^, or use narrower parts than .* and DATA")

const noMatch = -1

// Matcher is the memory for one match at a time. The zero Matcher is ready.
type Matcher struct {
	pattern *Pattern
	text    string
	// from is where the next search begins.
	from  int
	spans []int
	// choices are what to try, and the spans to restore, when a step fails.
	choices []fallback
	// steps is what is left for this text, and a search pauses when that falls below floor.
	steps, floor int
	// memo has a bit for each position at which an instruction has been tried, in a row that begins
	// at rows[id]-1. A second try could only fail as the first did.
	memo []uint64
	rows []int
}

type fallback struct {
	in *instruction
	// at is a position, or the old value of a span. shortest is where a greedy run may end at the earliest.
	at, shortest int
}

// Find returns the start and the end of the first match in text, and then those of each capture,
// which are -1 for one that took no part. It returns nil if the pattern matches nowhere.
// The result is valid until the next call.
func (m *Matcher) Find(p *Pattern, text string) ([]int, error) {
	m.pattern, m.text, m.from, m.steps = p, text, 0, baseSteps+stepsPerByte*len(text)
	return m.Next()
}

// Next is Find for the following match. All matches in a text share one limit.
func (m *Matcher) Next() ([]int, error) {
	found := m.search(max(0, m.steps-baseEasySteps-easyStepsPerByte*len(m.text)), false)
	if m.steps < m.floor {
		m.memo, m.rows = m.memo[:0], append(m.rows[:0], make([]int, m.pattern.size)...)
		found = m.search(0, true)
	}
	if cap(m.choices) > keptWords || cap(m.memo) > keptWords {
		m.choices, m.memo = nil, nil
	}
	switch {
	case m.steps < 0:
		return nil, ErrTooHard
	case !found:
		return nil, nil
	}
	if m.from = m.spans[1]; m.spans[0] == m.from {
		m.from++
	}
	return m.spans, nil
}

func (m *Matcher) search(floor int, remember bool) bool {
	size := 2 * (1 + len(m.pattern.captures))
	m.floor, m.choices, m.spans = floor, m.choices[:0], slices.Grow(m.spans[:0], size)[:size]
	for i := range m.spans {
		m.spans[i] = -1
	}
	start, text := m.pattern.start, m.text
	for at := m.from; at <= len(text); at++ {
		if !start.first.admits(text, at) {
			continue
		}
		if end := m.run(start, at, noMatch, remember); end != noMatch {
			m.spans[0], m.spans[1] = at, end
			return true
		}
		if m.steps < floor || start.assertion == syntax.EmptyBeginText {
			break
		}
	}
	return false
}

// run returns where a match from in at a position ends. Unless mustEnd is noMatch, it must end there.
func (m *Matcher) run(in *instruction, at, mustEnd int, remember bool) int {
	text, base := m.text, len(m.choices)
	for m.steps--; m.steps >= m.floor; m.steps-- {
		next := in.next
		switch in.op {
		case opAccept:
			if mustEnd == noMatch || at == mustEnd {
				return at
			}
			at = noMatch
		case opText:
			if at < len(text) && text[at] == in.text[0] && (len(in.text) == 1 || strings.HasPrefix(text[at:], in.text)) {
				at += len(in.text)
			} else {
				at = noMatch
			}
		case opGreedy:
			at = m.greedy(in, at, remember)
		case opLazy:
			at = m.lazy(in, at, remember)
		case opSplit:
			switch {
			case remember && m.tried(in, at):
				at = noMatch
			case !next.first.admits(text, at):
				next = in.other
			case in.other.first.admits(text, at):
				m.push(fallback{in: in, at: at})
			}
		case opSave:
			m.push(fallback{in: in, at: m.spans[in.slot]})
			m.spans[in.slot] = at
		case opAssert:
			if !holds(in.assertion, text, at) {
				at = noMatch
			}
		case opAtomic, opAhead, opBehind:
			at = m.group(in, at)
		}
		if in = next; at == noMatch {
			if in, at = m.backtrack(base, remember); in == nil {
				break
			}
		}
	}
	return noMatch
}

func (m *Matcher) push(f fallback) {
	if m.choices = append(m.choices, f); len(m.choices) > maxChoices {
		m.steps = m.floor - 1
	}
}

// backtrack returns the latest choice above base that is left, or nil.
func (m *Matcher) backtrack(base int, remember bool) (*instruction, int) {
	for len(m.choices) > base {
		f := m.choices[len(m.choices)-1]
		m.choices = m.choices[:len(m.choices)-1]
		at := noMatch
		switch in := f.in; in.op {
		case opSave:
			m.spans[in.slot] = f.at
		case opGreedy:
			at = m.shorten(in, f.at, f.shortest)
		case opLazy:
			at = m.lazy(in, f.at, remember)
		default:
			return in.other, f.at
		}
		if at != noMatch {
			return f.in.next, at
		}
	}
	return nil, noMatch
}

// greedy returns the end of the longest run after which the match may go on.
func (m *Matcher) greedy(in *instruction, at int, remember bool) int {
	text, members, count := m.text, in.class, 0
	if remember && in.max != unbounded && m.tried(in, at) {
		return noMatch
	}
	for m.steps -= in.min; count < in.min; count++ {
		size := members.width(text, at)
		if size == 0 {
			return noMatch
		}
		at += size
	}
	shortest := at
	switch {
	case count == in.max:
		return at
	case in.max != unbounded:
		for size := 1; count < in.max && size > 0; count++ {
			size = members.width(text, at)
			at += size
		}
	case remember:
		at = m.untriedSpan(in, at)
	default:
		at = members.span(text, at)
	}
	if m.steps -= max(0, at-shortest); in.final {
		shortest = max(shortest, at)
	}
	return m.shorten(in, at, shortest)
}

// untriedSpan is the end of a run, but for the part that another run has covered.
func (m *Matcher) untriedSpan(in *instruction, at int) int {
	for !m.tried(in, at) {
		size := in.class.width(m.text, at)
		if size == 0 {
			return at
		}
		at += size
	}
	return at - 1
}

func (m *Matcher) shorten(in *instruction, at, shortest int) int {
	for first, text := &in.next.first, m.text; at >= shortest; at-- {
		if first.admits(text, at) {
			if at > shortest {
				m.push(fallback{in, at - 1, shortest})
			}
			return at
		}
	}
	return noMatch
}

// lazy returns the end of the shortest run after which the match may go on.
func (m *Matcher) lazy(in *instruction, at int, remember bool) int {
	text, first, start, end := m.text, &in.next.first, at, noMatch
	for size := 1; size > 0 && (!remember || !m.tried(in, at)); at += size {
		if size = in.class.width(text, at); first.admits(text, at) {
			if end = at; size > 0 {
				m.push(fallback{in: in, at: at + size})
			}
			break
		}
	}
	m.steps -= at - start
	return end
}

// group matches a look-around or an atomic group, and returns where the match goes on. It remembers
// nothing: a step inside may have been tried with success, and its group given up later.
func (m *Matcher) group(in *instruction, at int) int {
	base, end := len(m.choices), noMatch
	if in.op == opBehind {
		end = m.lookBehind(in, at)
	} else if in.other.first.admits(m.text, at) {
		end = m.run(in.other, at, noMatch, false)
	}
	if len(m.choices) > base {
		saves := slices.DeleteFunc(m.choices[base:], func(f fallback) bool { return f.in.op != opSave })
		m.choices = m.choices[:base+len(saves)]
	}
	switch {
	case in.op == opAtomic:
		return end
	case (end == noMatch) == in.negated:
		return at
	default:
		return noMatch
	}
}

func (m *Matcher) lookBehind(in *instruction, at int) int {
	for count, start := 0, at; ; count++ {
		if m.steps--; count >= in.min && in.other.first.admits(m.text, start) && m.run(in.other, start, at, false) != noMatch {
			return at
		}
		if start == 0 || count == in.max {
			return noMatch
		}
		_, size := utf8.DecodeLastRuneInString(m.text[:start])
		start -= size
	}
}

// tried reports whether an instruction has been tried at a position, and notes that it now has.
func (m *Matcher) tried(in *instruction, at int) bool {
	if m.rows[in.id] == 0 {
		words := len(m.text)/64 + 1
		if m.steps -= words / 8; len(m.memo)+words > maxMemoWords {
			m.steps = -1
			return true
		}
		m.rows[in.id], m.memo = len(m.memo)+1, append(m.memo, make([]uint64, words)...)
	}
	word, bit := &m.memo[m.rows[in.id]-1+at/64], uint64(1)<<(at%64)
	seen := *word&bit != 0
	*word |= bit
	return seen
}

func holds(assertion syntax.EmptyOp, text string, at int) bool {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(text[at-1])
	}
	if at < len(text) {
		after = rune(text[at])
	}
	// In Ruby, no line begins after a text's last line break.
	return syntax.EmptyOpContext(before, after)&assertion != 0 && (assertion != syntax.EmptyBeginLine || at == 0 || at < len(text))
}
