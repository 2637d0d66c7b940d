package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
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
	// headerLine is that of a table, or 0.
	headerLine int64
	place      place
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
	r := &reading{ctx: ctx, opts: &im.opts, passed: im.OnProgress, out: out, path: []byte(f.path)}
	r.batch.end = withoutPath(f.open(im.opts.Stdin, func(content io.Reader) error { return r.readAll(f, content) }))
	r.send()
}

func (r *reading) readAll(f *file, content io.Reader) error {
	if r.content = content; r.opts.Status != nil && !f.piped {
		r.content = io.LimitReader(content, f.info.Size()) // what the status describes
	}
	opts := r.opts.Reading
	opts.Name = f.path
	records, err := filerecords.NewReader(r, opts)
	if err != nil {
		return err
	}
	for r.batch.format, r.batch.headerLine = records.Format(), records.HeaderLine(); r.ctx.Err() == nil; {
		record, err := records.Next()
		if errors.Is(err, io.EOF) {
			r.batch.place.position = records.Position()
			return io.EOF
		} else if err != nil {
			return fmt.Errorf("cannot read on after %d records: %w", r.batch.place.rows, withoutPath(err))
		}
		if r.batch.format = records.Format(); r.topic == "" {
			r.topic, f.plainTopic = topicOf(f, record.Value, r.opts.ValuesHidden), topicOf(f, record.Value, false)
		}
		if r.batch.place = (place{record.Number, record.End}); record.End > f.resumeAt {
			r.add(&record, records.Message(&record))
		}
	}
	return r.ctx.Err()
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

func (r *reading) add(record *filerecords.Record, value []byte) {
	r.batch.records = append(r.batch.records, flow.Record{
		Position:  transform.Position{Topic: r.topic, Offset: record.Number},
		Timestamp: r.opts.Timestamp, Key: record.Key, Value: value, Headers: r.headersOf(record),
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
