package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// A batch is passed on at either size, and before each read that may have to wait.
const (
	batchRecords = 256
	batchBytes   = 256 << 10
)

// batch is a run of a file's records.
type batch struct {
	records []flow.Record
	// format is empty if the file could not be opened.
	format filerecords.Format
	place  place
	// end is set in the last batch: to io.EOF, or to why the file cannot be read further.
	end error
}

// reading is the goroutine that reads one file. A read from a pipe cannot be interrupted, so nothing waits for it.
type reading struct {
	ctx     context.Context
	opts    *Options
	content io.Reader
	passed  func(bytes int64)
	out     chan<- batch

	batch batch
	bytes int
	topic string
	path  []byte
	// headers and digits are the unused part of the memory for the batch's headers.
	headers []transform.Header
	digits  []byte
	// spare holds the lists of the last two batches.
	spare [2][]flow.Record
}

func (im *Importer) read(ctx context.Context, f *file, out chan<- batch) {
	r := &reading{ctx: ctx, opts: &im.opts, content: im.opts.Stdin, passed: im.OnProgress, out: out, path: []byte(f.path)}
	r.batch.end = withoutPath(r.readAll(f))
	r.send()
}

func (r *reading) readAll(f *file) error {
	if f.given != stdinPath {
		opened, err := os.Open(f.given)
		if err != nil {
			return err
		}
		defer opened.Close()
		if r.content = opened; r.opts.Status != nil && !f.piped {
			r.content = io.LimitReader(opened, f.info.Size()) // what the status describes
		}
	}
	records, err := filerecords.NewReader(r, filerecords.Options{Format: formatOf(f.path, r.opts.Format), MaxBytes: r.opts.MaxRecordBytes})
	if err != nil {
		return err
	}
	for r.batch.format = records.Format(); r.ctx.Err() == nil; {
		record, err := records.Next()
		if errors.Is(err, io.EOF) {
			r.batch.place.position = records.Position()
			return io.EOF
		} else if err != nil {
			return fmt.Errorf("cannot read on after %d records: %w", r.batch.place.rows, withoutPath(err))
		}
		if r.topic == "" {
			r.topic = topicOf(f, record.Value, r.opts.ValuesHidden)
		}
		if r.batch.place = (place{record.Number, record.End}); record.End > f.resumeAt {
			r.add(&record)
		}
	}
	return r.ctx.Err()
}

// formatOf takes a name's word for it that a file holds JSON.
func formatOf(path string, asked filerecords.Format) filerecords.Format {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	if asked != filerecords.Text && slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) {
		return filerecords.JSON
	}
	return asked
}

// Read passes on what is gathered first, so that a slow pipe delays no record.
func (r *reading) Read(p []byte) (int, error) {
	if len(r.batch.records) > 0 {
		r.send()
	}
	n, err := r.content.Read(p)
	r.passed(int64(n))
	return n, err
}

func (r *reading) add(record *filerecords.Record) {
	value := record.Value
	// A line that is not UTF-8 stays as it is, to become a dead letter with its bytes intact.
	if r.batch.format == filerecords.Text && !r.opts.DecodesText && record.Err == nil && utf8.Valid(value) {
		const opening = `{"message":`
		document := append(make([]byte, 0, len(opening)+len(value)+len(`""}`)), opening...)
		value = append(jsonscan.AppendString(document, string(value)), '}')
	}
	r.batch.records = append(r.batch.records, flow.Record{
		Position:  transform.Position{Topic: r.topic, Offset: record.Number},
		Timestamp: r.opts.Timestamp, Value: value, Headers: r.headersOf(record),
	})
	if r.bytes += len(value); r.bytes >= batchBytes || len(r.batch.records) == batchRecords {
		r.send()
	}
}

// headersOf takes memory for many records at a time.
func (r *reading) headersOf(record *filerecords.Record) []transform.Header {
	const count, mostDigits = 2, 19
	if len(r.headers) < count {
		r.headers = make([]transform.Header, count*batchRecords)
	}
	if cap(r.digits) < mostDigits {
		r.digits = make([]byte, 0, 8*batchRecords)
	}
	headers, line := r.headers[:count:count], strconv.AppendInt(r.digits, record.Line, 10)
	r.headers, r.digits = r.headers[count:], line[len(line):]
	headers[0], headers[1] = transform.Header{Key: fileHeader, Value: r.path}, transform.Header{Key: lineHeader, Value: slices.Clip(line)}
	if record.Err != nil {
		return append(headers, transform.Header{Key: damageHeader, Value: []byte(record.Err.Error())})
	}
	return headers
}

// send passes on the batch. The source holds at most two, one in the channel and one in hand, so
// the list from three batches ago is free again.
func (r *reading) send() {
	select {
	case r.out <- r.batch:
		r.batch.records, r.spare = r.spare[0][:0], [...][]flow.Record{r.spare[1], r.batch.records}
	case <-r.ctx.Done():
		r.batch.records = nil
	}
	r.bytes = 0
}
