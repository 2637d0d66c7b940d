// Package filerecords splits a file into records, in flat memory. It reads JSON Lines, JSON arrays,
// pretty-printed objects one after another and text logs, plain or gzipped. It does not validate
// JSON: a damaged record comes out as it is, and the records around it are unharmed.
package filerecords

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format says what a record is.
type Format string

// The formats.
const (
	// Auto, like the empty Format, decides between JSON and Text by how the file begins.
	Auto Format = "auto"
	// JSON has a record for each value at the top level, or in an array at the top level.
	JSON Format = "json"
	// Text has a record for each line that is not blank.
	Text Format = "text"
)

// Options are the settings of a Reader.
type Options struct {
	Format Format
	// MaxBytes is the size of the largest record.
	MaxBytes int
}

// Record is one record of a file.
type Record struct {
	// Value is the same whatever the file's line endings and blank lines. The caller may keep it.
	Value []byte
	// Number counts records, and Line is where this one starts. Both begin at 1.
	Number, Line int64
	// End is the byte position after the record, in the text as unpacked and decoded.
	End int64
	// Err says why Value is not the whole record. It costs this record only.
	Err error
}

func (r *Record) blank() bool { return r.Err == nil && len(bytes.TrimSpace(r.Value)) == 0 }

var (
	// ErrTooLong is a Record's Err when its Value is only the start of it.
	ErrTooLong = errors.New("the record is too long")
	// ErrUnclosedArray is the Err of a last Record that stands for the missing end of an array.
	ErrUnclosedArray = errors.New("the file ends before its array does, so it may have been cut short")
	// ErrBinary refuses a file that is not text.
	ErrBinary = errors.New("it is not text; give JSON or text in UTF-8, plain or gzipped")
)

// Reader yields the records of one file.
type Reader struct {
	window
	format Format
	number int64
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
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	r := &Reader{window: window{source: text, limit: opts.MaxBytes, lineBreak: '\n'}, format: opts.Format, line: 1, lineSearch: chunkBytes}
	return r, r.sniff()
}

// Format returns JSON or Text.
func (r *Reader) Format() Format { return r.format }

// Position returns how many bytes of text are behind the reader.
func (r *Reader) Position() int64 { return r.position }

// Next returns the next record, or io.EOF after the last. Any other error ends the file too.
func (r *Reader) Next() (Record, error) {
	for {
		var length int
		if r.format == Text {
			length = r.lineEnd(0)
		} else if r.skipToValue() {
			length = r.valueEnd()
		}
		if length == len(r.data) && r.err != nil && !errors.Is(r.err, io.EOF) {
			return Record{}, r.err // what is left was cut off by the error
		}
		if len(r.data) == 0 && r.head == nil {
			return r.end()
		}
		record := r.take(length)
		if !record.blank() {
			r.number++
			record.Number = r.number
			return record, nil
		}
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
