package route_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const withMetadata = `"filters":[{"type":"debezium","metadata":"cdc"}]`

func TestADeleteIsNotAimedByADummy(t *testing.T) {
	const (
		unaimed = "reject main: routing: $.shop…"
		byShop  = byKey + `,"routing":"{{ $.shop }}"`
		columns = `[{"type":"int32","field":"id"},{"type":"string","field":"shop","default":"main"},{"type":"string","field":"name"},{"type":"double","field":"rate","default":1.5}]`
	)
	withSchema := func(before string) string {
		return `{"schema":{"type":"struct","fields":[{"type":"struct","field":"before","fields":` + columns + `},{"type":"string","field":"op"}]},` +
			`"payload":{"before":` + before + `,"op":"d"}}`
	}
	cases := map[string]routed{
		"a real value":          {debezium, byShop, key7, deleted(`{"id":7,"shop":"a","name":""}`), "delete main/7 a"},
		"a key of zero":         {debezium, `"documentId":"$.id"`, `{"id":0}`, deleted(`{"id":0,"n":0}`), "delete main/0"},
		"only the key":          {debezium, `"documentId":"$.id"`, key7, deleted(`null`), "delete main/7"},
		"a default":             {debezium, byShop, key7, withSchema(`{"id":7,"shop":"main","name":""}`), unaimed},
		"a default respelled":   {debezium, byShop, key7, withSchema(`{"id":7,"shop":"","rate":1.50}`), unaimed},
		"a default among zeros": {debezium, byShop, key7, deleted(`{"id":7,"shop":"main","name":"","n":0}`), unaimed},
		"a default as version":  {debezium, byKey + `,"version":"{{ len($.shop) }}"`, key7, withSchema(`{"id":7,"shop":"main","name":""}`), "delete main/7"},
		"a whole row":           {debezium, byShop, key7, withSchema(`{"id":7,"shop":"main","name":"Ann"}`), "delete main/7 main"},
		"MySQL's zero":          {debezium, byShop, key7, `{"before":{"id":7,"shop":0},"source":{"connector":"mysql"},"op":"d"}`, "delete main/7 0"},
		"a fallback":            {debezium, byKey + `,"routing":"{{ $.shop ?? 'none' }}"`, key7, deleted(`{"id":7}`), unaimed},
		"a renamed dummy":       {after(`{"type":"rename","field":"n","target":"shop"}`), byShop, key7, deleted(`{"id":7,"n":0}`), unaimed},
		"a derived dummy":       {after(`{"type":"append","field":"shop","value":"s{{ $.n }}"}`), byShop, key7, deleted(`{"id":7,"n":0}`), unaimed},
		"a filter's default":    {after(`{"type":"convert","field":"shop","to":"long","default":1}`), byShop, key7, deleted(`{"id":7}`), unaimed},
		"an index":              {debezium, byKey + `,"defaultIndex":"t-{{ $.n }}"`, key7, deleted(`{"id":7,"n":0}`), "reject t-*: no index name: $.n: it reads a column…"},
		"a version":             {debezium, byKey + `,"version":"$.n"`, key7, deleted(`{"id":7,"n":0}`), "delete main/7"},
		"an array":              {after(`{"type":"explode","source":"n"}`), byKey, key7, deleted(`{"id":7}`), `reject : filter "explode"…`},
	}
	for _, dummy := range []string{`0`, `0.0`, `""`, `false`, `null`, `"00000000-0000-0000-0000-000000000000"`, `"1970-01-01"`, `"1970-01-01T00:00:00.000000Z"`, `"AA=="`} {
		cases[dummy] = routed{debezium, byShop, key7, deleted(`{"id":7,"shop":` + dummy + `}`), unaimed}
	}
	checkRouted(t, nil, nil, cases)
}

func TestADeleteIsJudgedByWhatItsRowCannotChange(t *testing.T) {
	retired, cases := deleted(`{"id":7,"status":"retired"}`), make(map[string]routed)
	for condition, holds := range map[string]bool{
		`$topic == 'Shop'`: true, `$topic == 'Other'`: false, `$key.id > 7`: false, `$.status == 'live'`: true,
		`$.status == 'live' && $topic == 'Other'`: false, `$.status == 'live' || $topic == 'Other'`: true,
	} {
		extra, drop := fmt.Sprintf(`"x":{"if":%q}`, condition), fmt.Sprintf(`{"type":"drop","if":%q,"invert":true}`, condition)
		copied, kept := "delete main/7", ""
		if holds {
			copied, kept = "delete main/7; delete x/7", "delete main/7"
		}
		cases["copy, event: "+condition] = routed{debezium + "," + extra, byKey, key7, retired, copied}
		cases["copy, tombstone: "+condition] = routed{extra, deletes, key7, "", copied}
		cases["drop, tombstone: "+condition] = routed{`"filters":[` + drop + `]`, deletes, key7, "", kept}
		cases["drop, event: "+condition] = routed{after(drop), byKey, key7, retired, kept}
	}
	for name, c := range map[string][2]string{
		"an earlier time":   {debezium + `,"x":{"if":"$timestamp < 5"}`, "delete main/7; delete x/7"},
		"a missing header":  {debezium + `,"x":{"if":"$headers.kind == 'shoe'"}`, "delete main/7; delete x/7"},
		"another table":     {withMetadata + `,"x":{"if":"$.cdc.source.table == 'hats'"}`, "delete main/7"},
		"a kind of change":  {withMetadata + `,"x":{"if":"$.cdc.op == 'c'"}`, "delete main/7; delete x/7"},
		"an appended topic": {after(`{"type":"append","field":"t","value":"{{ $topic }}"}`) + `,"x":{"if":"$.t == 'Other'"}`, "delete main/7"},
		"dropped by table":  {`"filters":[{"type":"drop","if":"$.source.table != 'hats'"},{"type":"debezium"}]`, ""},
		"dropped by op":     {`"filters":[{"type":"drop","if":"$.op == 'd'"},{"type":"debezium"}]`, ""},
		"dropped by after":  {`"filters":[{"type":"drop","if":"$.after.status != 'live'"},{"type":"debezium"}]`, "delete main/7"},
	} {
		cases[name] = routed{c[0], byKey, key7, retired, c[1]}
	}
	checkRouted(t, nil, nil, cases)
}

func TestDeleteIfRemovesARetiredRow(t *testing.T) {
	const (
		sink    = byKey + `,"deleteIf":"$.status != 'live'"`
		retired = `{"status":"retired"}`
		drop    = `"filters":[{"type":"drop","if":"$.status != 'live'"}]`
	)
	checkRouted(t, nil, nil, map[string]routed{
		"live":             {``, sink, "a", `{"status":"live"}`, `index main/a {"status":"live"}`},
		"retired":          {`"x":{"if":"$.n > 1"},"y":{"if":"true","documentId":"position"}`, sink, "a", retired, "delete main/a; delete x/a; index y/@0 " + retired},
		"behind a drop":    {drop + `,"y":{"if":"true","documentId":"position"}`, sink, "a", retired, "delete main/a"},
		"another kind":     {drop, sink, "a", `{"ping":1}`, ""},
		"another topic":    {`"filters":[{"type":"drop","if":"$topic == 'Shop'"}]`, sink, "a", retired, ""},
		"dropped, failing": {`"filters":[{"type":"drop","if":"$.ping"},{"type":"fail","if":"true"}]`, sink, "a", `{"ping":1}`, ""},
		"a merge without":  {``, sink + `,"action":"upsert"`, "a", `{"n":1}`, `upsert main/a {"n":1}`},
		"a merge with":     {``, sink + `,"action":"update"`, "a", retired, "delete main/a"},
		"a merge of null":  {``, sink + `,"action":"upsert"`, "a", `{"status":null}`, "delete main/a"},
		"cannot be judged": {``, byKey + `,"deleteIf":"1 / $.n > 1"`, "a", `{"n":0}`, "reject : sinkConfig.deleteIf: 1 / $.n > 1: division by zero"},
	})
}

func TestADocumentLeavesThePlaceThatItNoLongerHas(t *testing.T) {
	moved := event("u", `{"id":7,"shop":"a"}`, `{"id":7,"shop":"b"}`)
	const row = ` {"id":7,"shop":"b"}`
	checkRouted(t, nil, nil, map[string]routed{
		"id":                 {debezium, `"documentId":"$.shop"`, key7, moved, "delete main/a; index main/b" + row},
		"routing":            {debezium, byKey + `,"routing":"{{ $.shop }}"`, key7, moved, "delete main/7 a; index main/7 b" + row},
		"index":              {debezium, byKey + `,"defaultIndex":"t-{{ $.shop }}"`, key7, moved, "delete t-a/7; index t-b/7" + row},
		"the same":           {debezium, `"documentId":"$.id"`, key7, moved, "index main/7" + row},
		"fewer parts":        {after(`{"type":"explode","source":"n"}`), byKey, key7, event("u", `{"n":[1,2]}`, `{"n":[1]}`), `delete main/~part~1~7; index main/7 {"n":1}`},
		"a copy":             {`"x":{"if":"$.n > 1"}`, byKey, "a", `{"n":1}`, `index main/a {"n":1}; delete x/a`},
		"another topic":      {`"x":{"if":"$topic == 'Other' && $.n > 1"}`, byKey, "a", `{"n":1}`, `index main/a {"n":1}`},
		"a merge that tells": {`"x":{"if":"$.n > 1"}`, byKey + `,"action":"upsert"`, "a", `{"n":1}`, `upsert main/a {"n":1}; delete x/a`},
		"numbered parts":     {explode + `,"x":{"if":"$.n > 1"}`, byKey, "a", `{"n":[1,2]}`, `index main/a {"n":1}; index main/~part~1~a {"n":2}; index x/a {"n":2}`},
		"a merge":            {`"x":{"if":"$.n > 1"}`, byKey + `,"action":"upsert"`, "a", `{}`, `upsert main/a {}`},
		"other ids":          {`"x":{"if":"$.n > 1","documentId":"$.n"}`, byKey, "a", `{"n":1}`, `index main/a {"n":1}`},
		"no key":             {`"x":{"if":"$.n > 1"}`, byKey, "", `{"n":1}`, `index main/@0 {"n":1}`},
	})
}

func TestATombstoneDoesNotRepeatItsEventWithoutTheVersion(t *testing.T) {
	router := newRouter(t, withMetadata, deletes+`,"version":"$.cdc.source.lsn"`, nil)
	got := routeInOrder(t, router, deleted(key7), "", updated(key7), "")
	if want := []string{"delete main/7 v9", "", "index main/7 v9", "delete main/7"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestABatchThatBeginsWithATombstoneStillKnowsItsEvent(t *testing.T) {
	passOn := transform.IndexerFunc(func(_ context.Context, msg transform.Message) ([]transform.Document, error) {
		return []transform.Document{{Body: msg.Body.Raw}}, nil
	})
	batching := transform.BatchIndexerFunc(transform.NewKafkaToElasticTransform("", passOn).TransformBatch)
	router := newRouter(t, withMetadata, deletes+`,"version":"$.cdc.source.lsn"`, batching)
	var records []*flow.Record
	for offset, value := range []string{deleted(key7), "", deleted(key7), ""} {
		records = append(records, newRecord(key7, value))
		records[offset].Offset = int64(offset)
	}
	var got []string
	for i, record := range records {
		got = append(got, describe(router.Lookahead().AppendItems(t.Context(), router, nil, record, func() []*flow.Record {
			if i == 0 {
				return nil
			}
			return slices.Clone(records[i+1:])
		})))
	}
	if want := []string{"delete main/7 v9", "", "delete main/7 v9", ""}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAWrappedNullIsATombstone(t *testing.T) {
	router := newRouter(t, ``, ``, nil)
	for value, want := range map[string]bool{``: true, `{"schema":null,"payload":null}`: true, `{"schema":null,"payload":{}}`: false} {
		record := newRecord(key7, value)
		if items := router.AppendItems(t.Context(), nil, record); record.IsTombstone() != want || (len(items) == 0) != want {
			t.Errorf("%s: a tombstone is %t, with the items %s", value, record.IsTombstone(), describe(items))
		}
	}
}

func TestAHistoryStoresADelete(t *testing.T) {
	checkRouted(t, nil, nil, map[string]routed{
		"by position": {debezium, `"documentId":"position"`, key7, deleted(`{"id":7,"name":""}`), `index main/@0 {"id":7,"__deleted":"true"}`},
		"by offset":   {debezium, `"documentId":"{{ $topic }}+{{ $offset }}"`, key7, `{"__deleted":"true"}`, `index main/Shop+42 {"__deleted":"true"}`},
	})
}

func TestEqualKeysOfTwoTopicsDoNotDeleteEachOther(t *testing.T) {
	const hats = `"filters":[{"type":"drop","if":"$.source.table != 'hats'"},{"type":"debezium"}]`
	for _, c := range []struct {
		transform    string
		values, want []string
	}{
		{`"x":{"if":"$.kind == 'hat'"}`, []string{`{"kind":"shoe"}`}, []string{"index main/7"}},
		{`"x":{"if":"$topic == 'Shop' && $.n > 1"}`, []string{`{"n":1}`}, []string{"index main/7; delete x/7"}},
		{hats, []string{deleted(key7), "", ""}, []string{"", "", "reject : a condition reads the name of the table, which a tombstone lacks; test $topic instead"}},
		{`"filters":[{"type":"drop","if":"$.op == 'd'"},{"type":"debezium"}]`, []string{deleted(key7), ""}, []string{"", "delete main/7"}},
	} {
		router := newRouter(t, c.transform, deletes, nil, func(opts *route.Options) { opts.OneTopic = false })
		if got := routeInOrder(t, router, c.values...); !slices.Equal(got, c.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", c.transform, got, c.want)
		}
	}
}

// routeInOrder describes the items of consecutive records with one key.
func routeInOrder(t *testing.T, router *route.Router, values ...string) (described []string) {
	for offset, value := range values {
		record := newRecord(key7, value)
		record.Offset = int64(offset)
		described = append(described, describe(router.AppendItems(t.Context(), nil, record)))
	}
	return described
}

func TestAnIndexersActionsStandForADelete(t *testing.T) {
	indexer := transform.IndexerFunc(func(_ context.Context, msg transform.Message) ([]transform.Document, error) {
		return []transform.Document{
			{Body: `{"made":"anyway"}`, ID: "1"},
			{Body: msg.Body.Raw, ID: "2", Action: transform.ActionUpsert},
			{Body: fmt.Sprintf(`{"orphan":%t}`, msg.Delete), ID: "3", Action: transform.ActionUpsert},
		}, nil
	})
	const want = `delete main/1; delete main/2; upsert main/3 {"orphan":true}`
	checkRouted(t, indexer, nil, map[string]routed{
		"event":     {debezium, ``, key7, deleted(`{"id":7,"name":""}`), want},
		"flattened": {debezium, ``, key7, `{"id":7,"__deleted":"true"}`, want},
		"tombstone": {``, `"tombstones":"delete"`, key7, "", want},
		"condition": {``, `"deleteIf":"$.gone"`, key7, `{"gone":true}`, want},
		"no delete": {``, ``, key7, `{}`, `index main/1 {"made":"anyway"}; upsert main/2 {}; upsert main/3 {"orphan":false}`},
		"pipeline":  {``, `"pipeline":"p"`, key7, `{}`, `index main/1 p {"made":"anyway"}; reject main: pipeline: the engine runs no ingest pipeline…`},
	})
}
