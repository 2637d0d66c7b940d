package filerecords

import "bytes"

// skipToValue drops what stands between records. It returns false at the end of the text.
func (r *Reader) skipToValue() bool {
	for r.has(0) {
		switch c := r.data[0]; {
		case c == '\n':
			r.line, r.indent = r.line+1, 0
		case isSpace(c):
			r.indent++
		case c == ',' && r.inArray:
		case c == ']' && r.inArray:
			r.inArray = false
		case c == '[' && !r.inArray && (r.arrays && r.opensArray(0) || r.aloneOnLine()):
			r.inArray = true
		case c == byteOrderMark[0] && r.has(2) && string(r.data[:3]) == byteOrderMark: // files were joined
			r.skip(2)
		default:
			return true
		}
		r.skip(1)
	}
	return false
}

// aloneOnLine reports whether the window's first byte ends its line, with more to follow.
func (r *Reader) aloneOnLine() bool {
	at, next := r.pastBlanks(1)
	return next == '\n' && r.has(at+1) && r.data[at+1] != '{'
}

// valueEnd returns the length of the record that the window starts with.
func (r *Reader) valueEnd() int {
	if r.inArray {
		return r.scan()
	}
	if r.data[0] != '{' {
		return r.lineEnd(0)
	}
	if end := r.nearLineEnd(); end > 0 && isOneObject(r.data[:end]) {
		return end // JSON Lines need no scan
	}
	end := r.scan()
	after, next := r.pastBlanks(end)
	if r.lineSearch = chunkBytes; next == '{' {
		r.lineSearch = 0
	} else if next != '\n' {
		return r.lineEnd(after) // what trails an object makes its line a bad one
	}
	return end
}

// nearLineEnd returns the index of the first line feed, or -1. It looks only so far, since one line may hold the whole file.
func (r *Reader) nearLineEnd() int {
	for i := 0; i < r.lineSearch && r.has(i); i = len(r.data) {
		if at := bytes.IndexByte(r.data[i:], '\n'); at >= 0 {
			return i + at
		}
	}
	return -1
}

func isOneObject(line []byte) bool {
	line = bytes.TrimSuffix(line, []byte("\r"))
	return line[len(line)-1] == '}' && !bytes.Contains(line, []byte("}{")) && !bytes.Contains(line, []byte("} {"))
}

// scan follows brackets and strings to the end of a value. A value that lacks its end stops where
// the layout shows that the next one begins.
func (r *Reader) scan() int {
	var (
		depth             int
		inString, escaped bool
		shape             layout
	)
	for i := 0; ; i++ {
		if i >= len(r.data) {
			if i = r.shed(i); !r.fill() {
				return i
			}
		}
		switch c := r.data[i]; {
		case c == '\n':
			if depth <= 0 || !r.continues(i, &shape) {
				return i
			}
			r.innerLines++
			inString, escaped = false, false
		case escaped:
			escaped = false
		case inString:
			inString, escaped = c != '"', c == '\\'
		case isSpace(c):
		case depth == 0 && i > 0 && (c == ',' || c == ']'):
			return i
		default:
			shape.last, shape.tokens = c, shape.tokens+1
			switch c {
			case '"':
				inString = true
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth <= 0 {
					return i + 1
				}
			}
		}
	}
}

// layout is what a scan has seen of a value.
type layout struct {
	// last is the latest of the tokens, which are the bytes that are neither space nor inside a string.
	last   byte
	tokens int
	// unindented is set for a value that is pretty-printed without indentation.
	unindented bool
}

// continues reports whether the line after the line feed at index i belongs to the unfinished value before it.
func (r *Reader) continues(i int, shape *layout) bool {
	at, first := r.pastBlanks(i + 1)
	switch {
	case !r.has(at):
		return false
	case first == '\n' || at-(i+1) > r.indent:
		return true
	case first == '"':
		shape.unindented = shape.unindented || shape.tokens == 1
		return true
	case first == ']':
		return shape.unindented || at-(i+1) == r.indent
	case first == '}' || first == ',':
		return true
	default:
		return shape.unindented && (shape.last == ':' || shape.last == '[' || shape.last == ',')
	}
}
