package jsonscan

import (
	"math/bits"
	"unicode/utf8"
)

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// word returns the eight bytes from i on, with the first lowest. It compiles to one load.
func word(s string, i uint) uint64 {
	b := s[i : i+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// stops has its lowest set bit in the first byte of w that is not plain ASCII text: a quote, a
// backslash, a control character or part of a longer character.
func stops(w uint64) uint64 { return (specials(w) | w) & highBits }

// specials sets the high bit of the first quote, backslash or control character in w. Before that,
// it sets the high bit of no ASCII character.
func specials(w uint64) uint64 {
	// Flipping bit 1 moves the quote (0x22) next to the control characters, so one subtraction finds both.
	return ((w ^ lowBits*0x02) - lowBits*0x21) | ((w ^ lowBits*'\\') - lowBits)
}

// nonDigits has its lowest set bit in the first byte of w that is no digit.
func nonDigits(w uint64) uint64 {
	w ^= lowBits * '0'
	return ((w + lowBits*(0x80-10)) | w) & highBits
}

// textRun returns the index of the first quote, backslash or control character from i on, or len(s).
// It reports whether it may have passed more than ASCII.
func textRun(s string, i uint) (end uint, wide bool) {
	var passed uint64
	for ; i+8 <= uint(len(s)); i += 8 {
		w := word(s, i)
		passed |= w
		if found := specials(w) &^ w & highBits; found != 0 {
			return i + uint(bits.TrailingZeros64(found))/8, passed&highBits != 0
		}
	}
	for ; i < uint(len(s)) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\'; i++ {
		passed |= uint64(s[i])
	}
	return i, passed&highBits != 0
}

// stringEnd reads on from the start of a character in a string, and returns the index after the closing quote.
func stringEnd(s string, start uint) (uint, bool) {
	n, i, wide := uint(len(s)), start, false
	for i < n {
		switch c := s[i]; {
		case c == '"':
			return i + 1, !wide || utf8.ValidString(s[start:i])
		case c == '\\':
			length := escapeLength(s[i+1:])
			if length == 0 {
				return i, false
			}
			i += 1 + length
		case c < ' ':
			return i, false
		}
		var passedWide bool
		i, passedWide = textRun(s, i)
		wide = wide || passedWide
	}
	return i, false
}

// escapeLength takes what follows a backslash, and returns 0 unless that begins with an escape.
func escapeLength(s string) uint {
	if s == "" {
		return 0
	}
	switch s[0] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return 1
	case 'u':
		if len(s) >= 5 && isHex(s[1]) && isHex(s[2]) && isHex(s[3]) && isHex(s[4]) {
			return 5
		}
	}
	return 0
}

func isHex(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' <= 5 }

func numberEnd(s string, i uint) (end uint, ok bool) {
	n := uint(len(s))
	if s[i] == '-' {
		i++
	}
	if i < n && s[i] == '0' {
		i++
	} else if i, ok = digitsEnd(s, i); !ok {
		return i, false
	}
	if i < n && s[i] == '.' {
		if i, ok = digitsEnd(s, i+1); !ok {
			return i, false
		}
	}
	if i < n && s[i]|0x20 == 'e' {
		if i++; i < n && (s[i] == '+' || s[i] == '-') {
			i++
		}
		return digitsEnd(s, i)
	}
	return i, true
}

func digitsEnd(s string, start uint) (uint, bool) {
	i := start
	for i < uint(len(s)) && s[i]-'0' <= 9 {
		i++
	}
	return i, i > start
}
