// Package filerecords splits a file into records, in flat memory. It reads JSON Lines, JSON arrays,
// pretty-printed objects one after another, elasticdump's files, CSV, TSV and text logs, plain or gzipped.
// It does not validate JSON: a damaged record comes out as it is, and the records around it are unharmed.
package filerecords

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Format says what a record is.
type Format string

// The formats.
const (
	// Auto, like the empty Format, goes by the file's name, and then by how it begins.
	Auto Format = "auto"
	// JSON has a record for each value at the top level, or in an array at the top level.
	JSON Format = "json"
	// Text has a record for each line that is not blank.
	Text Format = "text"
	// CSV has an object for each row below a header. TSV is CSV whose separator is known to be a tab.
	CSV Format = "csv"
	TSV Format = "tsv"
	// Elasticdump is what Auto makes of JSON whose records are an engine's hits.
	Elasticdump Format = "elasticdump"
)

// Options are the settings of a Reader.
type Options struct {
	Format Format
	// Name is the file's, and Assumed the format if that tells none. Both are optional.
	Name    string
	Assumed Format
	// Charset is that of a file without a byte order mark. It is nil for UTF-8.
	Charset encoding.Encoding
	// RawText is set if a line of text is to be a message as it is, and not in an object.
	RawText bool
	// MaxBytes is the size of the largest record.
	MaxBytes int
}

// Record is one record of a file.
type Record struct {
	// Value is the same whatever the file's line endings and blank lines. The caller may keep it.
	Value []byte
	// Key is the id of a dumped document.
	Key []byte
	// Number counts records, and Line is where this one starts. Both begin at 1.
	Number, Line int64
	// End is the byte position after the record, in the text as unpacked and decoded.
	End int64
	// Err says why Value is only a part of the record, or its text and no message. It costs this record only.
	Err error
}

func (r *Record) blank() bool { return r.Err == nil && len(bytes.TrimSpace(r.Value)) == 0 }

var (
	// ErrNotUTF8 refuses a table or, as a Record's Err, a row.
	ErrNotUTF8 = errors.New(`the text is not valid UTF-8; save the file as UTF-8, or set sourceConfig.charset, as to "windows-1252"`)
	errGarbled = errors.New("the record has bytes that sourceConfig.charset lacks")
	// ErrTooLong is a Record's Err when its Value is only the start of it.
	ErrTooLong = errors.New("the record is too long")
	// ErrUnclosedArray is the Err of a last Record that stands for the missing end of an array.
	ErrUnclosedArray = errors.New("the file ends before its array does, so it may have been cut short")
	// ErrBinary refuses a file that is not text.
	ErrBinary = errors.New("it is not text; give JSON, CSV or text, plain or gzipped")
)

// Reader yields the records of one file.
type Reader struct {
	window
	opts   Options
	format Format
	// table is nil unless the format is CSV or TSV.
	table *table
	// mayBeDump is set until the first object has shown whether the format is Elasticdump.
	mayBeDump bool
	number    int64
	// line is the number of the line that the window starts in, and indent the white space before it there.
	line   int64
	indent int
	// arrays is set for a file that begins with an array, and inArray between its brackets.
	arrays, inArray bool
	// lineSearch is how far to look for the end of a line before a value is scanned instead.
	lineSearch int
}

// NewReader reads as much of file as it takes to tell what is in it.
func NewReader(file io.Reader, opts Options) (*Reader, error) {
	buffered := bufio.NewReaderSize(file, chunkBytes)
	file = buffered
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("unpack it: %w", err)
		}
	}
	var unmarked transform.Transformer = transform.Nop
	if opts.Charset != nil {
		unmarked = opts.Charset.NewDecoder()
	}
	text := transform.NewReader(file, unicode.BOMOverride(unmarked))
	r := &Reader{window: window{source: text, limit: opts.MaxBytes, lineBreak: '\n'}, opts: opts, format: opts.format(), line: 1, lineSearch: chunkBytes}
	if err := r.sniff(); err != nil {
		return nil, err
	}
	if r.format == CSV || r.format == TSV {
		return r, r.readHeader()
	}
	r.mayBeDump = r.format == JSON && opts.Format != JSON
	return r, nil
}

// Format is never Auto. JSON may still turn into Elasticdump.
func (r *Reader) Format() Format { return r.format }

// Message returns a record's value as a pipeline takes it. A line that is not UTF-8 stays as it is,
// to become a dead letter with its bytes intact.
func (r *Reader) Message(record *Record) []byte {
	if r.format != Text || r.opts.RawText || record.Err != nil || !utf8.Valid(record.Value) {
		return record.Value
	}
	const opening = `{"message":`
	document := append(make([]byte, 0, len(opening)+len(record.Value)+len(`""}`)), opening...)
	return append(jsonscan.AppendString(document, string(record.Value)), '}')
}

// Position returns how many bytes of text are behind the reader.
func (r *Reader) Position() int64 { return r.position }

// Next returns the next record, or io.EOF after the last. Any other error ends the file too.
func (r *Reader) Next() (Record, error) {
	for {
		length, err := r.recordEnd()
		if length == len(r.data) && r.err != nil && !errors.Is(r.err, io.EOF) {
			return Record{}, r.err // what is left was cut off by the error
		} else if err != nil {
			return Record{}, err
		}
		if len(r.data) == 0 && r.head == nil {
			return r.end()
		}
		var record Record
		if r.table == nil {
			record = r.take(length)
		} else if record = r.takeRow(); r.number == 0 && errors.Is(record.Err, ErrNotUTF8) {
			// Ids depend on the first record, so an import with the right charset would store the other rows twice.
			return Record{}, fmt.Errorf("line %d: %w", record.Line, record.Err)
		}
		if record.blank() {
			continue
		}
		r.number++
		record.Number = r.number
		if r.opts.Charset != nil && record.Err == nil && decode.Garbled(record.Value, r.opts.Charset) {
			record.Err = errGarbled
		}
		if r.mayBeDump || r.format == Elasticdump {
			err = r.openHit(&record)
		}
		return record, err
	}
}

// recordEnd returns the length of the next record, which the window then starts with.
func (r *Reader) recordEnd() (int, error) {
	switch {
	case r.table != nil:
		err := r.nextRow()
		return r.table.row.length, err
	case r.format == Text:
		return r.lineEnd(0), nil
	case r.skipToValue():
		return r.valueEnd(), nil
	default:
		return 0, nil
	}
}

func (r *Reader) end() (Record, error) {
	if !r.inArray {
		return Record{}, io.EOF
	}
	r.inArray = false
	r.number++
	return Record{Value: []byte{}, Number: r.number, Line: r.line, End: r.position, Err: ErrUnclosedArray}, nil
}

// take removes a record of the given length from the window, with the line ending after it.
func (r *Reader) take(length int) Record {
	record := Record{Value: bytes.TrimSuffix(r.data[:length:length], []byte("\r")), Line: r.line}
	if r.format == Text {
		record.Value = bytes.TrimPrefix(record.Value, []byte(byteOrderMark))
	}
	if r.head != nil || len(record.Value) > r.limit {
		r.keepHead()
		record.Value, record.Err = r.head, fmt.Errorf("%w: the limit is %d bytes", ErrTooLong, r.limit)
	}
	if r.innerLines > 0 && record.Err == nil {
		record.Value = tidyLines(record.Value)
	}
	r.line += r.innerLines
	r.head, r.innerLines = nil, 0
	if length < len(r.data) && r.data[length] == r.lineBreak {
		length++
		r.line, r.indent = r.line+1, 0
	}
	r.skip(length)
	record.End = r.position
	return record
}

// tidyLines drops blank lines and carriage returns from a value of several lines, in place.
func tidyLines(value []byte) []byte {
	tidy := value[:0]
	for line := range bytes.Lines(value) {
		if line = bytes.TrimRight(line, " \t\r\n"); len(line) == 0 {
			continue
		}
		if len(tidy) > 0 {
			tidy = append(tidy, '\n')
		}
		tidy = append(tidy, line...)
	}
	return tidy
}
