package jsonscan

import (
	"fmt"
	"math/bits"

	"github.com/tidwall/gjson"
)

// scan validates a text that has no space around it. It is a state machine in one function because
// it reads every byte of every message.
//
//nolint:gocognit // see above
func scan(s string, visit func(uint64)) (Shape, error) {
	var (
		shape   Shape
		closers [MaxDepth]byte
		depth   int
		i       int
		start   int
		ok      bool
		paths   *pathSet
	)
	if len(s) >= ManyPaths*len(`"a":0,`) {
		paths = &pathSet{visit: visit}
	}

value:
	if i >= len(s) {
		goto invalid
	}
	switch c := s[i]; c {
	case '"':
		if i = plainRun(s, i+1); i < len(s) && s[i] == '"' {
			i++
		} else if i, ok = stringEnd(s, i); !ok {
			goto invalid
		}
	case '{', '[':
		if depth == MaxDepth {
			return shape, ErrTooDeep
		}
		closer := c + 2 // true of both kinds of bracket in ASCII
		if i = shape.skipSpace(s, i+1); i < len(s) && s[i] == closer {
			i++
			goto next
		}
		closers[depth] = closer
		depth++
		if paths != nil {
			paths.enter(depth)
		}
		if c == '{' {
			goto key
		}
		goto value
	case 't', 'n':
		if len(s)-i < 4 || s[i:i+4] != "true" && s[i:i+4] != "null" {
			goto invalid
		}
		i += 4
	case 'f':
		if len(s)-i < 5 || s[i:i+5] != "false" {
			goto invalid
		}
		i += 5
	case ' ', '\t', '\r', '\n':
		i = shape.skipSpace(s, i)
		goto value
	default:
		if i, ok = numberEnd(s, i); !ok {
			goto invalid
		}
	}

next:
	if depth == 0 {
		if i < len(s) {
			goto invalid
		}
		return shape, nil
	}
	if i = shape.skipSpace(s, i); i >= len(s) {
		goto invalid
	}
	if s[i] == closers[depth-1] {
		depth--
		i++
		goto next
	}
	if s[i] != ',' {
		goto invalid
	}
	i++
	if closers[depth-1] == ']' {
		goto value
	}

key:
	if i = shape.skipSpace(s, i); i >= len(s) || s[i] != '"' {
		goto invalid
	}
	start = i
	if i = plainRun(s, i+1); i < len(s) && s[i] == '"' {
		i++
		if depth == 1 && i-start >= len(ReservedField)+2 && (s[start+1] == ReservedField[0] || s[start+1] == '.') {
			shape.Reserved = shape.Reserved || IsReserved(s[start+1:i-1])
		}
	} else if i, ok = stringEnd(s, i); !ok {
		goto invalid
	} else if depth == 1 {
		shape.Reserved = shape.Reserved || IsReserved(gjson.Parse(s[start:i]).Str)
	}
	if paths != nil {
		shape.Paths += paths.add(depth, s, start, i)
	}
	if i = shape.skipSpace(s, i); i < len(s) && s[i] == ':' {
		i++
		goto value
	}

invalid:
	if i >= len(s) {
		return shape, fmt.Errorf("%w: it ends too early", ErrNotJSON)
	}
	return shape, fmt.Errorf("%w: unexpected character at byte %d", ErrNotJSON, i)
}

func (shape *Shape) skipSpace(s string, i int) int {
	for ; i < len(s) && s[i] <= ' ' && isSpace(s[i]); i++ {
		if s[i] == '\n' {
			shape.multiline = true
		}
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// word returns the eight bytes from i on, with the first lowest. It compiles to one load.
func word(s string, i int) uint64 {
	b := s[i : i+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// stops has its lowest set bit in the first byte of w that is a quote, a backslash or a control character.
func stops(w uint64) uint64 {
	// Flipping bit 1 moves the quote (0x22) next to the control characters, so one subtraction finds both.
	return (((w ^ lowBits*0x02) - lowBits*0x21) | ((w ^ lowBits*'\\') - lowBits)) &^ w & highBits
}

// plainRun returns the index of the first quote, backslash or control character from i on, or len(s).
// It tests eight bytes at a time.
func plainRun(s string, i int) int {
	for ; i <= len(s)-8; i += 8 {
		if found := stops(word(s, i)); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// stringEnd reads on from inside a string, and returns the index after its closing quote.
func stringEnd(s string, i int) (int, bool) {
	for ; i < len(s); i = plainRun(s, i) {
		if s[i] == '"' {
			return i + 1, true
		}
		if s[i] != '\\' || i+1 == len(s) {
			return i, false
		}
		switch s[i+1] {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			if len(s)-i < 6 || !isHex(s[i+2]) || !isHex(s[i+3]) || !isHex(s[i+4]) || !isHex(s[i+5]) {
				return i, false
			}
			i += 6
		default:
			return i, false
		}
	}
	return i, false
}

func isHex(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' <= 5 }

func numberEnd(s string, i int) (end int, ok bool) {
	if s[i] == '-' {
		i++
	}
	if i < len(s) && s[i] == '0' {
		i++
	} else if i, ok = digitsEnd(s, i); !ok {
		return i, false
	}
	if i < len(s) && s[i] == '.' {
		if i, ok = digitsEnd(s, i+1); !ok {
			return i, false
		}
	}
	if i < len(s) && s[i]|0x20 == 'e' {
		if i++; i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		return digitsEnd(s, i)
	}
	return i, true
}

func digitsEnd(s string, start int) (int, bool) {
	i := start
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i, i > start
}
