package filerecords

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// This file turns the rows of CSV and TSV into objects.

// sampleRows is how many rows show a table's separator and its width.
const sampleRows = 40

// table is what a Reader knows of CSV or TSV.
type table struct {
	dialect
	// header has the header's cells, keys the name of each as JSON with its colon, and line its place.
	header, keys []string
	line         int64
	// row is the current one, and object the memory in which its JSON is made.
	row    row
	object []byte
}

// HeaderLine returns the line of a table's header, or 0.
func (r *Reader) HeaderLine() int64 {
	if r.table == nil {
		return 0
	}
	return r.table.line
}

var (
	// separatorLine is how a file tells Excel its separator.
	separatorLine     = regexp.MustCompile(`^"?(?i:sep)=([[:ascii:]])"?[\r\n]`)
	firstLineEndsInCR = regexp.MustCompile(`^[^\r\n]*\r+[^\r\n]`)
	// figure is a number, a date or a time.
	figure = regexp.MustCompile(`^[-+]?\d[-+\d.,:/ TZ]*$`)
)

// readHeader passes over titles and notes, which are far narrower than the table.
func (r *Reader) readHeader() error {
	separators := "\t;|,"
	if r.opts.Format == TSV {
		separators = "\t"
	} else if r.format == TSV {
		separators += "\t" // for a single column
	}
	sample := r.sample()
	if firstLineEndsInCR.Match(sample) {
		r.lineBreak = '\r' // though a cell may have a line feed
	}
	if named := separatorLine.FindSubmatch(sample); named != nil {
		separators = string(named[1])
		r.take(r.lineEnd(0))
	}
	t := new(table)
	r.table = t
	width := t.chooseSeparator(window{data: r.sample(), err: io.EOF, limit: sniffBytes, lineBreak: r.lineBreak}, separators)
	for t.header == nil && r.has(0) {
		if err := r.nextRow(); err != nil {
			return err
		}
		var names []string
		for _, cell := range t.row.cells[:t.row.extent()] {
			names = append(names, string(cell))
		}
		switch text := r.take(t.row.length); {
		case text.Err != nil || t.row.err != nil:
			return fmt.Errorf("line %d: %w", text.Line, errors.Join(text.Err, t.row.err))
		case 2*len(names) <= width, width > 1 && bytes.HasPrefix(text.Value, []byte("# ")) && len(names) != width:
		case !utf8.Valid(text.Value):
			return fmt.Errorf("line %d: %w", text.Line, ErrNotUTF8)
		case figure.MatchString(names[0]):
			return fmt.Errorf("line %d begins with a number or a date, so it is no header; add a line that names the columns, or pass --format text", text.Line)
		default:
			t.line = text.Line
			t.name(names, text.Value)
		}
	}
	if errors.Is(r.err, io.EOF) || t.header != nil {
		return nil
	}
	return r.err
}

// chooseSeparator takes the one that gives the most rows one number of cells: the first between equals,
// and the last for a single column. It returns how many cells such a row usually fills.
func (t *table) chooseSeparator(sample window, separators string) (width int) {
	t.separator = separators[len(separators)-1]
	best := []int{}
	for _, separator := range []byte(separators) {
		if extents := sample.usualExtents(separator); len(extents) > len(best) {
			t.separator, best = separator, extents
		}
	}
	if slices.Sort(best); len(best) == 0 {
		return 1
	}
	return best[len(best)/2]
}

// usualExtents returns the extent of each of the first rows that has the usual number of cells. It
// returns none if most rows lack the separator, which is then a part of some values.
func (w window) usualExtents(separator byte) (usual []int) {
	var (
		byCells     = make(map[int][]int)
		next        row
		rows, split int
	)
	for rows < sampleRows && len(w.data) > 0 && w.readRow(dialect{separator: separator, padded: true}, &next) == nil {
		cells, extent := len(next.cells), next.extent()
		if extent > 0 || next.err != nil {
			rows++
		}
		if extent > 0 && next.err == nil && cells > 1 {
			if split, byCells[cells] = split+1, append(byCells[cells], extent); len(byCells[cells]) >= len(usual) {
				usual = byCells[cells]
			}
		}
		w.skip(min(next.length+1, len(w.data)))
	}
	if 2*split < rows {
		return nil
	}
	return usual
}

// name gives each column a name of its own, from the header's cells and its text.
func (t *table) name(cells []string, text []byte) {
	t.header = cells
	t.padded = len(cells) > 1 && bytes.Count(text, []byte{t.separator, ' '}) >= len(cells)-1
	uses := make(map[string]int)
	for i, cell := range cells {
		name := strings.Join(strings.Fields(cell), " ")
		if name == "" {
			name = fmt.Sprintf("column_%d", i+1)
		}
		for uses[name]++; uses[name] > 1; uses[name]++ {
			name = fmt.Sprintf("%s_%d", name, uses[name])
		}
		t.keys = append(t.keys, string(jsonscan.AppendString(nil, name))+":")
	}
}

// nextRow reads the row that the window starts with.
func (r *Reader) nextRow() error {
	t := r.table
	if r.has(0) && r.data[0] == byteOrderMark[0] && r.has(2) && bytes.HasPrefix(r.data, []byte(byteOrderMark)) { // files were joined
		r.skip(len(byteOrderMark))
	}
	d := t.dialect
	d.padded = d.padded || t.header == nil
	if err := r.readRow(d, &t.row); err != nil {
		return fmt.Errorf("line %d: %w", r.line, err)
	}
	r.innerLines += int64(bytes.Count(r.data[:t.row.length], []byte{r.lineBreak}))
	return nil
}

// takeRow removes the current row from the window. It gives a blank record for an empty row, and for the header once more.
func (r *Reader) takeRow() Record {
	t := r.table
	cells, extent, err := t.row.cells, t.row.extent(), t.row.err
	var object []byte
	switch {
	case err != nil:
	case !utf8.Valid(r.data[:t.row.length]):
		err = ErrNotUTF8
	case extent == 0, slices.EqualFunc(cells[:extent], t.header, func(cell []byte, name string) bool { return string(cell) == name }):
	case extent > len(t.keys) || len(cells) < len(t.keys):
		err = fmt.Errorf("the row has %d cells, and the header on line %d has %d", max(extent, min(len(cells), len(t.keys))), t.line, len(t.keys))
	default:
		object = t.objectOf(cells)
	}
	record := r.take(t.row.length)
	if record.Err == nil {
		if record.Err = err; err == nil {
			record.Value = object
		}
	}
	return record
}

// objectOf has each cell as text, since only the user knows whether 007 or 1.10 is a number.
func (t *table) objectOf(cells [][]byte) []byte {
	object := t.object[:0]
	object = append(object, '{')
	for i, key := range t.keys {
		if object = append(object, key...); len(cells[i]) == 0 {
			object = append(object, "null,"...)
		} else {
			object = append(jsonscan.AppendString(object, string(cells[i])), ',')
		}
	}
	object[len(object)-1] = '}'
	t.object = object
	return bytes.Clone(object)
}
