package filerecords

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"
)

// sniffBytes is how much of a file decides its format, unless its first value does.
const sniffBytes = 64 << 10

const byteOrderMark = "\ufeff"

// format returns Auto if only the file's content can tell.
func (o Options) format() Format {
	if o.Format != "" && o.Format != Auto {
		return o.Format
	}
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(o.Name), ".gz")) {
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	default:
		return cmp.Or(o.Assumed, Auto)
	}
}

// sniff settles the format.
func (r *Reader) sniff() error {
	start := 0
	for start < sniffBytes && r.has(start) && isSpace(r.data[start]) {
		start++
	}
	if !r.has(start) {
		if r.format == Auto {
			r.format = JSON
		}
		if errors.Is(r.err, io.EOF) {
			return nil
		}
		return r.err
	}
	if r.format == Auto || r.format == JSON {
		if r.arrays = r.opensArray(start); r.arrays || r.data[start] == '{' {
			r.format = JSON
		}
	}
	if r.format == Auto {
		r.format = prevailingFormat(r.sample())
	}
	if isBinary(r.data[:min(len(r.data), headBytes)]) {
		return ErrBinary
	}
	if r.format != JSON && r.nearLineEnd() < 0 && bytes.IndexByte(r.data, '\r') >= 0 {
		r.lineBreak = '\r' // elsewhere, a lone one is part of its message
	}
	return nil
}

func (r *Reader) sample() []byte {
	r.has(sniffBytes)
	return r.data[:min(len(r.data), sniffBytes)]
}

// isBinary lets text have a stray control character. In packed data, one byte in nine is one.
func isBinary(sample []byte) bool {
	controls := 0
	for _, c := range sample {
		if c < ' ' && !isSpace(c) && c != '\x1b' {
			controls++
		}
	}
	return controls > 1+len(sample)/16
}

// prevailingFormat keeps a title or a damaged first line from turning a file of JSON into text.
func prevailingFormat(sample []byte) Format {
	lead := 0
	for line := range bytes.Lines(sample) {
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0:
		case line[0] == '{' || line[0] == '}' || line[0] == '"' && bytes.Contains(line, []byte(`":`)):
			lead++
		default:
			lead--
		}
	}
	if lead >= 0 {
		return JSON
	}
	return Text
}

// opensArray tells an array at index i from a line such as "[2026-01-05 10:00] started".
func (r *Reader) opensArray(i int) bool {
	if r.data[i] != '[' {
		return false
	}
	_, next := r.pastBlanks(i + 1)
	return next == '{' || next == ']' || next == '"' || next == '\n'
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }
