package filerecords

import (
	"bytes"
	"io"
)

const (
	chunkBytes = 128 << 10
	// headBytes is how much is kept of a record that is too long.
	headBytes = 1 << 10
	// lookahead is how far a scan may run past the end of a record.
	lookahead = 4 << 10
)

// window is the text that has been read and not yet returned. Its memory is never reused, so
// records are slices of it.
type window struct {
	source io.Reader
	limit  int
	// lineBreak is the byte that ends a line.
	lineBreak byte
	data      []byte
	// position is that of data[0] in the text.
	position int64
	// head is the start of the current record, once that is known to be too long.
	head []byte
	// innerLines counts the line breaks within the current record.
	innerLines int64
	// err is why there is nothing after data.
	err error
}

// fill makes data longer. It returns false at the end of the text.
func (w *window) fill() bool {
	for w.err == nil {
		if len(w.data) == cap(w.data) {
			w.data = append(make([]byte, 0, max(chunkBytes, 2*len(w.data))), w.data...)
		}
		var n int
		n, w.err = w.source.Read(w.data[len(w.data):cap(w.data)])
		if w.data = w.data[:len(w.data)+n]; n > 0 {
			return true
		}
	}
	return false
}

// has reports whether there is a byte at index i, and reads on if need be.
func (w *window) has(i int) bool {
	for i >= len(w.data) {
		if !w.fill() {
			return false
		}
	}
	return true
}

func (w *window) skip(n int) {
	w.data, w.position = w.data[n:], w.position+int64(n)
}

// shed lets go of the first scanned bytes of a record that is too long. It returns how many are left.
func (w *window) shed(scanned int) int {
	if scanned <= w.limit+lookahead {
		return scanned
	}
	w.keepHead()
	w.skip(scanned)
	return 0
}

func (w *window) keepHead() {
	if w.head == nil {
		w.head = bytes.Clone(w.data[:min(headBytes, w.limit)])
	}
}

// lineEnd returns the index of the first line break from index i on, or that of the end of the text.
func (w *window) lineEnd(i int) int {
	for {
		if at := bytes.IndexByte(w.data[i:], w.lineBreak); at >= 0 {
			return i + at
		}
		if i = w.shed(len(w.data)); !w.fill() {
			return i
		}
	}
}

// pastBlanks returns the index of the first byte from i on that is no blank, and that byte. The end
// of the text counts as a line feed.
func (w *window) pastBlanks(i int) (int, byte) {
	for stop := i + lookahead; w.has(i); i++ {
		if c := w.data[i]; i == stop || c != ' ' && c != '\t' && c != '\r' {
			return i, c
		}
	}
	return i, '\n'
}
