package avrojson_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/avrojson"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
)

// sample is a random type. Its draw returns a value for the library to encode, and what its JSON must hold.
type sample struct {
	schema string
	draw   func() (value, want any)
}

type generator struct {
	*rand.Rand
	names int
}

func same[T any](schema string, draw func() T) sample {
	return sample{schema, func() (any, any) { value := draw(); return value, value }}
}

func (g *generator) text() string {
	alphabet := []rune("ab \"\\\n\x00<é😀")
	text := make([]rune, g.IntN(12))
	for i := range text {
		text[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(text)
}

func (g *generator) int64() int64 { return int64(g.Uint64()) >> g.IntN(64) }

func (g *generator) scalar() sample {
	g.names++
	scale := g.IntN(25)
	samples := []sample{
		same(`"boolean"`, func() bool { return g.IntN(2) == 0 }),
		same(`"int"`, func() int32 { return int32(g.int64()) }),
		same(`"long"`, g.int64),
		same(`"float"`, func() float32 { return float32(g.NormFloat64()) * float32(g.int64()) }),
		same(`"double"`, func() float64 { return g.NormFloat64() / float64(g.int64()|1) }),
		same(`"string"`, g.text),
		same(fmt.Sprintf(`{"type":"enum","name":"E%d","symbols":["A","B"]}`, g.names), func() string { return "AB"[g.IntN(2):][:1] }),
		{`"bytes"`, func() (any, any) {
			data := []byte(g.text())
			return data, base64.StdEncoding.EncodeToString(data)
		}},
		{`{"type":"int","logicalType":"date"}`, func() (any, any) {
			day := time.Date(g.IntN(9999), 1, 1+g.IntN(365), 0, 0, 0, 0, time.UTC)
			return day, day.Format(time.DateOnly)
		}},
		{`{"type":"long","logicalType":"timestamp-micros"}`, func() (any, any) {
			at := time.UnixMicro(g.int64() >> 8).UTC()
			return at, at.Format("2006-01-02T15:04:05.000000Z")
		}},
		{fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":40,"scale":%d}`, scale), func() (any, any) {
			unscaled := new(big.Int).Mul(big.NewInt(g.int64()), big.NewInt(g.int64()))
			exact := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
			return exact, json.Number(exact.FloatString(scale))
		}},
	}
	return samples[g.IntN(len(samples))]
}

func (g *generator) sample(depth int) sample {
	if depth == 0 {
		return g.scalar()
	}
	inner := g.sample(g.IntN(depth))
	switch choice := g.IntN(4); {
	case choice == 0:
		return sample{`{"type":"array","items":` + inner.schema + "}", func() (any, any) {
			values, wants := []any{}, []any{}
			for range g.IntN(4) {
				value, want := inner.draw()
				values, wants = append(values, value), append(wants, want)
			}
			return values, wants
		}}
	case choice == 1:
		return sample{`{"type":"map","values":` + inner.schema + "}", func() (any, any) {
			return object(map[string]sample{g.text(): inner, g.text(): inner})
		}}
	case choice == 2 && inner.schema[0] != '[':
		return sample{`["null",` + inner.schema + "]", func() (any, any) {
			if g.IntN(3) == 0 {
				return nil, nil
			}
			return inner.draw()
		}}
	default:
		second := g.sample(depth - 1)
		g.names++
		const schema = `{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":%s}]}`
		return sample{fmt.Sprintf(schema, g.names, inner.schema, second.schema), func() (any, any) {
			return object(map[string]sample{"a": inner, "b": second})
		}}
	}
}

func object(members map[string]sample) (value, want any) {
	values, wants := map[string]any{}, map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		values[key], wants[key] = members[key].draw()
	}
	return values, wants
}

// tree parses JSON with exact numbers.
func tree(t *testing.T, text string) any {
	t.Helper()
	var parsed any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return exact(parsed)
}

func exact(node any) any {
	switch node := node.(type) {
	case json.Number:
		number, _ := new(big.Rat).SetString(string(node))
		return json.Number(number.String())
	case []any:
		for i := range node {
			node[i] = exact(node[i])
		}
	case map[string]any:
		for key := range node {
			node[key] = exact(node[key])
		}
	}
	return node
}

func TestReadsWhatTheLibraryWrites(t *testing.T) {
	for seed := range uint64(2000) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		s := g.sample(4)
		value, want := s.draw()
		data, err := avro.MustParse(s.schema).Encode(value)
		if err != nil {
			t.Fatalf("seed %d: %s: %v", seed, s.schema, err)
		}
		plan, _, err := avrojson.Compile(logical.Value, s.schema)
		if err != nil {
			t.Fatalf("seed %d: %s: %v", seed, s.schema, err)
		}
		got, err := plan.JSON(data)
		wantText, _ := json.Marshal(want)
		if err != nil || !reflect.DeepEqual(tree(t, got), tree(t, string(wantText))) {
			t.Fatalf("seed %d: %s\ngot  %s, %v\nwant %s", seed, s.schema, got, err, wantText)
		}
		if got, err := plan.JSON(data[:g.IntN(len(data))]); err == nil {
			t.Fatalf("seed %d: a record that was cut short gave %s", seed, got)
		}
	}
}

func TestNamesResolveInTheirNamespace(t *testing.T) {
	plan, _, err := avrojson.Compile(logical.Value, `{"type":"record","name":"R","namespace":"a","fields":[
		{"name":"own","type":{"type":"enum","name":"E","symbols":["IN_A"]}},
		{"name":"other","type":{"type":"record","name":"b.R","fields":[
			{"name":"own","type":{"type":"enum","name":"E","symbols":["IN_B"]}},
			{"name":"short","type":"E"},{"name":"full","type":"a.E"}]}},
		{"name":"short","type":{"type":"E"}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"own":"IN_A","other":{"own":"IN_B","short":"IN_B","full":"IN_A"},"short":"IN_A"}`
	if got, err := plan.JSON(make([]byte, 5)); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
