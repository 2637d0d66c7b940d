package filerecords

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// split returns "line:value" for each record, with JSON compacted and a "!" before a record that has an error.
func split(t *testing.T, file io.Reader, opts Options) (records []string) {
	t.Helper()
	r, err := NewReader(file, opts)
	for err == nil {
		var record Record
		if record, err = r.Next(); err != nil {
			break
		}
		var compact bytes.Buffer
		if record.Err != nil {
			compact.WriteString("!")
		} else if json.Compact(&compact, record.Value) != nil {
			compact.Write(record.Value)
		}
		if records = append(records, fmt.Sprint(record.Line, ":", &compact)); record.Number != int64(len(records)) {
			t.Errorf("record %d has number %d", len(records), record.Number)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return records
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestSplitsEveryWayOfSaving(t *testing.T) {
	long := strings.Repeat("x", 3*chunkBytes)
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"empty":            {"\n \n", nil},
		"empty array":      {"[ ]\n", nil},
		"lines":            {"{\"a\":1}\n\n  \n{\"a\":\"}{\"} \n", []string{`1:{"a":1}`, `4:{"a":"}{"}`}},
		"one line":         {"{\"a\":1}{\"a\":2} {\"a\":3}\n", []string{`1:{"a":1}`, `1:{"a":2}`, `1:{"a":3}`}},
		"array":            {`[{"a":"\"],\\"},7,{"b":[{},{}]}]` + "\n", []string{`1:{"a":"\"],\\"}`, "1:7", `1:{"b":[{},{}]}`}},
		"pretty array":     {"[\n  {\n    \"a\": [\n      {}\n    ]\n  },\n  null,\n  {}\n]\n", []string{`2:{"a":[{}]}`, "7:null", "8:{}"}},
		"array cut short":  {"[\n{\"a\":1},", []string{`2:{"a":1}`, "2:!"}},
		"bad in an array":  {"[\n {\"a\":\"x,\n {\"a\":2}\n]\n", []string{`2:{"a":"x,`, `3:{"a":2}`}},
		"pretty":           {"{\n  \"a\": 1\n}\n{\n\n  \"a\": 2\n}\n", []string{`1:{"a":1}`, `4:{"a":2}`}},
		"pretty, cut":      {"{\n \"a\": [\n{\n \"a\": 2\n}\n", []string{"1:{\n \"a\": [", `3:{"a":2}`}},
		"unindented":       {"{\n\"a\": [\n{\n},\n1\n]\n}\n{}\n", []string{`1:{"a":[{},1]}`, "8:{}"}},
		"cut lines":        {"{\"a\":\n{\"b\":\"x\noops\n{\n{}\n[1]\n{} x\n", []string{`1:{"a":`, `2:{"b":"x`, "3:oops", "4:{", "5:{}", "6:[1]", "7:{} x"}},
		"title":            {"export\n{}\n{}\n", []string{"1:export", "2:{}", "3:{}"}},
		"joined files":     {"{}\n\ufeff{}\n", []string{"1:{}", "2:{}"}},
		"text":             {"[10:00] up\n\n  at main\n{ x\n", []string{"1:[10:00] up", "3:  at main", "4:{ x"}},
		"stray controls":   {"a\x00\rb\nc\n", []string{"1:a\x00\rb", "2:c"}},
		"CR":               {"a\r\rb\r", []string{"1:a", "3:b"}},
		"long line":        {"{}\n{\"a\":\"" + long + "\"}\n{}\n", []string{"1:{}", "2:!", "3:{}"}},
		"long text":        {"a\n" + long + "\nb\n" + long[:101] + "\n" + long, []string{"1:a", "2:!", "3:b", "4:!", "5:!"}},
		"long in an array": {"[{\"a\":\n \"" + long + "\"},{}]\n", []string{"1:!", "2:{}"}},
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.text)
		for form, saved := range map[string]string{
			"clean": c.text, "mark": "\ufeff" + c.text, "CRLF": strings.ReplaceAll(c.text, "\n", "\r\n"),
			"no final newline": strings.TrimSuffix(c.text, "\n"), "gzip": gzipped(c.text), "UTF-16": utf16,
		} {
			for _, file := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
				if got := split(t, file, Options{MaxBytes: 100}); !slices.Equal(got, c.want) {
					t.Errorf("%s, %s: got %.80q, want %q", name, form, got, c.want)
				}
			}
		}
	}
}

func TestRefusesWhatIsNotText(t *testing.T) {
	if _, err := NewReader(strings.NewReader("PK\x03\x04\x14\x00\x00"), Options{MaxBytes: 100}); !errors.Is(err, ErrBinary) {
		t.Errorf("got %v", err)
	}
}

func TestATruncatedArchiveGivesNoPartialRecord(t *testing.T) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "line %d.\n", i*i)
	}
	packed := gzipped(text.String())
	r, err := NewReader(strings.NewReader(packed[:len(packed)/2]), Options{MaxBytes: 100})
	for err == nil {
		var record Record
		if record, err = r.Next(); err == nil && !bytes.HasSuffix(record.Value, []byte(".")) {
			t.Errorf("got the partial record %q", record.Value)
		}
	}
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func FuzzReaderEndsAndMovesForward(f *testing.F) {
	f.Add("[{\"a\":\n1},\n{\"b\":\"\\\"\"}]\n{}x")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := NewReader(strings.NewReader(text), Options{MaxBytes: 16})
		for last := (Record{}); err == nil; {
			var record Record
			if record, err = r.Next(); err == nil && (record.Line < last.Line || record.End <= last.End && record.Err == nil) {
				t.Fatalf("%+v follows %+v", record, last)
			}
			last = record
		}
	})
}
