package preview_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/preview"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
)

// read describes each record of a file on a line.
func read(text string, records bool) (string, error) {
	var lines []string
	files := preview.Files{Topic: "t", Records: records, Reading: filerecords.Options{MaxBytes: 200}}
	files.Paths, files.Stdin, files.Timestamp = []string{"-"}, strings.NewReader(text), time.UnixMilli(5)
	err := files.Read(func(in preview.Input) error {
		r := in.Record
		value := fmt.Sprintf("%q", r.Value)
		if r.Value == nil {
			value = "tombstone"
		}
		lines = append(lines, fmt.Sprintf("%s %d %q %s %s %t", r.Position, r.Timestamp.UnixMilli(), r.Key, r.Headers, value, in.Decoded))
		return nil
	})
	return strings.Join(lines, "\n"), err
}

func TestRecordsCarryAllThatKafkaWould(t *testing.T) {
	for text, want := range map[string]string{
		`{"value":""}`:                              `t/0@0 5 "" [] "" true`,
		`{"Key":7,"value":null}`:                    `t/0@0 5 "7" [] tombstone true`,
		`{"keyBase64":"AA==","valueBase64":"/w=="}`: `t/0@0 5 "\x00" [] "\xff" false`,
		`{"topic":"u","partition":2,"offset":"9","timestamp":"1970-01-01T01:00:01+01:00","headers":{"h":"v"},"key":{"id": 1},"value":{"n": 1}}`: `u/2@9 1000 "{\"id\":1}" [{h v}] "{\"n\":1}" true`,
		`{"topic":"u","partition":0,"offset":3,"tstype":"create","ts":7,"broker":1,"headers":["h","v"],"key":null,"payload":"words"}`:           `u/0@3 7 "" [{h v}] "words" true`,
	} {
		if got, err := read(text, true); err != nil || got != want {
			t.Errorf("%s:\ngot  %s, %v\nwant %s", text, got, err, want)
		}
	}
}

func TestABadRecordIsNamedByItsLine(t *testing.T) {
	for text, want := range map[string]string{
		`{"key":"a"}`:                                  "has no value",
		`{"valeu":1}`:                                  `did you mean "value"?`,
		`{"value":1,"timestamp":"today"}`:              "timestamp: must be",
		`{"value":1,"timestamp":"15m"}`:                "timestamp: must be",
		`{"value":1,"partition":-1}`:                   "partition: must be",
		`{"value":1,"headers":"a"}`:                    "headers: must be",
		`{"valueBase64":"!"}`:                          "valueBase64: illegal base64",
		`{"valueBase64":7}`:                            "valueBase64: illegal base64",
		`{"value":1,}`:                                 "not JSON",
		`{"value":"` + strings.Repeat("x", 200) + `"}`: "the limit is 200 bytes",
	} {
		if _, err := read(`{"value":1}`+"\n"+text, true); err == nil || !strings.HasPrefix(err.Error(), "standard input: line 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func TestValuesAreReadInAnyLayout(t *testing.T) {
	for _, text := range []string{"{\"n\":1}\n{\"n\":2}", "\ufeff[{\"n\":1},\r\n{\"n\":2}]\r\n", "{\n  \"n\": 1\n}\n\n{\n  \"n\": 2\n}\n", "one line\r\nanother\r\n"} {
		if got, err := read(text, false); err != nil || strings.Count(got, "\n") != 1 || !strings.Contains(got, "t/0@1 ") {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
