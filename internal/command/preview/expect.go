package preview

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// maxExpectedBytes has room for all that explode can make of one message.
const maxExpectedBytes = 256 << 20

// Expected is the results that an earlier preview printed as JSON.
type Expected struct {
	results []string
}

// ReadExpected takes the results in any layout.
func ReadExpected(file io.Reader) (*Expected, error) {
	var e Expected
	err := eachEntry(file, filerecords.Options{Format: filerecords.JSON, MaxBytes: maxExpectedBytes}, func(_ *filerecords.Reader, entry filerecords.Record) error {
		if entry.Err != nil {
			return fmt.Errorf("line %d: %w", entry.Line, entry.Err)
		}
		if !json.Valid(entry.Value) || !gjson.GetBytes(entry.Value, "outcome").Exists() {
			return fmt.Errorf("line %d is not a result; make the file with kebridge preview --json", entry.Line)
		}
		result, err := sjson.Delete(string(entry.Value), "steps")
		e.results = append(e.results, result)
		return err
	})
	return &e, err
}

// Next compares a result with the next expected one, which is each Change's Before. Steps do not count.
func (e *Expected) Next(result Result) ([]Change, error) {
	if len(e.results) == 0 {
		return []Change{{Field: "outcome", After: jsonscan.AppendString(nil, result.Outcome)}}, nil
	}
	result.Steps = nil
	got, err := terminal.JSONLine(result)
	want := e.results[0]
	e.results = e.results[1:]
	return appendChanges(nil, "", gjson.Parse(want), gjson.Parse(got)), err
}

// Left counts the expected results that no message has been compared with.
func (e *Expected) Left() int { return len(e.results) }
