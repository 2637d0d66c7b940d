package jsonedit

import "strings"

// skipSeparators skips space, commas and colons. In valid JSON their order needs no check.
func skipSeparators(s string, i int) int {
	for i < len(s) && (s[i] == ',' || s[i] == ':' || s[i] <= ' ') {
		i++
	}
	return i
}

// ValueEnd returns the index after the value that starts at i, which is always past i. It checks
// nothing: on text that is not JSON, it stops somewhere within it.
func ValueEnd(s string, i int) int {
	switch s[i] {
	case '"':
		return stringEnd(s, i)
	case '{', '[':
		for depth := 0; i < len(s); i++ {
			switch s[i] {
			case '"':
				i = stringEnd(s, i) - 1
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					return i + 1
				}
			}
		}
		return len(s)
	default:
		i++
		for i < len(s) && s[i] > ' ' && s[i] != ',' && s[i] != '}' && s[i] != ']' {
			i++
		}
		return i
	}
}

// stringEnd returns the index after the string that opens at i.
func stringEnd(s string, i int) int {
	for {
		quote := strings.IndexByte(s[i+1:], '"')
		if quote < 0 {
			return len(s)
		}
		i += 1 + quote
		before := i - 1
		for s[before] == '\\' {
			before--
		}
		if (i-before)%2 == 1 {
			return i + 1
		}
	}
}
