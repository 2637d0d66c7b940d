package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestObject(t *testing.T) {
	deep := func(n int) string { return strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n) }
	for _, c := range []struct {
		name, text, want string
		keys             int32
		reserved         bool
		err              error
	}{
		{name: "dense", text: `{"a":1.0,"b":[{"c":null}]}`, want: `{"a":1.0,"b":[{"c":null}]}`, keys: 3},
		{name: "pretty", text: "\ufeff{\r\n  \"a\": \" x \"\r\n}\r\n", want: `{"a": " x "}`, keys: 1},
		{name: "reserved", text: `{"kebridge":1}`, want: `{"kebridge":1}`, keys: 1, reserved: true},
		{name: "reserved path", text: `{"kebridge.kafka":1}`, want: `{"kebridge.kafka":1}`, keys: 1, reserved: true},
		{name: "reserved escaped", text: `{"\u006bebridge":1}`, want: `{"\u006bebridge":1}`, keys: 1, reserved: true},
		{name: "not reserved", text: `{"kebridges":{"kebridge":1}}`, want: `{"kebridges":{"kebridge":1}}`, keys: 2},
		{name: "deepest", text: deep(MaxDepth), want: deep(MaxDepth), keys: MaxDepth},
		{name: "too deep", text: deep(MaxDepth + 1), err: ErrTooDeep},
		{name: "brackets", text: strings.Repeat("[", 6<<20), err: ErrTooDeep},
		{name: "empty", err: ErrNotJSON},
		{name: "two objects", text: "{}\n{}", err: ErrNotJSON},
		{name: "array", text: `[{}]`, err: ErrNotObject},
		{name: "latin-1", text: "{\"a\":\"caf\xe9\"}", err: ErrNotUTF8},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, shape, err := Object(c.text)
			if !errors.Is(err, c.err) || got != c.want || shape.Keys != c.keys || shape.Reserved != c.reserved {
				t.Errorf("got %.80q, %+v, %v", got, shape, err)
			}
		})
	}
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,false,null,"x\n\u00e9"],"long key of many bytes!":{}}`, "[\n1 ,\t2 ]", `01`, `1.`, `-`, `"\x"`, `{"a":1,}`,
		`[1,]`, `{"a" 1}`, `[}`, "\"0123456\x01789\"", `"é0123456789\"#!"`, `nul`, `{"a":1}}`, `"\u12g4"`,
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
