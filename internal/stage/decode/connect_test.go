package decode_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

const (
	placeholder = `"__debezium_unavailable_value"`
	idSchema    = `{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"}],"optional":false,"name":"db.t.Key"}`
)

func wrap(schema, payload string) string {
	return `{"schema":` + schema + `,"payload":` + payload + "}"
}

// row is a wrapper of one field, c, whose schema has the given attributes.
func row(attributes, value string) []byte {
	return []byte(wrap(`{"type":"struct","fields":[{`+attributes+`,"optional":true,"field":"c"}],"optional":false}`, `{"c":`+value+"}"))
}

func named(base, name string) string { return fmt.Sprintf(`"type":%q,"name":%q`, base, name) }

func decimalOf(precision, scale int) string {
	return named("bytes", "org.apache.kafka.connect.data.Decimal") +
		fmt.Sprintf(`,"parameters":{"scale":"%d","connect.decimal.precision":"%d"}`, scale, precision)
}

func structOf(name string, fields ...string) string {
	for i, field := range fields {
		name, base, _ := strings.Cut(field, " ")
		fields[i] = fmt.Sprintf(`{"type":%q,"field":%q}`, base, name)
	}
	return named("struct", name) + `,"fields":[` + strings.Join(fields, ",") + "]"
}

func arrayOf(attributes string) string { return `"type":"array","items":{` + attributes + "}" }

func mapOf(keys, values string) string {
	return `"type":"map","keys":{` + keys + `},"values":{` + values + "}"
}

// column is a value as JsonConverter writes it, and what it must become, if that differs.
type column struct {
	schema, sent, want string
	kind               fieldtype.Kind
}

func columns() []column {
	const text, whole, fractional = fieldtype.Text, fieldtype.Whole, fieldtype.Fractional
	var (
		date      = named("int32", "io.debezium.time.Date")
		micros    = named("int64", "io.debezium.time.MicroTimestamp")
		json      = named("string", "io.debezium.data.Json")
		variable  = structOf("io.debezium.data.VariableScaleDecimal", "scale int32", "value bytes")
		bits      = named("bytes", "io.debezium.data.Bits") + `,"parameters":{"length":"%d"}`
		zoned     = structOf("io.debezium.time.StructuredZonedTimestamp", "year int32", "hour int8", "specialValue string")
		asBytes   = strconv.Quote(base64.StdEncoding.EncodeToString([]byte(strings.Trim(placeholder, `"`))))
		asNumbers = strings.ReplaceAll(fmt.Sprintf("%d", []byte(strings.Trim(placeholder, `"`))), " ", ",")
	)
	return []column{
		{`"type":"int64"`, "9007199254740993", "", whole},
		{`"type":"boolean"`, "true", "", 0},
		{`"type":"string"`, `"2024-03-20 \"\u00e9"`, "", text},
		{`"type":"bytes"`, `"AP8="`, "", text},
		{`"type":"float"`, "0.1", "", fractional},
		{`"type":"double"`, "20", "20.0", fractional},
		{`"type":"double"`, "1.0E7", "10000000.0", fractional},
		{`"type":"double"`, `"NaN"`, "", fractional},

		{decimalOf(10, 2), `"B88="`, "19.99", fractional},
		{decimalOf(10, 2), `"/w=="`, "-0.01", fractional},
		{decimalOf(10, 2), "19.90", "", fractional},
		{decimalOf(10, 8), "1E-8", "0.00000001", fractional},
		{decimalOf(10, 2), "null", "", fractional},
		{decimalOf(18, 0), `"Bw=="`, "7", whole},
		{decimalOf(17, -2), `"Bw=="`, "700", 0},
		{decimalOf(20, 0), `"AP//////////"`, "18446744073709551615", 0},
		{variable, `{"scale":1,"value":"GQ=="}`, "2.5", fractional},
		{variable, `{ "value": "GQ==", "scale": 0 }`, "25", fractional},

		{named("int32", "org.apache.kafka.connect.data.Date"), "-1", `"1969-12-31"`, 0},
		{named("int32", "org.apache.kafka.connect.data.Time"), "45005123", `"12:30:05.123"`, text},
		{named("int64", "org.apache.kafka.connect.data.Timestamp"), "1728045005123", `"2024-10-04T12:30:05.123Z"`, 0},
		{date, "19802", `"2024-03-20"`, 0},
		{date, `"2024-03-20"`, "", 0},
		{date, "2146033979", `"infinity"`, 0},
		{date, "-625821272", `"-infinity"`, 0},
		{micros, "-1", `"1969-12-31T23:59:59.999999"`, 0},
		{micros, "9223372036825200000", `"infinity"`, 0},
		{micros, "-9223372036832400000", `"-infinity"`, 0},
		{named("int64", "io.debezium.time.Timestamp"), "9223372036825200", `"infinity"`, 0},
		{named("int64", "io.debezium.time.NanoTimestamp"), "1728045005123456789", `"2024-10-04T12:30:05.123456789"`, 0},
		{named("int64", "io.debezium.time.MicroTime"), "86400000000", `"24:00:00.000000"`, text},
		{named("string", "io.debezium.time.ZonedTimestamp"), `"2024-03-01T10:30:00.000000Z"`, "", 0},
		{named("string", "io.debezium.time.IsoDate"), `"2024-03-20Z"`, `"2024-03-20"`, 0},
		{named("int32", "io.debezium.time.Year"), "2024", "", whole},
		{named("int64", "io.debezium.time.MicroDuration"), "1500000", "", whole},
		{named("string", "io.debezium.time.Interval"), `"P1Y2M3DT4H5M6.78S"`, "", text},
		{zoned, `{"year":2024,"month":3,"day":1,"hour":9,"minute":5,"second":0,"nanos":1000,"offsetSeconds":-12600}`, `"2024-03-01T09:05:00.000001-03:30"`, 0},
		{zoned, `{"hour":9,"minute":5,"second":0,"nanos":0,"offsetSeconds":0}`, `"09:05:00.000000Z"`, 0},
		{zoned, `{"year":null,"hour":null,"specialValue":"NEGATIVE_INFINITY"}`, `"-infinity"`, 0},

		{json, `"{\"size\": 40,\n \"é\": [1.50]}"`, `{"size": 40,"é": [1.50]}`, 0},
		{json, `"7"`, "7", 0},
		{json, `"{\"a\":1},\"b\":2"`, "", 0},
		{json, `""`, "", 0},
		{fmt.Sprintf(bits, 10), `"BQE="`, `"0100000101"`, text},
		{fmt.Sprintf(bits, 4), `""`, `"0000"`, text},
		{fmt.Sprintf(bits, 1<<31-1), `"BQ=="`, `"101"`, text},
		{named("string", "io.debezium.data.EnumSet"), `"a,b"`, "", text},
		{named("string", "io.debezium.time.Date"), `"on the wrong type"`, "", text},

		{arrayOf(date), "[ 0 , null ]", `["1970-01-01",null]`, 0},
		{arrayOf(arrayOf(decimalOf(4, 1))), `[[],["GQ=="]]`, "[[],[2.5]]", fractional},
		{mapOf(`"type":"string"`, date), `{"a" : 1,"b":null}`, `{"a":"1970-01-02","b":null}`, 0},
		{mapOf(date, `"type":"double"`), "[[1,2],[3, 4.5]]", `[{"key":"1970-01-02","value":2.0},{"key":"1970-01-04","value":4.5}]`, 0},

		{json, placeholder, "", 0},
		{json, strconv.Quote("{" + placeholder + ":" + placeholder + "}"), placeholder, 0},
		{`"type":"bytes"`, asBytes, placeholder, text},
		{decimalOf(10, 2), asBytes, placeholder, fractional},
		{arrayOf(`"type":"string"`), "[" + placeholder + "]", placeholder, text},
		{arrayOf(`"type":"string"`), "[" + placeholder + `,"b"]`, "", text},
		{arrayOf(json), "[" + placeholder + "]", placeholder, 0},
		{arrayOf(`"type":"bytes"`), "[" + asBytes + "]", placeholder, text},
		{arrayOf(`"type":"int64"`), asNumbers, placeholder, whole},
		{arrayOf(date), asNumbers, placeholder, 0},
		{arrayOf(named("string", "io.debezium.data.Uuid")), `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`, placeholder, text},
		{mapOf(`"type":"string"`, `"type":"string"`), "{" + placeholder + ":" + placeholder + "}", placeholder, 0},
	}
}

func TestConnectColumns(t *testing.T) {
	d := newDecoder(t, decode.Config{}, nil)
	for _, c := range columns() {
		got, types, err := d.Value(t.Context(), topic, row(c.schema, c.sent), nil)
		if want := `{"c":` + cmp.Or(c.want, c.sent) + "}"; err != nil || got != want || types.Kind("c") != c.kind {
			t.Errorf("%s: got %s of kind %d, %v; want %s of kind %d", c.schema, got, types.Kind("c"), err, want, c.kind)
		}
	}
}

func TestPayloadsThatDoNotFit(t *testing.T) {
	d := newDecoder(t, decode.Config{}, nil)
	wantDeadLetter(t, d, row(decimalOf(4, 2), `"19.99"`), "not in base64, at the field c")
	wantDeadLetter(t, d, row(decimalOf(4, 2000), `"AQ=="`), "scale beyond")
	wantDeadLetter(t, d, row(named("int32", "io.debezium.time.Date"), "1.5"), "not a whole number")
	wantDeadLetter(t, d, row(named("int32", "io.debezium.time.Date"), "99999999999999999"), "out of range")
	for _, entries := range []string{"[1]", "[[]]", "[[1]]", "[[1,2,3]]"} {
		wantDeadLetter(t, d, row(mapOf(`"type":"int8"`, `"type":"int8"`), entries), "not a key and a value")
	}
	deep := `"type":"double"`
	for range 101 {
		deep = arrayOf(deep)
	}
	wantDeadLetter(t, d, row(deep, strings.Repeat("[", 101)+strings.Repeat("]", 101)), "nested deeper")
}

func TestWrappers(t *testing.T) {
	const day = `{"type":"struct","fields":[{"type":"int8","field":"n"},{"type":"int32","name":"io.debezium.time.Date","field":"day"}]}`
	d := newDecoder(t, decode.Config{}, nil)
	for sent, want := range map[string]string{
		wrap(idSchema, `{"id":1}`):                                            `{"id":1}`,
		wrap("null", `{"payload":1}`):                                         `{"payload":1}`,
		wrap(`{"type":"string","optional":false}`, `"a line"`):                `{"value":"a line"}`,
		wrap(day, `{"more":[{"day":1}],"d\u0061y":0,"n":1}`):                  `{"more":[{"day":1}],"d\u0061y":"1970-01-01","n":1}`,
		`{"payload":{"day":0,"schema":"}"},"schema":` + day + "}":             `{"day":"1970-01-01","schema":"}"}`,
		"\ufeff {\n\t\"schema\" : " + day + " ,\r\n\"payload\" : {\n} \n} \n": `{}`,
	} {
		// The second time, the schema is known.
		wantValue(t, d, []byte(sent), want)
		wantValue(t, d, []byte(sent), want)
	}
	for _, own := range []string{
		wrap(`"v2"`, `{"id":1}`),
		wrap(`{}`, `{"id":1}`),
		wrap(`{"type":"string"}`, `"x"`),
		wrap(`{"type":"object","optional":true}`, `{"id":1}`),
		wrap(`{"type":"struct","optional":true}`, `{"id":1}`),
		wrap(`{"type":"struct","fields":[{"name":"id","type":"string"}]}`, `{"id":"1"}`),
		wrap(`{"type":"string","optional":true,"owner":"me"}`, `"x"`),
		wrap(idSchema, `"no struct"`),
		wrap(idSchema, `{"id":1},"more":{}`),
		wrap(idSchema, `{"id":1,}`),
		wrap(idSchema, ``),
		`{"more":1,` + wrap(idSchema, `{"id":1}`)[1:],
		`{"payload":{"id":1},"schema":` + idSchema + `,"more":{}}`,
		`{"schema":` + idSchema + "}",
		`{"schema":` + idSchema[:30],
	} {
		if got, types, err := d.Value(t.Context(), topic, []byte(own), nil); got != own || types != nil || err != nil {
			t.Errorf("%s became %s, %v", own, got, err)
		}
	}
	wantValue(t, newDecoder(t, decode.Config{ValueFormat: decode.Text}, nil), []byte(wrap("null", "1")), `{"message":"{\"schema\":null,\"payload\":1}"}`)
}

func TestNullPayloadIsATombstone(t *testing.T) {
	d := newDecoder(t, decode.Config{}, nil)
	for value, want := range map[string]bool{
		wrap("null", "null"): true, wrap(idSchema, " null "): true, `{"payload":null,"schema":null}`: true,
		wrap(`"mine"`, "null"): false, wrap("null", `null,"more":null`): false, wrap(idSchema, "{}"): false, "null": false, "": false,
	} {
		if got := d.IsTombstone([]byte(value)); got != want {
			t.Errorf("%s: got %t", value, got)
		}
	}
}

func TestWrappedKeysKeepTheirIDs(t *testing.T) {
	const text = `{"type":"string","optional":true}`
	d := newDecoder(t, decode.Config{}, nil)
	columnsNamedSo := wrap("null", `{"schema":"a","payload":"b"}`)
	for key, want := range map[string]string{
		wrap(idSchema, `{"id":7}`):               `{"id":7}`,
		string(row(decimalOf(4, 2), `"B88="`)):   `{"c":"B88="}`,
		wrap("null", "{ \"a\": 1,\n \"b\": 2 }"): `{ "a": 1,"b": 2 }`,
		wrap("null", "[1, 2]"):                   "[1,2]",
		wrap("null", "7"):                        "7",
		wrap(text, `"k\u002d1"`):                 "k-1",
		wrap(text, `"{\"id\":7}"`):               `"{\"id\":7}"`,
		wrap(text, `"\ud800"`):                   `"\ud800"`,
		wrap(text, "null"):                       "",
		columnsNamedSo:                           columnsNamedSo,
	} {
		wantKey(t, d, []byte(key), want)
		if before, now := docid.FromKey([]byte(key)), docid.FromKey([]byte(want)); before != now {
			t.Errorf("%s had the id %q, and has %q", key, before, now)
		}
		wantKey(t, newDecoder(t, decode.Config{KeyFormat: decode.Raw}, nil), []byte(key), key)
	}
}

func TestASchemaIsCompiledOnce(t *testing.T) {
	d := newDecoder(t, decode.Config{}, nil)
	event := func(table int) *fieldtype.Schema {
		schema := fmt.Sprintf(`{"type":"struct","name":"t%d.Envelope","fields":[{"field":"after",%s}]}`, table, structOf("Value", "id int64", "name string"))
		_, types, _ := d.Value(t.Context(), topic, []byte(wrap(schema, "{}")), nil)
		return types
	}
	var first []*fieldtype.Schema
	for table := range 200 {
		first = append(first, event(table))
	}
	want := map[string]fieldtype.Kind{"after.id": fieldtype.Whole, "after.name": fieldtype.Text}
	for table, types := range first {
		if event(table) != types || !types.Connect || types.Name != fmt.Sprintf("t%d.Envelope", table) || !maps.Equal(types.Kinds, want) {
			t.Fatalf("table %d: %+v, and then %+v", table, types, event(table))
		}
	}
}

func TestWhatOnlyResemblesAWrapperIsNotCopied(t *testing.T) {
	d := newDecoder(t, decode.Config{}, nil)
	for _, text := range []string{`{"id":1}`, `{"payload":{"id":1},"at":2}`, wrap(`{"type":"object"}`, "{}"), wrap(`{"v":2}`, "{}")} {
		value := []byte(text)
		if allocations := testing.AllocsPerRun(10, func() {
			_, _, _ = d.Value(t.Context(), topic, value, nil)
			_, _ = d.Key(t.Context(), topic, value, nil)
		}); allocations != 0 {
			t.Errorf("%s: %v allocations", text, allocations)
		}
	}
}

// FuzzWrapper checks that a value is left as it is, refused, or turned into JSON, and that a key keeps its id.
func FuzzWrapper(f *testing.F) {
	for _, c := range columns() {
		f.Add(row(c.schema, c.sent))
	}
	f.Add([]byte(`{"payload":"a","schema":null}`))
	d := newDecoder(f, decode.Config{}, nil)
	f.Fuzz(func(t *testing.T, value []byte) {
		if got, _, err := d.Value(t.Context(), topic, value, nil); err == nil && got != string(value) {
			for _, text := range []string{got, string(value)} {
				if _, _, err := jsonscan.Object(text); err != nil && !strings.Contains(err.Error(), "deeper") {
					t.Errorf("%s became %s: %v", value, got, err)
				}
			}
		}
		if key, _ := d.Key(t.Context(), topic, value, nil); strings.HasPrefix(string(value), "{") && docid.FromKey(key) != docid.FromKey(value) {
			t.Errorf("%s became %s, with another id", value, key)
		}
	})
}
