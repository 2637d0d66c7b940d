package filerecords

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

func TestTablesAreReadByTheirHeader(t *testing.T) {
	long := strings.Repeat("x", 2*chunkBytes)
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"quotes":         {"a,b\n\"1,\"\"x\"\"\",\"two\n\nlines\"\n007,\n", []string{`2:{"a":"1,\"x\"","b":"two\n\nlines"}`, `5:{"a":"007","b":null}`}},
		"semicolons":     {"price, net;b\n1,5;é\n", []string{`2:{"price, net":"1,5","b":"é"}`}},
		"tabs":           {"a\tb\n\"Big\" Joe\t5\" nail\n\t\"x\ty\"\n", []string{`2:{"a":"\"Big\" Joe","b":"5\" nail"}`, `3:{"a":null,"b":"x\ty"}`}},
		"named":          {"sep=:\na,b:c\n1,2:3\n", []string{`3:{"a,b":"1,2","c":"3"}`}},
		"padded":         {"a, b\n1, \"x, y\" \n", []string{`2:{"a":"1","b":"x, y"}`}},
		"not padded":     {"a,b\n 1, x \n", []string{`2:{"a":" 1","b":" x "}`}},
		"one column":     {"a\nx\ny; z\nw\n", []string{`2:{"a":"x"}`, `3:{"a":"y; z"}`, `4:{"a":"w"}`}},
		"titles":         {"\nSales,,\n# made today, by us\n,,\na,b,c\n1,2,3\n", []string{`6:{"a":"1","b":"2","c":"3"}`}},
		"odd names":      {",a, a ,\"x\ny\",a_2,\n0,1,2,3,4,\n", []string{`3:{"column_1":"0","a":"1","a_2":"2","x y":"3","a_2_2":"4"}`}},
		"empty rows":     {"a,b\n\n,\n  \n1,2,,\n", []string{`5:{"a":"1","b":"2"}`}},
		"joined":         {"a,b\n1,2\n\ufeffa,b\n3,4\n", []string{`2:{"a":"1","b":"2"}`, `4:{"a":"3","b":"4"}`}},
		"ragged":         {"a,b\n1,2\n3\n4,5,6\n7,8\n", []string{`2:{"a":"1","b":"2"}`, "3:!", "4:!", `5:{"a":"7","b":"8"}`}},
		"stray quotes":   {"a,b\n\"1,2\n3,4\n\"5\",6\n7,\"8\n", []string{"2:!", `3:{"a":"3","b":"4"}`, `4:{"a":"5","b":"6"}`, "5:!"}},
		"long row":       {"a,b\n1,2\n" + long + ",2\n\"" + long[:101] + "\",2\n3,4\n", []string{`2:{"a":"1","b":"2"}`, "3:!", "4:!", `5:{"a":"3","b":"4"}`}},
		"only a header":  {"a,b\n", nil},
		"nothing at all": {"\n", nil},
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.text)
		for form, saved := range map[string]string{
			"clean": c.text, "mark": "\ufeff" + c.text, "CRLF": strings.ReplaceAll(c.text, "\n", "\r\n"), "CR": strings.ReplaceAll(c.text, "\n", "\r"),
			"no final newline": strings.TrimSuffix(c.text, "\n"), "gzip": gzipped(c.text), "UTF-16": utf16,
		} {
			for _, file := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
				if got := split(t, file, Options{Name: "Export.CSV.gz", MaxBytes: 100}); !slices.Equal(got, c.want) {
					t.Errorf("%s, %s: got %.80q, want %q", name, form, got, c.want)
				}
			}
		}
	}
}

func TestATableMayEndItsLinesAsPythonDoesOnWindows(t *testing.T) {
	got := split(t, strings.NewReader("a,b\r\r\n1,2\r\r\n3,\"4\"\r\r\n"), Options{Format: CSV, MaxBytes: 100})
	if !slices.Equal(got, []string{`2:{"a":"1","b":"2"}`, `3:{"a":"3","b":"4"}`}) {
		t.Errorf("got %q", got)
	}
}

// readAll returns the values of a file, up to the error that ends it.
func readAll(text string, opts Options) (records []Record, err error) {
	r, err := NewReader(strings.NewReader(text), opts)
	for err == nil {
		var record Record
		if record, err = r.Next(); err == nil {
			records = append(records, record)
		}
	}
	return records, err
}

func TestAFileThatCannotBeReadRightlyIsRefusedWithTheCause(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.csv", "1,Anna\n2,Bob\n", "line 1 begins with a number"},
		{"a.csv", "a,b\nZ\xfcrich,1\n", "line 2: the text is not valid UTF-8"},
		{"a.csv", "Stra\xdfe,b\n1,2\n", "sourceConfig.charset"},
		{"a.csv", "a,b\n1,2\n\"3,4\n" + strings.Repeat("5,6\n", chunkBytes), "line 3: a quoted cell goes on for over 100 bytes"},
		{"a.json", `{"_index":"a","_id":"1","fields":{}}`, "no _source"},
	} {
		if _, err := readAll(c.text, Options{Name: c.name, MaxBytes: 100}); !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestACharsetIsUsedUnlessTheFileHasAMark(t *testing.T) {
	for _, text := range []string{"a\nZ\xfcrich \x80\n", "\ufeffa\nZürich €\n"} {
		got := split(t, strings.NewReader(text), Options{Format: CSV, Charset: charmap.Windows1252, MaxBytes: 100})
		if !slices.Equal(got, []string{`2:{"a":"Zürich €"}`}) {
			t.Errorf("%q: got %q", text, got)
		}
	}
	got := split(t, strings.NewReader("\xd6\xd0\n\xff\n"), Options{Format: Text, Charset: simplifiedchinese.GBK, MaxBytes: 100})
	if !slices.Equal(got, []string{"1:中", "2:!"}) {
		t.Errorf("got %q", got)
	}
}

func TestADumpGivesItsDocumentsUnlessJSONIsAskedFor(t *testing.T) {
	const hit = `{"_index":"a","_id":"k1","_score":1,"_source":{"n":1}}`
	for _, c := range []struct {
		format          Format
		text, key, want string
	}{
		{Auto, hit, "k1", `{"n":1}`},
		{Auto, "[" + hit + "]", "k1", `{"n":1}`},
		{Auto, "{\"_index\":\n" + hit, "k1", `{"n":1}`},
		{Auto, hit + "\n" + hit[:len(hit)-1], "", hit[:len(hit)-1]},
		{Auto, "{}\n" + hit, "", hit},
		{JSON, hit, "", hit},
	} {
		records, err := readAll(c.text, Options{Format: c.format, MaxBytes: 100})
		if last := records[len(records)-1]; !errors.Is(err, io.EOF) || string(last.Value) != c.want || string(last.Key) != c.key {
			t.Errorf("%s: got %s with the key %q, %v", c.text, last.Value, last.Key, err)
		}
	}
}

func FuzzTableGivesObjectsOrErrors(f *testing.F) {
	f.Add("t\na;b\r\n\"1\n\"\"\";2\n\"3;\n")
	f.Fuzz(func(t *testing.T, text string) {
		records, _ := readAll(text, Options{Format: CSV, MaxBytes: 24})
		for i, record := range records {
			if record.Err == nil && !json.Valid(record.Value) || i > 0 && (record.Line <= records[i-1].Line || record.End <= records[i-1].End) {
				t.Fatalf("record %d is %+v", i, record)
			}
		}
	})
}

func FuzzTableReadsWhatTheStandardLibraryWrites(f *testing.F) {
	f.Add("a,\"b\"\n", " ;", byte(0))
	f.Fuzz(func(t *testing.T, first, second string, style byte) {
		if both := first + "," + second; !utf8.ValidString(both) || isBinary([]byte(both)) || strings.ContainsAny(both, "\r\ufeff") {
			return
		}
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = rune(",;\t|"[style%4]), style&4 != 0
		if err := w.WriteAll([][]string{{"a", "b", "n"}, {first, second, "1"}, {second, first, "2"}}); err != nil {
			t.Fatal(err)
		}
		records, err := readAll(file.String(), Options{Format: CSV, MaxBytes: 1 << 20})
		if errors.Is(err, ErrBinary) {
			return
		}
		var row struct{ A, B string }
		if len(records) != 2 || json.Unmarshal(records[0].Value, &row) != nil || row.A != first || row.B != second {
			t.Errorf("%q gave %d records, first %q, %v", &file, len(records), row, err)
		}
	})
}
