package jsonscan

import (
	"fmt"
	"math/bits"

	"github.com/tidwall/gjson"
)

// scan validates a text that has no space around it, from its start or, if from is not 0, from a
// top-level key on. It is a state machine in one function because it reads every byte of every
// message. Strings of plain ASCII are read here, eight bytes at a time. sc may be nil.
//
//nolint:gocognit // see above
func (sc *Scanner) scan(s string, from uint) (Shape, error) {
	var (
		shape Shape
		// closer ends the innermost object or array, and outer holds those of the levels around it.
		closer byte
		outer  [MaxDepth]byte
		depth  uint
		i      uint
		n      = uint(len(s))
		c      byte
		ok     bool
		// start and hash describe the latest key or number, and foreseen the one that followed it the last time.
		start    uint
		hash     uint64
		foreseen *knownKey
		outline  uint64
	)
	if from > 0 {
		i, depth, closer = from, 1, '}'
		goto key
	}

value:
	if i >= n {
		goto invalid
	}
	if c = s[i]; c == '"' {
		if i++; i+8 <= n && nonDigits(word(s, i)) == 0 {
			outline |= uint64(DigitText)
		} else {
			outline |= uint64(Text)
		}
		for ; i+8 <= n; i += 8 {
			if found := stops(word(s, i)); found != 0 {
				if i += uint(bits.TrailingZeros64(found)) / 8; i < n && s[i] == '"' {
					i++
					goto next
				}
				break
			}
		}
		if i, ok = stringEnd(s, i); !ok {
			goto invalid
		}
		goto next
	}
	if c-'1' <= 8 && i+8 < n { // most numbers are whole, with up to 7 digits
		if end := i + uint(bits.TrailingZeros64(nonDigits(word(s, i))|1<<63))/8; end < n && (s[end] == ',' || s[end] == '}') {
			i, outline = end, outline|uint64(ShortWhole)
			goto next
		}
	}
	if c-'0' <= 9 || c == '-' {
		start = i
		if i, ok = numberEnd(s, i); !ok {
			goto invalid
		}
		outline |= uint64(numberKind(s[start:i]))
		goto next
	}
	switch c {
	case '{', '[':
		if depth >= MaxDepth {
			return shape, ErrTooDeep
		}
		const toCloser = '}' - '{' // true of square brackets too
		if i = shape.skipSpace(s, i+1); i < n && s[i] == c+toCloser {
			i, outline = i+1, step(outline, uint64(c)+1)
			goto next
		}
		outer[depth], closer = closer, c+toCloser
		depth++
		outline = step(outline, uint64(c))
		if c == '{' {
			goto key
		}
		goto value
	case 't', 'n':
		if n-i < 4 || s[i:i+4] != "true" && s[i:i+4] != "null" {
			goto invalid
		}
		if i += 4; c == 'n' {
			outline |= uint64(Null)
		} else {
			outline |= uint64(Boolean)
		}
	case 'f':
		if n-i < 5 || s[i:i+5] != "false" {
			goto invalid
		}
		i, outline = i+5, outline|uint64(Boolean)
	default:
		if !isSpace(c) {
			goto invalid
		}
		i = shape.skipSpace(s, i)
		goto value
	}

next:
	if i >= n {
		if depth > 0 {
			goto invalid
		}
		shape.Outline = outline
		return shape, nil
	}
	switch c = s[i]; {
	case c == ',' && closer == '}':
		i++
	case c == ',' && closer == ']':
		i++
		goto value
	case c == closer && depth > 0:
		depth--
		closer, outline = outer[depth], step(outline, uint64(c))
		i++
		goto next
	case isSpace(c):
		i = shape.skipSpace(s, i)
		goto next
	default:
		goto invalid
	}

key:
	if i >= n || s[i] != '"' {
		if i = shape.skipSpace(s, i); i >= n || s[i] != '"' {
			goto invalid
		}
	}
	if foreseen = nil; sc != nil && i+knownBytes <= n {
		foreseen = &sc.after[hash>>56]
		ahead, text, mask := s[i:i+knownBytes], &foreseen.text, &foreseen.mask
		if (word(ahead, 0)^text[0])&mask[0]|(word(ahead, 8)^text[1])&mask[1]|(word(ahead, 16)^text[2])&mask[2] == 0 && foreseen.length > 0 {
			i, hash, outline = i+foreseen.length, foreseen.hash, step(outline, foreseen.hash)
			goto value
		}
	}
	i++
	for start, hash = i, 0; i+8 <= n; i += 8 {
		w := word(s, i)
		found := stops(w)
		if hash = mix(hash, w&(found^(found-1))); found == 0 {
			continue
		}
		if i += uint(bits.TrailingZeros64(found)) / 8; i >= n || s[i] != '"' {
			break
		}
		if (s[start] == ReservedField[0] || s[start] == '.') && IsReserved(s[start:i]) {
			shape.Reserved = shape.Reserved || depth == 1
		} else if length := i - start + uint(len(`"":`)); foreseen != nil && length <= knownBytes && s[i+1] == ':' {
			foreseen.remember(s[start-1:], length, hash)
		}
		i++
		goto colon
	}
	if i, ok = stringEnd(s, i); !ok {
		goto invalid
	}
	if depth == 1 {
		shape.Reserved = shape.Reserved || IsReserved(gjson.Parse(s[start-1:i]).Str)
	}
	hash = hashOf(s[start:i])

colon:
	outline = step(outline, hash)
	if i >= n || s[i] != ':' {
		if i = shape.skipSpace(s, i); i >= n || s[i] != ':' {
			goto invalid
		}
	}
	i++
	goto value

invalid:
	if i >= n {
		return shape, fmt.Errorf("%w: it ends too early", ErrNotJSON)
	}
	return shape, fmt.Errorf("%w: unexpected character at byte %d", ErrNotJSON, i)
}

func (shape *Shape) skipSpace(s string, i uint) uint {
	for ; i < uint(len(s)) && s[i] <= ' ' && isSpace(s[i]); i++ {
		if s[i] == '\n' {
			shape.multiline = true
		}
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }
