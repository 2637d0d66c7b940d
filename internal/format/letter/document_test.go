package letter

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/tidwall/gjson"
)

func TestADocumentIsReadBackAsItWasWritten(t *testing.T) {
	for _, value := range [][]byte{nil, {}, {0xff, 0}, []byte(`{"a":"\n"}`)} {
		written := Letter{
			Group: "g", Trace: []string{"t"}, Index: "i", DocumentID: "7", Once: true,
			Stage: pipeline.StageIndex, Reason: "why", Remedy: "what", Detail: "because", Written: time.UnixMilli(2000).UTC(),
		}
		written.Record = pipeline.Record{
			Position: transform.Position{Topic: "orders", Partition: 3, Offset: 1842}, Timestamp: time.UnixMilli(1000),
			Key: []byte{0xfe}, Value: value, Headers: []transform.Header{{Key: "a", Value: []byte("b")}, {Key: "nil"}},
		}
		if got, err := ParseDocument(gjson.ParseBytes(written.AppendDocument(nil, 0))); err != nil || !reflect.DeepEqual(got, written) {
			t.Errorf("%q: read back %+v, %v", value, got, err)
		}
	}
}

func TestEachShorteningKeepsLess(t *testing.T) {
	l := Letter{Record: pipeline.Record{Key: []byte("k"), Value: bytes.Repeat([]byte("x"), 1<<20)}}
	for shortenings, want := range []int{1 << 20, 4096, 256, 16, 1} {
		got, _ := ParseDocument(gjson.ParseBytes(l.AppendDocument(nil, shortenings)))
		if len(got.Value) != want || (got.Omitted == TooLarge) != (shortenings > 0) || (got.Key == nil) != (shortenings >= 3) {
			t.Errorf("after %d: %d bytes, omitted %q, key %q", shortenings, len(got.Value), got.Omitted, got.Key)
		}
	}
}
