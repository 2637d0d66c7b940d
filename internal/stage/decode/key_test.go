package decode_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func wantKey(t *testing.T, d *decode.Decoder, key []byte, want string, headers ...transform.Header) {
	t.Helper()
	if got, err := d.Key(t.Context(), topic, key, headers); err != nil || string(got) != want {
		t.Errorf("key %q: got %q, %v; want %q", key, got, err, want)
	}
}

func TestKeysWithASchema(t *testing.T) {
	r := newRegistry(t)
	text, number := r.Add("a-key", decode.Schema{Text: `"string"`}), r.Add("b-key", decode.Schema{Text: `"long"`})
	for _, format := range []decode.Format{"", decode.Avro} {
		d := newDecoder(t, decode.Config{KeyFormat: format}, r)
		wantKey(t, d, framed(text, "\x08a\"\n<"), "a\"\n<")
		wantKey(t, d, framed(number, long(100_000)), "100000")
		wantKey(t, d, registrytest.Frame(saleV1, record(t, "sale-v1")), saleJSON)
		wantKey(t, d, registrytest.Frame(shop, record(t, "line", 4, 0, 0)), lineJSON)
		wantKey(t, d, framed(jsonSchema, `"k-1"`), "k-1")
		wantKey(t, d, []byte("\x02k"), "k", transform.Header{Key: "__key_schema_id", Value: guidFramed(text, nil)})
		wantKey(t, d, []byte("plain"), "plain", valueHeader(framed(saleV1, "")))
		if key, err := d.Key(t.Context(), topic, nil, nil); key != nil || err != nil {
			t.Errorf("no key became %q, %v", key, err)
		}
	}
	key := framed(text, "\x02k")
	wantKey(t, newDecoder(t, decode.Config{KeyFormat: decode.Raw}, r), key, string(key))
	wantKey(t, newDecoder(t, decode.Config{}, nil), key, string(key))

	_, err := newDecoder(t, decode.Config{KeyFormat: decode.Avro}, r).Key(t.Context(), topic, framed(text, "\x08k"), nil)
	if err == nil || !strings.HasPrefix(err.Error(), "the key: ") {
		t.Errorf("a corrupt key of a stated format: %v", err)
	}
}

func TestBinaryKeysStayAsTheyAre(t *testing.T) {
	r := newRegistry(t)
	small := r.Add("counts-value", decode.Schema{Text: `"long"`})
	d := newDecoder(t, decode.Config{}, r)
	javaLong := func(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

	for _, key := range [][]byte{{}, {0}, {0, 0, 0, 42}, javaLong(0), javaLong(42), javaLong(1728045005123456), guidFramed(saleV1, []byte("hash"))} {
		wantKey(t, d, key, string(key))
	}
	if got := r.Requests(); len(got) != 0 {
		t.Errorf("asked for %q", got)
	}
	// These longs begin with an unknown id, and with each known one. Some then fit its schema.
	keys := [][]byte{javaLong(1728045005123), framed(small, long(100_000)), framed(jsonSchema, "123"), framed(shop, "\x00\x08\x01")}
	for n := uint64(1 << 24); n < uint64(small+1)<<24; n += 9973 {
		keys = append(keys, javaLong(n))
	}
	for _, key := range append(keys, registrytest.Frame(party, record(t, "line", 0))) {
		wantKey(t, d, key, string(key))
	}
}
