package route_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func TestEachMessageOfARecordGoesItsOwnWay(t *testing.T) {
	const (
		three   = `[{"n":1},{"n":2},{"n":3}]`
		failTwo = `"filters":[{"type":"fail","if":"$.n == 2","message":"no"}]`
		notJSON = "reject : the message is not JSON"
	)
	for name, c := range map[string]struct{ transform, sink, value, want string }{
		"array":               {``, ``, three, "index main/@0; index main/@1; index main/@2"},
		"lines":               {``, ``, "\ufeff{}\r\n\r\n {}\r\n", "index main/@0; index main/@1"},
		"empty array":         {``, ``, `[ ]`, ""},
		"bad element":         {``, ``, `[{},7,{}]`, "index main/@0; reject : the message is JSON, but not an object; index main/@2"},
		"bad line":            {``, ``, "{}\n{\"n\":\n{}", "index main/@0; " + notJSON + "; index main/@2"},
		"damaged array":       {``, ``, `[{},{"n":`, notJSON},
		"drop keeps numbers":  {`"filters":[{"type":"drop","if":"$.n == 1"}]`, ``, three, "index main/@1; index main/@2"},
		"explode keeps them":  {explode, ``, `[{"n":[1,2,3]},{"n":[4,5]}]`, "index main/@0; index main/@2; index main/@4; index main/@1; index main/@3"},
		"copies keep them":    {`"x":{"if":"$.n == 2"}`, ``, three, "index main/@0; index main/@1; index x/@1; index main/@2"},
		"key":                 {``, `"documentId":"key"`, three, "index main/k; index main/~part~1~k; index main/~part~2~k"},
		"key in a template":   {``, `"documentId":"{{ $topic }}:{{ $key }}"`, `[{},{}]`, "index main/Shop:k; index main/~part~1~Shop:k"},
		"offset and a field":  {``, `"documentId":"{{ $offset }}-{{ $.n }}"`, `[{"n":1},{"n":1}]`, "index main/42-1; index main/~part~1~42-1"},
		"offset as stand-in":  {``, `"documentId":"{{ $.n ?? $offset }}"`, `[{},{"n":1},{}]`, "index main/42; index main/1; index main/~part~2~42"},
		"later write to id":   {``, `"documentId":"$.n","deleteIf":"$.gone == true"`, `[{"n":1},{"n":1},{"n":1,"gone":true}]`, "index main/1; index main/1; delete main/1"},
		"tombstones":          {``, deletes, three, "reject : the record holds several messages, and a tombstone could delete only the first"},
		"tombstones, for one": {``, deletes, `[{}]`, "index main/k"},
		"changes":             {debezium, `"documentId":"$.id"`, `[{"op":"c","after":{"id":1}},{"op":"d","before":{"id":2}},{"op":"c","after":{"id":3}}]`, "index main/1; delete main/2; index main/3"},
		"failure":             {failTwo, ``, three, `index main/@0; reject : filter "fail" (filters[0]): no; index main/@2`},
		"failure, engine ids": {failTwo, `"documentId":"engine"`, three, `reject : filter "fail" (filters[0]): no`},
		"failure, script":     {failTwo, `"documentId":"$.n","action":"upsert","script":"s"`, three, `reject : filter "fail" (filters[0]): no`},
		"too many":            {``, ``, "[{}" + strings.Repeat(",{}", decode.MaxMessages) + "]", "reject : the record holds more than 100000 messages"},
		"too much": {
			explode, ``, "[{}" + strings.Repeat(`,{"n":[0`+strings.Repeat(",0", 999)+`],"pad":"`+strings.Repeat("x", 30_000)+`"}`, 5) + "]",
			"reject : the record's messages make more than 128 MiB of documents",
		},
	} {
		if got := describe(newRouter(t, c.transform, c.sink, nil).AppendItems(t.Context(), nil, newRecord("k", c.value))); got != c.want {
			t.Errorf("%s:\n got %.300s\nwant %s", name, got, c.want)
		}
	}
}

func TestMessagesThatFailAlikeShareALetterThatNamesThem(t *testing.T) {
	router := newRouter(t, `"filters":[{"type":"fail","if":"$.bad == true","message":"no"}]`, `"trace":{"key":false,"fields":["id"]}`, nil)
	items := router.AppendItems(t.Context(), nil, newRecord("", `{"id":"before"}`))
	items = router.AppendItems(t.Context(), items, newRecord("", `[{"id":"a"},{"id":"b","bad":true},1,{"id":"c","bad":true},{"id":"d"}]`))
	var got []string
	for _, it := range items {
		text := it.Body
		if it.Result.Cause != nil {
			text = it.Result.Cause.Remedy
		}
		got = append(got, fmt.Sprint(it.Ordinal, it.Trace, text))
	}
	want := []string{
		`0 [before]{"id":"before"}`, `0 [a]{"id":"a"}`, "1 [b c]see message 2 of the record's 5, and 1 more",
		"2 []see message 3 of the record's 5; have the producer send JSON objects", `4 [d]{"id":"d"}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAnIndexerGetsEachMessageAndItsKeyNamesOnlyTheFirst(t *testing.T) {
	indexer := transform.IndexerFunc(func(_ context.Context, msg transform.Message) ([]transform.Document, error) {
		return []transform.Document{{ID: string(msg.Key), Body: msg.Body.Raw, Routing: fmt.Sprint(msg.Part, msg.Body.Raw)}}, nil
	})
	wrapped := `{"schema":null,"payload":{"n":2}}`
	got := describe(newRouter(t, ``, ``, indexer).AppendItems(t.Context(), nil, newRecord("k", `{"n":1}`+"\n"+wrapped)))
	if want := `index main/k 0{"n":1}; index main/~part~1~k 1{"n":2}`; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
