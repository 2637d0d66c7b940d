package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestObject(t *testing.T) {
	deep := func(n int) string { return strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n) }
	for _, c := range []struct {
		name, text, want string
		reserved         bool
		err              error
	}{
		{name: "dense", text: `{"a":1.0,"b":[{"c":null}]}`, want: `{"a":1.0,"b":[{"c":null}]}`},
		{name: "pretty", text: "\ufeff{\r\n  \"a\": \" x \"\r\n}\r\n", want: `{"a": " x "}`},
		{name: "reserved", text: `{"kebridge":1}`, want: `{"kebridge":1}`, reserved: true},
		{name: "reserved path", text: `{"kebridge.kafka":1}`, want: `{"kebridge.kafka":1}`, reserved: true},
		{name: "reserved escaped", text: `{"\u006bebridge":1}`, want: `{"\u006bebridge":1}`, reserved: true},
		{name: "not reserved", text: `{"kebridges":{"kebridge":1}}`, want: `{"kebridges":{"kebridge":1}}`},
		{name: "deepest", text: deep(MaxDepth), want: deep(MaxDepth)},
		{name: "too deep", text: deep(MaxDepth + 1), err: ErrTooDeep},
		{name: "brackets", text: strings.Repeat("[", 6<<20), err: ErrTooDeep},
		{name: "empty", err: ErrNotJSON},
		{name: "two objects", text: "{}\n{}", err: ErrNotJSON},
		{name: "array", text: `[{}]`, err: ErrNotObject},
		{name: "latin-1", text: "{\"a\":\"caf\xe9\"}", err: ErrNotUTF8},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, shape, err := Object(c.text)
			if !errors.Is(err, c.err) || got != c.want || shape.Reserved != c.reserved {
				t.Errorf("got %.80q, %+v, %v", got, shape, err)
			}
		})
	}
}

func TestAnOutlineTellsApartWhatAMappingWould(t *testing.T) {
	seen := make(map[uint64]string)
	for _, alike := range [][]string{
		{`{"a":1}`, `{"a": -9999999 }`}, {`{"b":1}`}, {`{"a":16777217}`, `{"a":999999999999999}`}, {`{"a":1798899299411}`}, {`{"a":9007199254740993}`},
		{`{"a":1.5}`, `{"a":-19.99}`}, {`{"a":0.30000000000000004}`, `{"a":1e3}`, `{"a":1.50000000000000000000}`},
		{`{"a":0.123456789012345678}`, `{"a":9007199254740993.0}`}, {`{"a":"1"}`, `{"a":"2027-01-02T10:00:00Z"}`}, {`{"a":"1798899299"}`},
		{`{"a":null}`}, {`{"a":true}`, `{"a":false}`}, {`{"a":{}}`}, {`{"a":[]}`}, {`{"a":[1]}`, `{"a":[1,2,3]}`}, {`{"a":[1,2.5]}`, `{"a":[2.5,1,1]}`},
		{`{"a":{"b":1},"c":1}`}, {`{"a":{"b":1,"c":1}}`}, {`{"a":1,"b":1.5}`}, {`{"a":1.5,"b":1}`},
	} {
		_, first, _ := Object(alike[0])
		if other, taken := seen[first.Outline]; taken {
			t.Errorf("%s has the outline of %s", alike[0], other)
		}
		seen[first.Outline] = alike[0]
		for _, text := range alike {
			if _, shape, err := Object(text); err != nil || shape != first {
				t.Errorf("%s has not the outline of %s (%v)", text, alike[0], err)
			}
		}
	}
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,false,null,"x\n\u00e9"],"long key of many bytes!":{}}`, "[\n1 ,\t2 ]", `01`, `1.`, `-`, `"\x"`, `{"a":1,}`,
		`[1,]`, `{"a" 1}`, `[}`, "\"0123456\x01789\"", `"é0123456789\"#!"`, `nul`, `{"a":1}}`, `"\u12g4"`,
		"{\"clé \\n\xff\":1,\"padding\":0}", "[\"plain for a while, then \xc3\",\"padding\"]", "1\x00",
		`[12345678,123456789,1.5,1e3,0,7]`, `[12:4567,89012]`, `[1/3,456789012]`, "[1\xb23,456789012]", `[012,3456789]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := Value(text)
		if errors.Is(err, ErrTooDeep) {
			return
		}
		var want, again bytes.Buffer
		valid := json.Compact(&want, []byte(strings.TrimPrefix(text, "\ufeff"))) == nil && utf8.ValidString(text)
		if valid != (err == nil) {
			t.Fatalf("%q: encoding/json says valid=%v, scan says %v", text, valid, err)
		}
		if valid && (strings.Contains(got, "\n") || json.Compact(&again, []byte(got)) != nil || again.String() != want.String()) {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

func FuzzScannerAgreesAfterAnyText(f *testing.F) {
	const padding = `,"padding":"long enough for the keys before it to be remembered"}`
	for _, pair := range [][2]string{
		{`{"a":1,"twenty-one-bytes-long":2`, `{"a":1,"twenty-one-bytes-lone":2`},
		{`{"twenty-two-bytes-long!":2`, `{"twenty-two-bytes-long!"2`},
		{`{"a":{"a":1,"kebridge":1}`, `{"a":1,"kebridge":1`},
		{`{"a" :1`, `{"a" 1`},
		{`{"a":1`, `{"a"1`},
		{`{"":1`, `{"":1,"":[{"":"` + strings.Repeat("x", 2000) + `"}]`},
	} {
		f.Add(pair[0]+padding, pair[1]+padding)
	}
	f.Fuzz(func(t *testing.T, earlier, text string) {
		var sc Scanner
		_, _, _ = sc.Object(earlier, "", Shape{})
		want := fmt.Sprint(Object(text))
		for range 2 {
			if got := fmt.Sprint(sc.Object(text, "", Shape{})); got != want {
				t.Fatalf("%q after %q: got %s, want %s", text, earlier, got, want)
			}
		}
	})
}

func FuzzAddedMembers(f *testing.F) {
	for _, tail := range []string{`,"b":[1]}`, `,"kebridge":1}`, ",\n\"b\":1}", `,}`, `,"b":1}}`, `,"b":1} `, `,"b":{}`, ",\"b\":\"\xff\"}", `}`} {
		for _, base := range []string{`{"a":1}`, `{}`, `{ }`, `{"kebridge":{"a":1} }`} {
			f.Add(base, tail)
		}
	}
	f.Fuzz(func(t *testing.T, base, tail string) {
		base, shape, err := Object(base)
		if err != nil {
			return
		}
		text := base[:len(base)-1] + tail
		got, gotShape, gotErr := new(Scanner).Object(text, base, shape)
		want, wantShape, wantErr := Object(text)
		if got != want || gotShape.Reserved != wantShape.Reserved || gotErr == nil && (gotShape.Outline == shape.Outline) != (wantShape.Outline == shape.Outline) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("%q: got %q, %+v, %v; a whole scan gives %q, %+v, %v", text, got, gotShape, gotErr, want, wantShape, wantErr)
		}
	})
}

func FuzzAppendString(f *testing.F) {
	for _, seed := range []string{"plain words here", "quote\" and \\ and \n\x00", "caf\xe9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got string
		quoted := AppendString(nil, text)
		if err := json.Unmarshal(quoted, &got); err != nil || !utf8.Valid(quoted) || got != string([]rune(text)) {
			t.Fatalf("%q became %s: %v", text, quoted, err)
		}
	})
}
