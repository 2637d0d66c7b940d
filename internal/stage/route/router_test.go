package route_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// readOptions reads members of transformConfig and sinkConfig. Any index named "stream" is a data stream.
func readOptions(transformMembers, sinkMembers string, indexer transform.CustomEsIndexer) (route.Options, error) {
	var parts struct {
		Transform struct {
			Filters filter.Chain                `json:"filters"`
			Extra   map[string]route.ExtraIndex `json:",rest"`
		} `json:"transformConfig"`
		Sink route.Config `json:"sinkConfig"`
	}
	parts.Sink.DefaultIndex = "main"
	var problems conf.Problems
	problems.Merge("", conf.Decode(fmt.Appendf(nil, `{"transformConfig":{%s},"sinkConfig":{%s}}`, transformMembers, sinkMembers), &parts))
	problems.Merge("sinkConfig", parts.Sink.Validate(indexer != nil))
	opts := route.Options{
		Config: parts.Sink, Extra: parts.Transform.Extra, Filters: &parts.Transform.Filters, Indices: []transform.Index{{Name: parts.Sink.DefaultIndex}},
		OneTopic: true, DeadLetterIndex: "t-letters", MaxMessageBytes: 1 << 20,
		Indexer: indexer, IndexerTimeout: time.Minute, IndexerAttempts: 2, Logger: slog.New(slog.DiscardHandler),
	}
	for _, name := range slices.Sorted(maps.Keys(opts.Extra)) {
		problems.Merge("transformConfig."+name, opts.Extra[name].Validate(opts.Config, indexer != nil))
		opts.Indices = append(opts.Indices, transform.Index{Name: name})
	}
	problems.Merge("", opts.Config.ValidateTargets(opts.Extra, opts.Filters, []string{"stream"}, indexer != nil))
	return opts, problems.Err()
}

func newRouter(tb testing.TB, transformMembers, sinkMembers string, indexer transform.CustomEsIndexer, changes ...func(*route.Options)) *route.Router {
	tb.Helper()
	opts, err := readOptions(transformMembers, sinkMembers, indexer)
	if err != nil {
		tb.Fatal(err)
	}
	if opts.Decoder, err = decode.New(decode.Config{}, nil); err != nil {
		tb.Fatal(err)
	}
	for _, change := range changes {
		change(&opts)
	}
	router, err := route.New(opts)
	if err != nil {
		tb.Fatal(err)
	}
	return router
}

// newRecord returns a tombstone for an empty value.
func newRecord(key, value string) *flow.Record {
	record := &flow.Record{Position: transform.Position{Topic: "Shop", Offset: 42}, Timestamp: time.Date(2024, 10, 4, 23, 0, 0, 0, time.UTC), Key: []byte(key)}
	if value != "" {
		record.Value = []byte(value)
	}
	return record
}

// describe writes each item as its action, index/id and whatever else it has. A position id is @ and its ordinal.
func describe(items []flow.Item) string {
	var all []string
	for _, it := range items {
		if it.Result.Verdict == pipeline.Rejected {
			all = append(all, fmt.Sprintf("reject %s: %s", it.Index, it.Result.Cause.Reason))
			continue
		}
		if origin, ok := docid.Parse(it.ID); ok && !it.Ordered {
			it.ID = fmt.Sprint("@", origin.Ordinal)
		}
		words := []string{string(it.Action), it.Index + "/" + it.ID, it.Routing, it.Pipeline}
		if it.Version != nil {
			words = append(words, fmt.Sprint("v", *it.Version))
		}
		if it.Script != nil {
			words = append(words, "script")
		}
		all = append(all, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(all, "; ")
}

const (
	deletes  = `"documentId":"key","tombstones":"delete"`
	explode  = `"filters":[{"type":"explode","source":"n"}]`
	debezium = `"filters":[{"type":"debezium"}]`
)

func TestDocumentsArePlacedByTheRules(t *testing.T) {
	for name, c := range map[string]struct{ transform, sink, key, value, want string }{
		"by default":            {``, ``, "a", `{}`, "index main/@0"},
		"tombstone by default":  {``, ``, "a", ``, ""},
		"no key":                {``, `"documentId":"key"`, "", `{}`, "index main/@0"},
		"key as text":           {``, `"documentId":"keyText"`, `{"id":7}`, `{}`, `index main/{"id":7}`},
		"quoted key as text":    {``, `"documentId":"keytext","tombstones":"delete"`, `"a"`, ``, `delete main/"a"`},
		"long key":              {``, `"documentId":"keyNumber"`, "\x00\x00\x00\x00\x00\x00\x01\x00", `{}`, "index main/256"},
		"negative int key":      {``, `"documentId":"keyNumber"`, "\xff\xff\xff\xfe", `{}`, "index main/-2"},
		"key is no number":      {``, `"documentId":"keyNumber"`, "abc", `{}`, "reject main: documentId: the key is not a binary number"},
		"engine's id":           {``, `"documentId":"engine"`, "a", `{}`, "index main/"},
		"bare expression":       {``, `"documentId":"$key.b"`, `{"a":1,"b":2}`, `{}`, "index main/2"},
		"empty id":              {``, `"documentId":"{{ $.id }}"`, "", `{"id":""}`, "reject main: documentId: {{ $.id }} is empty"},
		"keyless tombstone":     {``, deletes, "", ``, "reject main: no id to delete by"},
		"all rules":             {``, deletes + `,"routing":"{{ $key }}!","pipeline":"p","version":"offset"`, "a", `{}`, "index main/a a! p v42"},
		"all rules, deleting":   {``, deletes + `,"routing":"{{ $key }}!","pipeline":"p","version":"offset"`, "a", ``, "delete main/a a! v42"},
		"negative version":      {``, `"documentId":"key","version":"$.v"`, "a", `{"v":-1}`, "reject main: a version must not be negative"},
		"date as version":       {``, `"documentId":"key","version":"{{ date($.at, 'UNIX_MS') }}"`, "a", `{"at":"1970-01-01T00:00:01Z"}`, "index main/a v1000"},
		"delete lacks version":  {debezium, `"documentId":"key","version":"$.v"`, "a", `{"op":"d","before":{}}`, "delete main/a"},
		"copy":                  {`"Hot":{"if":"$.n > 1"},"cold":{"if":"$.n < 1"},"idle":{}`, ``, "", `{"n":2}`, "index main/@0; index hot/@0"},
		"copy inherits":         {`"x":{"if":"true","action":"index"}`, deletes + `,"version":"offset"`, "a", `{}`, "index main/a v42; index x/a v42"},
		"history":               {`"x":{"if":"true","documentId":"position"}`, deletes + `,"action":"upsert","script":"s"`, "a", `{}`, "upsert main/a script; index x/@0"},
		"history keeps deleted": {`"x":{"if":"true","documentId":"position"},"y":{"if":"$.n == 1"}`, deletes, "a", ``, "delete main/a; delete y/a"},
		"condition fails":       {`"x":{"if":"1 / $.n > 0"}`, ``, "", `{"n":0}`, "index main/@0; reject x: transformConfig.x.if"},
		"copy outlives default": {`"x":{"if":"true"}`, `"defaultIndex":"t-{{ $.a }}"`, "", `{}`, "reject t-*: no index name: {{ $.a }} has no value in this message; give it a default with ??; index x/@0"},
		"dead-letter index":     {``, `"defaultIndex":"t-{{ $.a }}"`, "", `{"a":"Letters"}`, "reject t-*: no index name: the name is that of the dead-letter index"},
		"exploded":              {explode, ``, "", `{"n":[1,2]}`, "index main/@0; index main/@1"},
		"exploded by key":       {explode, `"documentId":"key"`, "a", `{"n":[1,2]}`, "index main/a; index main/~part~1~a"},
		"exploded, id again":    {explode, `"documentId":"$.n"`, "", `{"n":[1,2,1]}`, "index main/1; index main/2; reject main: documentId: {{ $.n }} is the same for two"},
		"exploded onto one id":  {explode, `"documentId":"$.id"`, "", `{"id":7,"n":[1,2]}`, "index main/7; reject main: documentId: {{ $.id }} is the same for two"},
	} {
		t.Run(name, func(t *testing.T) {
			got := describe(newRouter(t, c.transform, c.sink, nil).AppendItems(t.Context(), nil, newRecord(c.key, c.value)))
			if got != c.want && (!strings.Contains(c.want, "reject") || !strings.HasPrefix(got, c.want)) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestManyDocumentsOfOneRecordGetDistinctIDs(t *testing.T) {
	router := newRouter(t, explode+`,"x":{"if":"$.n == 1"}`, ``, nil)
	ids := make(map[string]bool)
	for _, it := range router.AppendItems(t.Context(), nil, newRecord("", `{"n":[`+strings.Repeat("1,2,", 20)+`1]}`)) {
		ids[it.Index+it.ID] = true
	}
	if len(ids) != 41+21 {
		t.Errorf("%d distinct ids", len(ids))
	}
}

func TestNoneOfManyDocumentsOverwritesASibling(t *testing.T) {
	router := newRouter(t, explode+`,"x":{"if":"true"}`, `"documentId":"$.n"`, nil)
	var rejected []string
	for _, it := range router.AppendItems(t.Context(), nil, newRecord("", `{"n":[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,1,19,21]}`)) {
		if it.Result.Verdict == pipeline.Rejected {
			rejected = append(rejected, it.Index+"/"+it.ID)
		}
	}
	if want := []string{"main/1", "x/1", "main/19", "x/19"}; !slices.Equal(rejected, want) {
		t.Errorf("rejected %v, want %v", rejected, want)
	}
}

func TestALargeRecordIsNotReadAgainForEachOfItsIDs(t *testing.T) {
	record := newRecord("k", `{"a":"`+strings.Repeat("x", 1<<20-10)+`"}`)
	docs := slices.Repeat([]transform.Document{{Body: `{}`}}, 5000)
	router := newRouter(t, ``, ``, transform.IndexerFunc(func(context.Context, transform.Message) ([]transform.Document, error) { return docs, nil }))
	items, routing := make([]flow.Item, 0, len(docs)), time.Hour
	for range 3 {
		start := time.Now()
		items = router.AppendItems(t.Context(), items[:0], record)
		routing = min(routing, time.Since(start))
	}
	start := time.Now()
	for i := range docs {
		if want := record.PositionIDs(i)[0]; items[i].ID != want {
			t.Fatalf("got %s, want %s", items[i].ID, want)
		}
	}
	if reading := time.Since(start); routing > reading/2 {
		t.Errorf("routing took %s, and a checksum for each id takes %s", routing, reading)
	}
}

func TestTheShapeIsThatOfTheFilteredBody(t *testing.T) {
	router := newRouter(t, `"filters":[{"type":"exclude","fields":"kebridge"},{"type":"json","merge":true}]`, ``, nil)
	for value, want := range map[string]string{
		`{"kebridge":1}`:                       `{}`,
		`{"message":"{\"kebridge\":1}"}`:       `{"kebridge":1}`,
		`{"message":"{\"\\u006bebridge\":1}"}`: `{"\u006bebridge":1}`,
		`{"message":"{\"a\":1.5}"}`:            `{"a":1.5}`,
	} {
		_, shape, _ := jsonscan.Object(want)
		if it := router.AppendItems(t.Context(), nil, newRecord("", value))[0]; it.Shape != shape {
			t.Errorf("%s: %+v, want %+v", value, it.Shape, shape)
		}
	}
}

func TestAnIndexersDocumentsArePlaced(t *testing.T) {
	for name, c := range map[string]struct {
		doc  transform.Document
		err  error
		want string
	}{
		"default and copy": {doc: transform.Document{Body: `{"n":2}`, ID: "i"}, want: "index main/i; index hot/i"},
		"named":            {doc: transform.Document{Index: "Other", Body: `{"n":2}`}, want: "index other/@0"},
		"under a template": {doc: transform.Document{Index: "t-blue", Body: `{}`}, want: "index t-blue/@0 teams"},
		"system index":     {doc: transform.Document{Index: ".security", Body: `{}`}, want: "reject : no index name: the name is that of a system"},
		"bad body":         {doc: transform.Document{Body: `[1]`}, want: "reject : the indexer returned a body that is JSON, but not an object"},
		"unknown action":   {doc: transform.Document{Body: `{}`, Action: "put"}, want: "reject main: the indexer set an unknown action"},
		"delete, no id":    {doc: transform.Document{Index: "other", Action: transform.ActionDelete}, want: "reject other: no id to delete by"},
		"failure":          {err: transform.Retryable(errors.New("a value")), want: "reject : the indexer failed"},
	} {
		t.Run(name, func(t *testing.T) {
			router := newRouter(t, `"hot":{"if":"$.n > 1"},"t-{{ $.team }}":{"pipeline":"teams"}`, ``, transform.IndexerFunc(
				func(context.Context, transform.Message) ([]transform.Document, error) {
					return []transform.Document{c.doc}, c.err
				}))
			if got := describe(router.AppendItems(t.Context(), nil, newRecord("", `{}`))); !strings.HasPrefix(got, c.want) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestMistakesNameTheirSetting(t *testing.T) {
	const dated = `logs-{{ date($timestamp, 'yyyy') }}`
	for _, c := range [][3]string{
		{``, `"documentId":"id"`, `sinkConfig.documentId: must be "position", "key", "keyText", "keyNumber", "engine" or a template`},
		{``, `"action":"upsert"`, `sinkConfig.action: "upsert" needs an id`},
		{``, `"tombstones":"delete"`, `sinkConfig.tombstones: a tombstone must name its document`},
		{``, `"version":"offset"`, `sinkConfig.version: needs an id`},
		{``, `"documentId":"key","action":"upsert","version":"offset"`, `sinkConfig.version: the engine takes no version`},
		{``, `"script":"s"`, `sinkConfig.script: runs on updates only`},
		{``, `"script":{"source":"s","params":{"doc":1}}`, `sinkConfig.script: params.doc`},
		{``, `"pipeline":"p-{{ $headers['p'] }}"`, `sinkConfig.pipeline: cannot be named by a message`},
		{debezium, ``, `sinkConfig.documentId: is missing, so a delete`},
		{debezium, `"documentId":"key","defaultIndex":"` + dated + `"`, `sinkConfig.defaultIndex: is named by the record's date`},
		{explode, deletes, `sinkConfig.tombstones: a tombstone cannot name all`},
		{``, `"documentId":"$.id","tombstones":"delete"`, `sinkConfig.documentId: reads the message's value`},
		{``, deletes + `,"routing":"{{ $.user }}"`, `sinkConfig.routing: reads the message's value`},
		{`"t-{{ $.team }}":{"if":"true"}`, deletes, `transformConfig.t-{{ $.team }}: reads the message's value`},
		{``, `"documentId":"key","action":"upsert","defaultIndex":"Stream"`, `sinkConfig.defaultIndex: is a data stream`},
		{`"stream":{"if":"true"}`, `"documentId":"key"`, `transformConfig.stream.documentId: is missing`},
		{`"main":{"if":"$.a"}`, ``, `transformConfig.main: is the default index`},
		{`"idle":{"routing":"a"}`, ``, `transformConfig.idle.if: is missing`},
		{``, `"documentId":"key","action":"upsert","pipeline":"p"`, `sinkConfig.pipeline: the engine runs no ingest pipeline`},
		{`"x":{"if":"true","action":"update"}`, `"documentId":"key","pipeline":"p"`, `transformConfig.x.pipeline: the engine runs no`},
		{``, `"deleteIf":"$.gone"`, `sinkConfig.deleteIf: needs an id`},
		{``, `"documentId":"key","deleteIf":"$.gone","defaultIndex":"stream"`, `sinkConfig.defaultIndex: is a data stream`},
		{``, `"documentId":"{{ $topic }}+{{ $offset }}","tombstones":"delete"`, `sinkConfig.tombstones: a tombstone must name its document`},
		{``, `"documentId":"{{ $key }}{{ $timestamp }}","deleteIf":"$.gone"`, `sinkConfig.deleteIf: needs an id`},
		{``, `"documentId":"{{ $key }}{{ $.team ?? 'a' }}","tombstones":"delete"`, `sinkConfig.documentId: reads the message's value`},
		{``, `"documentId":"key","routing":"{{ $timestamp }}"`, `sinkConfig.routing: differs between the messages of one id`},
		{debezium, `"documentId":"key","action":"create"`, `sinkConfig.action: "create" would ignore every update`},
		{`"filters":[{"type":"keep","fields":"a"}]`, `"documentId":"key","deleteIf":"$.b != 1"`, `sinkConfig.deleteIf: reads b, which transformConfig.filters[0]`},
		{`"filters":[{"type":"rename","field":"a","target":"b"}],"x":{"if":"$.a.c"}`, ``, `transformConfig.x.if: reads a.c, which`},
		{`"filters":[{"type":"exclude","fields":"a"}]`, `"routing":"{{ $.a ?? 'none' }}"`, `sinkConfig.routing: reads a, which`},
		{`"filters":[{"type":"mask","fields":"a"}]`, `"documentId":"$.a"`, `sinkConfig.documentId: reads a, which`},
	} {
		if _, err := readOptions(c[0], c[1], nil); err == nil || !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("%s %s:\ngot  %v\nwant %s", c[0], c[1], err, c[2])
		}
	}
	indexer := transform.NewKafkaToElasticTransform("", nil)
	for _, c := range [][3]string{
		{`"main":{"if":"$.a"}`, ``, `transformConfig.main: is the default index`},
		{`"stream":{"if":"true"}`, `"documentId":"key"`, `transformConfig.stream.documentId: is missing`},
		{`"stream":{"version":"offset"}`, ``, `transformConfig.stream: is a data stream`},
		{`"` + dated + `":{"if":"true"}`, deletes, `transformConfig.` + dated + `: is named by the record's date`},
	} {
		if _, err := readOptions(c[0], c[1], indexer); err == nil || !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("%s %s, with an indexer:\ngot  %v\nwant %s", c[0], c[1], err, c[2])
		}
	}
	if _, err := readOptions(`"filters":[{"type":"exclude","fields":"a"},{"type":"rename","field":"b","target":"a"}]`, `"documentId":"$.a"`, nil); err != nil {
		t.Errorf("a field that is set again: %v", err)
	}
	if _, err := readOptions(`"`+dated+`":{"if":"true","documentId":"position"}`, `"documentId":"{{ $.id ?? $key }}","tombstones":"delete"`, nil); err != nil {
		t.Errorf("a dated history beside the latest state: %v", err)
	}
}
