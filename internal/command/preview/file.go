package preview

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// File describes a file of messages.
type File struct {
	// Topic and Timestamp are those of a record that gives none.
	Topic     string
	Timestamp time.Time
	// Text makes each line a value. Records makes each entry a whole record, with key and headers.
	Text, Records bool
	// MaxBytes is the size of the largest entry.
	MaxBytes int
}

// Read calls visit for each message of the file. Offsets count from 0.
func (f File) Read(file io.Reader, visit func(Input) error) error {
	format := filerecords.Auto
	if f.Records {
		format = filerecords.JSON
	} else if f.Text {
		format = filerecords.Text
	}
	return eachEntry(file, filerecords.Options{Format: format, MaxBytes: f.MaxBytes}, func(entry filerecords.Record) error {
		in := Input{Line: entry.Line, Decoded: true, Record: flow.Record{
			Position: transform.Position{Topic: f.Topic, Offset: entry.Number - 1}, Timestamp: f.Timestamp, Value: entry.Value,
		}}
		if f.Records {
			if err := readRecord(entry.Value, &in); err != nil {
				return fmt.Errorf("line %d: %w", entry.Line, err)
			}
		}
		return visit(in)
	})
}

func eachEntry(file io.Reader, opts filerecords.Options, visit func(filerecords.Record) error) error {
	reader, err := filerecords.NewReader(file, opts)
	for err == nil {
		var entry filerecords.Record
		if entry, err = reader.Next(); errors.Is(err, io.EOF) {
			return nil
		}
		if errors.Is(entry.Err, filerecords.ErrTooLong) {
			return fmt.Errorf("line %d: the entry is larger than %d bytes; see sinkConfig.bulk.maxMessageBytes", entry.Line, opts.MaxBytes)
		}
		if entry.Err != nil {
			return fmt.Errorf("line %d: %w", entry.Line, entry.Err)
		}
		if err == nil {
			err = visit(entry)
		}
	}
	return err
}
