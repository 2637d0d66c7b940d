package jsonscan

import (
	"math/bits"
	"strings"
)

// Kind sorts a value by what a field must be to hold it. Kinds are bits, so that they make sets.
type Kind uint16

// The kinds.
const (
	Null Kind = 1 << iota
	Boolean
	Text
	// DigitText is a string that begins with eight digits, as a quoted count since 1970 does.
	DigitText
	// ShortWhole has up to 7 digits, and ShortFraction up to 6 that count: a float holds both.
	ShortWhole
	ShortFraction
	// Millis is a whole number of 11 to 14 digits, the size of a time in milliseconds.
	Millis
	// Whole is any other of up to 15 digits, and Fraction has up to 17 that count: a double holds both.
	Whole
	Fraction
	LongWhole
	LongFraction

	Texts     = Text | DigitText
	Wholes    = ShortWhole | Millis | Whole | LongWhole
	Fractions = ShortFraction | Fraction | LongFraction
	Numbers   = Wholes | Fractions
)

// KindOf takes a valid value that is neither an object nor an array.
func KindOf(token string) Kind {
	switch token[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Boolean
	case '"':
		if len(token) > 8 && nonDigits(word(token, 1)) == 0 {
			return DigitText
		}
		return Text
	}
	return numberKind(token)
}

func numberKind(token string) Kind {
	token = strings.TrimPrefix(token, "-")
	whole, _ := digitsEnd(token, 0)
	if whole == uint(len(token)) {
		switch {
		case whole <= 7:
			return ShortWhole
		case whole > 15:
			return LongWhole
		case whole >= 11 && whole <= 14:
			return Millis
		}
		return Whole
	}
	first, end := uint(0), whole
	if token[whole] == '.' {
		end, _ = digitsEnd(token, whole+1)
	}
	if end == uint(len(token)) && end <= 7 {
		return ShortFraction
	}
	for first < end && token[first] <= '0' { // the point comes before the digits in ASCII
		first++
	}
	for end > first && token[end-1] <= '0' {
		end--
	}
	if first < whole && whole < end {
		end-- // the point is no digit
	}
	if whole > 15 || end-first > 17 {
		return LongFraction
	}
	return Fraction
}

// Token returns the span of the first bracket, key or other value at or after i in a valid text.
func Token(s string, i int) (start, end int) {
	for s[i] == ',' || s[i] == ':' || s[i] <= ' ' {
		i++
	}
	switch s[i] {
	case '{', '}', '[', ']':
		return i, i + 1
	case '"':
		after, _ := textRun(s, uint(i+1))
		for s[after] != '"' {
			after, _ = textRun(s, after+2)
		}
		return i, int(after + 1)
	}
	for end = i + 1; end < len(s) && s[end] > ' ' && s[end] != ',' && s[end] != '}' && s[end] != ']'; {
		end++
	}
	return i, end
}

// HasMoreValues reports whether a valid text, or "", holds more than limit values and objects, at any depth.
func HasMoreValues(s string, limit int) bool {
	if len(s) <= len("0,")*limit {
		return false
	}
	for end := 0; end < len(s) && limit >= 0; {
		var start int
		start, end = Token(s, end)
		isKey := s[start] == '"' && strings.HasPrefix(strings.TrimLeft(s[end:], " \t\r\n"), ":")
		if c := s[start]; !isKey && c != '[' && c != ']' && c != '}' {
			limit--
		}
	}
	return limit < 0
}

// step adds a key or a bracket to an outline. The low bits are left free for the Kinds of the values that follow.
func step(outline, mark uint64) uint64 { return mix(outline, mark) &^ uint64(2*LongFraction-1) }

// mix adds a word to a hash, whose high bits are its best.
func mix(hash, w uint64) uint64 { return (bits.RotateLeft64(hash, 29) ^ w) * 0x9e3779b97f4a7c15 }

// hashOf returns for a key and its closing quote what scan works out while it reads a plain key.
func hashOf(key string) (hash uint64) {
	for key != "" {
		var padded [8]byte
		key = key[copy(padded[:], key):]
		hash = mix(hash, word(string(padded[:]), 0))
	}
	return hash
}
