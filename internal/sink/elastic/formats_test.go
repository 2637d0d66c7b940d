package elastic

import (
	"errors"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Users have stored these documents. A change to one needs a migration.

func goldenItem() *flow.Item {
	record := &flow.Record{
		Position: transform.Position{Topic: "orders", Partition: 3, Offset: 1842}, Timestamp: time.UnixMilli(1_700_000_000_000),
		Key: []byte("k"), Value: []byte(`{"n":1,"":"x"}`),
		Headers: []transform.Header{{Key: "a", Value: []byte("b")}, {Key: "raw", Value: []byte{0xff}}, {Key: "nil"}, {Key: "Authorization", Value: []byte("s")}},
	}
	return &flow.Item{
		Document: transform.Document{Index: "messages", ID: "id", Action: transform.ActionIndex, Body: string(record.Value)},
		Record:   record, Key: record.Key, Trace: []string{"t1"},
	}
}

const (
	goldenPosition = `"kafka":{"topic":"orders","partition":3,"offset":1842,"timestamp":1700000000000`
	goldenOrigin   = goldenPosition + `,"key":"k","headers":[{"key":"a","value":"b"},{"key":"raw","valueBase64":"/w=="},{"key":"nil"}]},"trace":["t1"]`
)

func TestGoldenRescuedDocument(t *testing.T) {
	it := goldenItem()
	memoOf(it).rescue.cut(it.Body, misfit.Find(it.Body, new(misfit.Mapping), misfit.Hints{}).Misfits)
	const want = `{"n":1,"kebridge":{` + goldenOrigin + `,"rescued":{"reason":"the field \"\" has a name that the engine does not allow","fields":[""],"text":["x"],"values":["=x"],"group":"g","original":"{\"n\":1,\"\":\"x\"}"}}}
`
	if got := string((&Sink{opts: Options{Group: "g"}}).appendItem(nil, it, new(view))); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestGoldenDeadLetter(t *testing.T) {
	const common = `"deadLetter":{"format":1,"group":"g","stage":"index","reason":"why","remedy":"what","index":"messages"`
	for hidden, want := range map[bool]string{
		false: `orders:3:d1842:loyw3v28:b247bbaa@5e5766b0119c {"@timestamp":"2023-11-14T22:13:21.000Z","text":"{\"n\":1,\"\":\"x\"}","kebridge":{` + goldenOrigin + `,` + common +
			`,"detail":"value x","valueBytes":14,"valueBase64":"eyJuIjoxLCIiOiJ4In0="}}}`,
		true: `orders:3:d1842:loyw3v28:aa326b08@5e5766b0119c {"@timestamp":"2023-11-14T22:13:21.000Z","text":"{\"n\":1}","kebridge":{` + goldenPosition + `},"trace":["t1"],` + common +
			`,"valueBytes":14,"message":"{\"n\":1}","omitted":"hidden"}}}`,
	} {
		it := goldenItem()
		it.Failure = &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "why", Remedy: "what", Err: errors.New("value x")}
		l := it.Letter("g")
		if l.Written = time.UnixMilli(1_700_000_001_000); hidden {
			l = l.Redacted(letter.Redaction{Message: `{"n":1}`, KeyHarmless: true})
		}
		if got := l.ID() + " " + string(l.AppendDocument(nil, 0)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestGoldenFieldMapping(t *testing.T) {
	const word = `{"type":"keyword","ignore_above":1024}`
	const want = `{"properties":{"kafka":{"dynamic":false,"properties":{"topic":` + word + `,"partition":{"type":"integer"},"offset":{"type":"long"},` +
		`"timestamp":{"type":"date"},"key":` + word + `}},"trace":` + word + `,"rescued":{"properties":{"group":` + word + `,"reason":` + word + `,"fields":` + word +
		`,"text":{"type":"text"},"original":{"type":"object","enabled":false}}}}}`
	if got := missingFieldMapping(new(misfit.Mapping)); got != want {
		t.Errorf("got %s", got)
	}
}
