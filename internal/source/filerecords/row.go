package filerecords

import (
	"bytes"
	"errors"
	"fmt"
)

// This file finds the cells of a table's rows. encoding/csv would take any amount of memory for a
// quote that is never closed, and lose the rows after it.

var errBadQuote = errors.New("a quoted cell is not closed, or has a quote inside that is not doubled")

// dialect is how a table is written.
type dialect struct {
	separator byte
	// padded is set if a space follows each separator.
	padded bool
}

// row is the cells at the start of a window. One that is too long may lack some.
type row struct {
	cells [][]byte
	// length is that of the row's text, without its line break.
	length int
	// err costs this row only.
	err error
}

// extent counts the cells up to the last one that is not blank.
func (r *row) extent() int {
	count := len(r.cells)
	for count > 0 && len(bytes.TrimSpace(r.cells[count-1])) == 0 {
		count--
	}
	return count
}

// find returns the index of the first c from i on. Without one it returns the end of the data, at
// the end of the text or past the limit.
func (w *window) find(c byte, i int) int {
	for {
		if at := bytes.IndexByte(w.data[i:], c); at >= 0 {
			return i + at
		}
		if i = len(w.data); i > w.limit+lookahead || !w.fill() {
			return i
		}
	}
}

// readRow leaves the row in the window. It fails where it cannot tell how the table goes on.
func (w *window) readRow(d dialect, into *row) error {
	*into = row{cells: into.cells[:0], length: w.lineEnd(0)}
	if w.head != nil || into.length > w.limit+len("\r") {
		return nil
	}
	for i := 0; i <= into.length; {
		for d.padded && i < into.length && w.data[i] == ' ' {
			i++
		}
		if i < into.length && w.data[i] == '"' {
			closing, next := w.closingQuote(i, d.separator)
			if closing > w.limit {
				return fmt.Errorf("a quoted cell goes on for over %d bytes; close its quote, or raise sinkConfig.bulk.maxMessageBytes", w.limit)
			}
			if closing > 0 {
				if next > into.length {
					into.length = w.lineEnd(next)
				}
				if w.head != nil {
					return nil
				}
				into.cells, i = append(into.cells, w.unquote(w.data[i+1:closing])), next+1
				continue
			}
			if d.separator != '\t' { // most writers of TSV know no quotes
				into.err = errBadQuote
				return nil
			}
		}
		cell, _, more := bytes.Cut(w.data[i:into.length], []byte{d.separator})
		if i += len(cell) + 1; !more {
			cell = bytes.TrimRight(cell, "\r")
		}
		into.cells = append(into.cells, cell)
	}
	return nil
}

// closingQuote returns the index of the quote that closes the one at index i, and that of the separator or
// line break after it. closing is 0 if the cell is not closed rightly, and past the limit if that is in the way.
func (w *window) closingQuote(i int, separator byte) (closing, next int) {
	for closing = w.find('"', i+1); closing <= w.limit && w.has(closing+1) && w.data[closing+1] == '"'; {
		closing = w.find('"', closing+2)
	}
	switch {
	case closing > w.limit:
		return closing, closing
	case closing == len(w.data):
		return 0, 0
	}
	for next = closing + 1; w.has(next) && w.data[next] != separator && w.data[next] != w.lineBreak; next++ {
		if c := w.data[next]; c != ' ' && c != '\r' || next > closing+lookahead {
			return 0, 0
		}
	}
	return closing, next
}

func (w *window) unquote(cell []byte) []byte {
	if bytes.IndexByte(cell, '"') < 0 && bytes.IndexByte(cell, '\r') < 0 {
		return cell
	}
	lineEnding := "\r\n"
	if w.lineBreak == '\r' {
		lineEnding = "\r"
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`)), []byte(lineEnding), []byte("\n"))
}
