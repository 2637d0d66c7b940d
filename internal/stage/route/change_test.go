package route_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	gap   = `"__debezium_unavailable_value"`
	byKey = `"documentId":"key"`
	key7  = `{"id":7}`
)

// after returns filters that follow the debezium filter.
func after(filters string) string { return `"filters":[{"type":"debezium"},` + filters + `]` }

func event(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"postgresql","table":"shoes","lsn":9},"op":%q}`, before, after, op)
}

func updated(row string) string { return event("u", "null", row) }

func deleted(row string) string { return event("d", row, "null") }

// describeBodies is describe with each item's body and gaps.
func describeBodies(items []flow.Item) string {
	var all []string
	for i, it := range items {
		text := describe(items[i : i+1])
		if it.Result.Verdict != pipeline.Rejected {
			text = strings.TrimSpace(text + " " + it.Body)
		}
		if len(it.Unchanged) > 0 {
			text += " keeps " + strings.Join(it.Unchanged, ",")
		}
		if len(it.Unknown) > 0 {
			text += " lacks " + strings.Join(it.Unknown, ",")
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

// routed is a record under a config, and its items. A want that ends in … is their beginning.
type routed struct{ transform, sink, key, value, want string }

func checkRouted(t *testing.T, indexer transform.CustomEsIndexer, headers []transform.Header, cases map[string]routed) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			record := newRecord(c.key, c.value)
			record.Headers = headers
			got := describeBodies(newRouter(t, c.transform, c.sink, indexer).AppendItems(t.Context(), nil, record))
			if start, open := strings.CutSuffix(c.want, "…"); got != c.want && (!open || !strings.HasPrefix(got, start)) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestEachFormOfThePlaceholderKeepsTheStoredValue(t *testing.T) {
	spelled := func(format string) string {
		var numbers []string
		for _, b := range []byte(transform.Unchanged) {
			numbers = append(numbers, fmt.Sprintf(format, b))
		}
		return "[" + strings.Join(numbers, ",") + "]"
	}
	const base64 = `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	cases := make(map[string]routed)
	for _, form := range []string{
		gap, "[" + gap + "]", base64, "[" + base64 + "]", spelled("%d"), spelled("%d.0"), `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`,
		"{" + gap + ":" + gap + "}", fmt.Sprintf("%q", "{"+gap+":"+gap+"}"), fmt.Sprintf(`"%x"`, transform.Unchanged),
	} {
		cases[form] = routed{debezium, byKey, key7, updated(`{"a":` + form + `,"n":1}`), `index main/7 {"n":1} keeps a`}
	}
	for _, text := range []string{`"what is __debezium_unavailable_value?"`, `["a",` + gap + `]`, `{"note":` + gap + `}`, `[95,95,100,101,98,101,122,105,117,109]`} {
		cases[text] = routed{debezium, byKey, key7, updated(`{"a":` + gap + `,"b":` + text + `}`), `index main/7 {"b":` + text + `} keeps a`}
	}
	checkRouted(t, nil, nil, cases)
}

func TestAnUnchangedColumnGoesThroughTheFilters(t *testing.T) {
	update := updated(`{"a":` + gap + `,"n":1}`)
	cases := map[string]routed{
		"before has it": {debezium, byKey, key7, event("u", `{"a":"long","n":0}`, `{"a":`+gap+`,"n":1}`), `index main/7 {"a":"long","n":1}`},
		"new key":       {debezium, byKey, key7, event("c", "null", `{"a":`+gap+`}`), `index main/7 {} lacks a`},
		"history":       {debezium + `,"x":{"if":"true","documentId":"position"}`, byKey, key7, update, `index main/7 {"n":1} keeps a; index x/@0 {"n":1} lacks a`},
		"copy":          {debezium + `,"x":{"if":"exists($.a)"}`, byKey, key7, update, `index main/7 {"n":1} keeps a; index x/7 {"n":1} keeps a`},
		"copy by it":    {debezium + `,"x":{"if":"$.a contains 'b'"}`, byKey, key7, update, `index main/7 {"n":1} keeps a; reject x: transformConfig.x.if: $.a contains 'b': it reads a column…`},
		"routed by it":  {debezium, byKey + `,"routing":"{{ $.a ?? 'none' }}"`, key7, update, `reject main: routing: $.a ?? 'none': it reads a column…`},
		"dotted":        {after(`{"type":"dedot"}`), byKey, key7, updated(`{"a.b":` + gap + `}`), `index main/7 {} keeps a_b`},
		"merged":        {after(`{"type":"append","field":"c","value":"{{ $.n }} {{ $.a }}"}`), byKey + `,"action":"upsert"`, key7, update, `upsert main/7 {"n":1,"c":null} keeps a lacks c`},
	}
	for filters, want := range map[string]string{
		`{"type":"rename","field":"a","target":"b.c"}`:                            `{"n":1,"b":{}} keeps b.c`,
		`{"type":"rename","field":"a.color","target":"c"}`:                        `{"n":1} keeps a,c`,
		`{"type":"exclude","fields":"a"}`:                                         `{"n":1}`,
		`{"type":"keep","fields":"n"}`:                                            `{"n":1}`,
		`{"type":"keep","fields":"a.color"}`:                                      `{} keeps a`,
		`{"type":"mask","fields":"*"}`:                                            `{"n":"[redacted]"} keeps a`,
		`{"type":"mask","fields":"a","if":"$.n == 1"}`:                            `{"n":1} lacks a`,
		`{"type":"exclude","fields":"a.ssn","if":"$.n == 1"}`:                     `{"n":1} lacks a`,
		`{"type":"mask","fields":"n","if":"$.a.private"}`:                         `{} keeps a lacks n`,
		`{"type":"convert","field":"a","to":"long","default":0}`:                  `{"n":1} keeps a`,
		`{"type":"convert","field":"a.size","to":"long","default":0}`:             `{"n":1} keeps a`,
		`{"type":"convert","field":"*","to":"boolean"}`:                           `{"n":true} keeps a`,
		`{"type":"split","field":"a","separator":"_","target":"c"}`:               `{"n":1} keeps a,c`,
		`{"type":"date","field":"a"}`:                                             `{"n":1} keeps a`,
		`{"type":"json","source":"a","target":"c"}`:                               `{"n":1} keeps c`,
		`{"type":"json","source":"a","merge":true}`:                               `{"n":1} lacks a`,
		`{"type":"grok","source":"a","pattern":"%{INT:c} %{WORD:d}"}`:             `{"n":1} keeps a,c,d`,
		`{"type":"append","field":"c","value":"{{ len($.a) }}"}`:                  `{"n":1} keeps a,c`,
		`{"type":"append","field":"c","value":"{{ $.a ?? 'none' }}"}`:             `{"n":1} keeps a,c`,
		`{"type":"append","field":"c","value":"{{ $.n }} {{ $.a }}"}`:             `{"n":1} keeps a lacks c`,
		`{"type":"append","field":"c","value":true,"if":"$.a contains 'b'"}`:      `{"n":1} keeps a,c`,
		`{"type":"append","field":"a","value":"tag"}`:                             `{"n":1} keeps a`,
		`{"type":"append","field":"a","value":"{{ $.n }}"}`:                       `{"n":1} lacks a`,
		`{"type":"append","field":"a","value":"fixed","overwrite":true}`:          `{"a":"fixed","n":1}`,
		`{"type":"drop","if":"$.a == null || $.a == '' || !$.a || !exists($.a)"}`: `{"n":1} keeps a`,
		`{"type":"drop","if":"$.a contains 'b' && $.n == 2"}`:                     `{"n":1} keeps a`,
	} {
		cases[filters] = routed{after(filters), byKey, key7, update, "index main/7 " + want}
	}
	for condition, want := range map[string]string{`$.n == 1`: `{"n":"[redacted]"} keeps a`, `$.n == 2`: `{"n":1} lacks a`, `$.a.private`: `{} keeps a lacks n`} {
		block := `{"type":"block","if":"` + condition + `","filters":[{"type":"mask","fields":"n"}],"else":[{"type":"exclude","fields":"a.ssn"}]}`
		cases[block] = routed{after(block), byKey, key7, update, "index main/7 " + want}
	}
	cases["dropped by it"] = routed{after(`{"type":"drop","if":"$.a.hidden"}`), byKey, key7, update, `reject : filter "drop" (filters[1]): $.a.hidden: it reads a column…`}
	cases["exploded"] = routed{after(`{"type":"explode","source":"a"}`), byKey, key7, update, `reject : filter "explode" (filters[1]): the change leaves out field "a"…`}
	checkRouted(t, nil, nil, cases)
}

func TestAnUnchangedColumnGoesThroughAnIndexer(t *testing.T) {
	indexer := transform.IndexerFunc(func(_ context.Context, msg transform.Message) ([]transform.Document, error) {
		a := msg.Body.Get("a")
		return []transform.Document{{Body: fmt.Sprintf(`{"text":{"plain":%s},"loud":"%s!"}`, a.Raw, strings.ToUpper(a.Str))}, {Body: `{}`, ID: a.Str}}, nil
	})
	checkRouted(t, indexer, nil, map[string]routed{
		"moved": {debezium, byKey, key7, updated(`{"a":` + gap + `}`), `index main/7 {"text":{}} keeps text.plain lacks loud; reject main: the indexer named the document by a column…`},
	})
}

func TestFlattenedRecordsNeedEvidenceOrTheFilter(t *testing.T) {
	const gone, schema = `{"id":7,"name":"","__deleted":"true"}`, `{"type":"struct","name":"%s","fields":[{"type":"%s","field":"%s"}]}`
	withSchema := func(name, kind, field, value string) string {
		return fmt.Sprintf(`{"schema":`+schema+`,"payload":{%q:%s}}`, name, kind, field, field, value)
	}
	known := func(filters string) map[string]routed {
		return map[string]routed{
			"delete":    {filters, byKey, key7, gone, "delete main/7"},
			"by op":     {filters, byKey, key7, `{"id":7,"__op":"d"}`, "delete main/7"},
			"by column": {filters, `"documentId":"$.name"`, key7, gone, "reject main: documentId: $.name: it reads a column…"},
			"history":   {filters, `"documentId":"position"`, key7, gone, "index main/@0 " + gone},
			"update":    {filters, byKey, key7, `{"op":"d","a":` + gap + `,"__deleted":"false"}`, `index main/7 {"op":"d","__deleted":"false"} keeps a`},
			"insert":    {filters, byKey, key7, `{"a":` + gap + `,"__op":"c"}`, `index main/7 {"__op":"c"} lacks a`},
			"heartbeat": {filters, byKey, key7, `{"ts_ms":1}`, ""},
		}
	}
	signature := []transform.Header{{Key: "__debezium.context.taskId", Value: []byte("0")}}
	checkRouted(t, nil, nil, known(debezium))
	checkRouted(t, nil, signature, known(``))
	checkRouted(t, nil, signature, map[string]routed{
		"beside a history": {`"x":{"if":"true","documentId":"position"}`, byKey, key7, gone, `delete main/7; index x/@0 {"id":7,"__deleted":"true"} lacks name`},
		"whole envelope":   {``, ``, key7, `{"after":{"a":` + gap + `},"op":"u"}`, `index main/@0 {"after":{},"op":"u"} lacks after.a`},
		"dated index":      {``, byKey + `,"defaultIndex":"t-{{ date($timestamp, 'yyyy') }}"`, key7, gone, `reject t-*: no index name: the index is named by the record's date…`},
	})
	checkRouted(t, nil, nil, map[string]routed{
		"a user's own field":   {``, byKey, key7, gone, "index main/7 " + gone},
		"a user's own text":    {``, byKey, key7, `{"a":` + gap + `}`, `index main/7 {"a":` + gap + `}`},
		"delete by its schema": {``, byKey, key7, withSchema("t.Value", "string", "__deleted", `"true"`), "delete main/7"},
		"heartbeat's schema":   {``, ``, key7, withSchema("io.debezium.connector.common.Heartbeat", "int64", "ts_ms", "1"), ""},
		"schema change":        {debezium, byKey, key7, `{"source":{},"databaseName":"a","ddl":"DROP TABLE t","tableChanges":[]}`, ""},
		"transaction":          {debezium, byKey, key7, `{"status":"BEGIN","id":"1:2","event_count":null,"data_collections":null}`, ""},
		"logical message":      {debezium, byKey, key7, `{"source":{},"op":"m","message":{"prefix":"a"}}`, ""},
		"truncate":             {debezium, byKey, "", event("t", "null", "null"), `reject : filter "debezium" (filters[0]): the table was truncated…`},
		"a row that has ddl":   {debezium, byKey, key7, `{"source":{},"ddl":"a","__deleted":"true"}`, "delete main/7"},
		"ddl by its schema":    {debezium, byKey, key7, strings.Replace(withSchema("t.Value", "string", "ddl", `"a"`), `"a"`, `"a","source":{}`, 1), `index main/7 {"ddl":"a","source":{}}`},
		"beside a wrapper":     {debezium, byKey, key7, `{"site":"a","payload":` + deleted(key7) + `}`, "delete main/7"},
		"a payload column":     {debezium, byKey, key7, `{"__op":"u","payload":{"op":"d"}}`, `index main/7 {"__op":"u","payload":{"op":"d"}}`},
		"no change":            {debezium, byKey, key7, `{"a":1}`, `reject : filter "debezium" (filters[0]): the message is not a Debezium change…`},
	})
}

func TestMongoDBsExtendedJSONBecomesPlain(t *testing.T) {
	const key, extended = `{"id":"{\"$oid\": \"65f0\"}"}`, `main/{"$oid": "65f0"}`
	change := func(op, document string) string {
		return fmt.Sprintf(`{"before":null,"after":%s,"source":{"connector":"mongodb"},"op":%q}`, document, op)
	}
	cases := map[string]routed{
		"update":          {debezium, byKey, key, change("u", `{"_id":{"$oid":"65f0"}}`), "delete " + extended + "; index main/65f0 {}"},
		"delete":          {debezium, byKey, key, change("d", "null"), "delete " + extended + "; delete main/65f0"},
		"tombstone":       {debezium, deletes, key, "", "delete " + extended + "; delete main/65f0"},
		"delete by field": {debezium, `"documentId":"$._id"`, key, change("d", "null"), "delete " + extended + "; delete main/65f0"},
		"update by field": {debezium, `"documentId":"$._id"`, key, change("u", `{"_id":{"$oid":"65f0"}}`), "delete " + extended + "; index main/65f0 {}"},
		"text as id":      {debezium, byKey, `{"id":"\"a\""}`, change("c", `{"_id":"a"}`), "index main/a {}"},
		"number as id":    {debezium, byKey, `{"id":"7"}`, change("c", `{"_id":7}`), "index main/7 {}"},
		"history":         {debezium, `"documentId":"position"`, key, change("c", `{"_id":{"$oid":"65f0"}}`), `index main/@0 {"id":"65f0"}`},
		"a table's name":  {debezium, byKey, key7, strings.Replace(updated(`{"a":{"$oid":"1"}}`), "shoes", "mongodb", 1), `index main/7 {"a":{"$oid":"1"}}`},
		"no filter":       {``, deletes, key, `{"schema":null,"payload":{"op":"c"}}`, "index " + extended + ` {"op":"c"}`},
		"no filter, gone": {``, deletes, key, "", "delete " + extended},
		"another source":  {debezium, byKey, key7, updated(`{"a":{"$oid":"1"}}`), `index main/7 {"a":{"$oid":"1"}}`},
	}
	for value, want := range map[string]string{
		`{"$numberLong":"9007199254740993"}`: `9007199254740993`, `{"$numberDecimal":"1.10"}`: `1.10`, `{"$numberDouble":"NaN"}`: `"NaN"`,
		`{"$date":1709296200123}`: `"2024-03-01T12:30:00.123Z"`, `{"$date":{"$numberLong":"-1"}}`: `"1969-12-31T23:59:59.999Z"`,
		`{"$date":"2024-03-01T13:30:00+01:00"}`: `"2024-03-01T12:30:00.000Z"`, `{"$binary":"AQI=","$type":"00"}`: `"AQI="`,
		`{"$binary":{"base64":"ABEiM0RVZneImaq7zN3u/w==","subType":"04"}}`: `"00112233-4455-6677-8899-aabbccddeeff"`,
		`{"$regex":"^a","$options":"i"}`:                                   `"/^a/i"`, `{"$regularExpression":{"pattern":"^a","options":""}}`: `"/^a/"`,
		`{"$timestamp":{"t":1,"i":2}}`: `{"t":1,"i":2}`, `{"$undefined":true}`: `null`,
		`[{"a":[{"$numberInt":"1"}],"$ref":"b"}]`: `[{"a":[1],"$ref":"b"}]`,
	} {
		document := `{"_id":{"$oid":"65f0"},"v":` + value + "}"
		cases[value] = routed{debezium, byKey, key, change("c", fmt.Sprintf("%q", document)), `index main/65f0 {"v":` + want + "}"}
	}
	checkRouted(t, nil, nil, cases)
}

func TestQuotesInAnotherDatabasesKeyStay(t *testing.T) {
	headers := []transform.Header{{Key: "__debezium.context.connectorName", Value: []byte("postgresql")}}
	checkRouted(t, nil, headers, map[string]routed{
		"update":    {debezium, deletes, `{"id":"\"a\""}`, updated(`{}`), `index main/"a" {}`},
		"tombstone": {debezium, deletes, `{"id":"\"a\""}`, "", `delete main/"a"`},
	})
}
