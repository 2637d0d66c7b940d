package preview

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Files describes files of messages, which are found and read as for an import.
type Files struct {
	importer.Request
	Reading filerecords.Options
	// Topic, like the request's timestamp, is that of a record that gives none.
	Topic string
	// Records makes each entry a whole record, with key and headers.
	Records bool
}

// Read calls visit for each message. Offsets count from 0, through all the files.
func (f Files) Read(visit func(Input) error) error {
	var offset int64
	return importer.Each(f.Request, func(path, name string, content io.Reader) error {
		if f.Reading.Name = name; slices.Equal(f.Paths, []string{path}) {
			path = "" // there is no other
		}
		return eachEntry(content, f.Reading, func(reader *filerecords.Reader, entry filerecords.Record) error {
			in := Input{Origin: Origin{File: path, Line: entry.Line}, Damage: entry.Err, Decoded: true, Record: flow.Record{
				Position: transform.Position{Topic: f.Topic, Offset: offset}, Timestamp: f.Timestamp, Key: entry.Key, Value: reader.Message(&entry),
			}}
			offset++
			if in.Wrapped = reader.Format() == filerecords.Text && !f.Reading.RawText; f.Records {
				if err := readRecord(entry, &in); err != nil {
					return fmt.Errorf("line %d: %w", entry.Line, err)
				}
			}
			return visit(in)
		})
	})
}

func eachEntry(file io.Reader, opts filerecords.Options, visit func(*filerecords.Reader, filerecords.Record) error) error {
	reader, err := filerecords.NewReader(file, opts)
	for err == nil {
		var entry filerecords.Record
		if entry, err = reader.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(reader, entry)
		}
	}
	return err
}
