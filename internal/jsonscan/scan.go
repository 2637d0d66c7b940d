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
func (sc *Scanner) scan(s string, from uint, visit func(uint64)) (Shape, error) {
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
		// start and hash describe the latest key, and foreseen the one that followed it the last time.
		start    uint
		hash     uint64
		foreseen *knownKey
		paths    *pathSet
	)
	if countsPaths(s) {
		paths = new(pathSet)
	}
	if from > 0 {
		i, depth, closer = from, 1, '}'
		goto key
	}

value:
	if i >= n {
		goto invalid
	}
	if c = s[i]; c == '"' {
		for i++; i+8 <= n; i += 8 {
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
	if c-'1' <= 8 && i+8 < n { // most numbers are short and whole
		if end := i + uint(bits.TrailingZeros64(nonDigits(word(s, i))))/8; end < n && (s[end] == ',' || s[end] == '}') {
			i = end
			goto next
		}
	}
	if c-'0' <= 9 || c == '-' {
		if i, ok = numberEnd(s, i); !ok {
			goto invalid
		}
		goto next
	}
	switch c {
	case '{', '[':
		if depth >= MaxDepth {
			return shape, ErrTooDeep
		}
		const toCloser = '}' - '{' // true of square brackets too
		if i = shape.skipSpace(s, i+1); i < n && s[i] == c+toCloser {
			i++
			goto next
		}
		outer[depth], closer = closer, c+toCloser
		depth++
		if paths != nil {
			paths.enter(depth)
		}
		if c == '{' {
			goto key
		}
		goto value
	case 't', 'n':
		if n-i < 4 || s[i:i+4] != "true" && s[i:i+4] != "null" {
			goto invalid
		}
		i += 4
	case 'f':
		if n-i < 5 || s[i:i+5] != "false" {
			goto invalid
		}
		i += 5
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
		closer = outer[depth]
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
			if i, hash = i+foreseen.length, foreseen.hash; paths != nil {
				paths.add(depth, hash, &shape.Paths)
			}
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
		goto path
	}
	if i, ok = stringEnd(s, i); !ok {
		goto invalid
	}
	if depth == 1 {
		shape.Reserved = shape.Reserved || IsReserved(gjson.Parse(s[start-1:i]).Str)
	}
	hash = hashOf(s[start:i])

path:
	if paths != nil {
		if path := paths.add(depth, hash, &shape.Paths); visit != nil {
			visit(path)
		}
	}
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
