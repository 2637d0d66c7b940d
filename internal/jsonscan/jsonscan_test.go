package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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

func TestPathsCountsDistinctPaths(t *testing.T) {
	var list, table []string
	for i := range 100 {
		list = append(list, `{"name":"x","tags":[{"a":1}]}`)
		table = append(table, fmt.Sprintf(`"user-%d-of-many":{"name":"x","tags":[{"a":1}]}`, i))
	}
	if _, shape, err := Object(`{"all":[` + strings.Join(list, ",") + `]}`); err != nil || shape.Paths < 3 || shape.Paths > 4 {
		t.Errorf("a list of like objects has %d paths, want 4 (%v)", shape.Paths, err)
	}
	if _, shape, err := Object(`{` + strings.Join(table, ",") + `}`); err != nil || shape.Paths < 360 || shape.Paths > 400 {
		t.Errorf("a table has %d paths, want about 400 (%v)", shape.Paths, err)
	}
}

func TestAPathHashesAlikeWhereverItStands(t *testing.T) {
	padding := `"padding":"` + strings.Repeat("x", 2000) + `"`
	hashes := func(text string) (all []uint64) {
		EachPath(text, func(hash uint64) { all = append(all, hash) })
		slices.Sort(all)
		return all
	}
	for _, key := range []string{"", "a", "seven..", "eight...", "more than sixteen bytes", "größe"} {
		first, last := hashes(`{"`+key+`":1,`+padding+`}`), hashes(`{`+padding+`,"`+key+`":1}`)
		if len(first) != 2 || first[0] == first[1] || !slices.Equal(first, last) {
			t.Errorf("%q: %x at the start, %x at the end", key, first, last)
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
		if got != want || gotShape.Reserved != wantShape.Reserved || gotShape.Paths < wantShape.Paths || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("%q: got %q, %+v, %v; a whole scan gives %q, %+v, %v", text, got, gotShape, gotErr, want, wantShape, wantErr)
		}
	})
}

func TestAddedMembersAddPaths(t *testing.T) {
	members := func(from, to int) string {
		var list []string
		for i := from; i < to; i++ {
			list = append(list, fmt.Sprintf(`"key%d":0`, i))
		}
		return strings.Join(list, ",")
	}
	for _, inBase := range []int{100, 200} { // too short to be counted, and long enough
		base, shape, _ := Object("{" + members(0, inBase) + "}")
		if _, shape, err := new(Scanner).Object("{"+members(0, 300)+"}", base, shape); err != nil || shape.Paths < 280 || shape.Paths > 300 {
			t.Errorf("after %d paths: got %d, want about 300 (%v)", inBase, shape.Paths, err)
		}
	}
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
