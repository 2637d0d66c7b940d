package decode_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

func TestUnpack(t *testing.T) {
	gzipped := func(text string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		return packed.String()
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	const limit = 1000
	full := strings.Repeat("x", limit)
	for _, c := range []struct {
		cfg                 decode.Config
		value, want, reason string
	}{
		{cfg: decode.Config{Charset: "Latin1"}, value: "caf\xe9 \x80", want: "café €"},
		{cfg: decode.Config{Charset: "gbk"}, value: "\xd6\xd0\xce\xc4", want: "中文"},
		{cfg: decode.Config{Charset: "gbk"}, value: "\xd6\xd0\xce", reason: "sourceConfig.charset"},
		{cfg: decode.Config{Charset: "utf-16be"}, value: "\x00{\xff\xfd\x00}", want: "{\ufffd}"},
		{cfg: decode.Config{Charset: "utf-8"}, value: "caf\xe9", want: "caf\xe9"},
		{cfg: decode.Config{Charset: "latin1"}, value: "", want: ""},
		{cfg: decode.Config{ValueCompression: decode.Gzip, Charset: "latin1"}, value: gzipped("caf") + gzipped("\xe9"), want: "café"},
		{cfg: decode.Config{ValueCompression: decode.Gzip}, value: gzipped(""), want: ""},
		{cfg: decode.Config{ValueCompression: decode.Gzip}, value: gzipped(full), want: full},
		{cfg: decode.Config{ValueCompression: decode.Gzip}, value: gzipped(full + "x"), reason: "too large"},
		{cfg: decode.Config{ValueCompression: decode.Gzip}, value: gzipped("cut short")[:25], reason: "sourceConfig.valueCompression"},
		{cfg: decode.Config{ValueCompression: decode.Gzip}, value: `{"plain":true}`, reason: "sourceConfig.valueCompression"},
		{cfg: decode.Config{ValueCompression: decode.Zstd}, value: string(encoder.EncodeAll([]byte(full), nil)), want: full},
		{cfg: decode.Config{ValueCompression: decode.Zstd}, value: string(encoder.EncodeAll(make([]byte, 1<<20), nil)), reason: "too large"},
		{cfg: decode.Config{ValueCompression: decode.Zstd}, value: gzipped("other"), reason: "sourceConfig.valueCompression"},
	} {
		d := newDecoder(t, c.cfg, nil)
		for range 2 { // the second time with a decompressor that has been used
			got, err := d.Unpack(topic, []byte(c.value), nil, limit)
			if c.reason == "" && (err != nil || got == nil || string(got) != c.want) || c.reason != "" && (err == nil || !strings.Contains(err.Error(), c.reason)) {
				t.Errorf("%+v, %.40q: got %.40q, %v", c.cfg, c.value, got, err)
			}
		}
		if got, err := d.Unpack(topic, nil, nil, limit); got != nil || err != nil {
			t.Errorf("%+v: a tombstone gave %q, %v", c.cfg, got, err)
		}
		if got, err := d.Unpack("orders.csv~1c9e", []byte("café"), nil, limit); string(got) != "café" || err != nil {
			t.Errorf("%+v: a file's record gave %q, %v", c.cfg, got, err)
		}
	}
}

func TestCharsetMustBeKnownAndOfUse(t *testing.T) {
	for _, cfg := range []decode.Config{{Charset: "klingon"}, {Charset: "iso-2022-kr"}, {Charset: "gbk", ValueFormat: decode.OTLP}} {
		if err := cfg.Validate(false); err == nil || !strings.HasPrefix(err.Error(), "charset: ") {
			t.Errorf("%+v: %v", cfg, err)
		}
	}
}
