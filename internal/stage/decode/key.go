package decode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/connectjson"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	// maxGuessedID is far above the ids that registries hand out. It keeps hashes and binary UUIDs
	// that begin with a zero byte from becoming requests.
	maxGuessedID = 1 << 24
	// longSize is the size of a key written by Kafka's LongSerializer.
	longSize = 8
)

// Key returns a key that was written with a schema as JSON text, or as the bare text if it is a
// string. It takes a key out of Kafka Connect's wrapper, and returns any other as it is.
func (d *Decoder) Key(ctx context.Context, topic string, key []byte, headers []transform.Header) ([]byte, error) {
	var (
		r   reading
		err error
	)
	switch format := d.key.format; {
	case key == nil, format == Raw, format == JSON, format == Text, format == Auto && d.registry == nil:
	case format == Auto:
		r, err = d.guessKey(ctx, topic, key, headers)
	default:
		r, err = d.read(ctx, &d.key, topic, key, headers)
	}
	if err == nil {
		r, err = validated(r)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the key: %w", err)
	case r.origin == noSchema:
		return d.unwrapKey(key), nil
	case r.text == "null":
		return nil, nil
	case r.text[0] == '"':
		return []byte(gjson.Parse(r.text).Str), nil
	default:
		return []byte(r.text), nil
	}
}

// unwrapKey takes a key out of Kafka Connect's wrapper. It leaves the logical types alone, and gives
// only what has the same document id as the wrapped key, since ids are stored.
func (d *Decoder) unwrapKey(key []byte) []byte {
	if !connectjson.MayWrap(key) || d.key.format == Raw || d.key.format == Text {
		return key
	}
	wrapped, ok := d.wrappers.Open(view(key))
	if !ok {
		return key
	}
	switch payload := gjson.Parse(wrapped.Payload); {
	case payload.Type == gjson.Null:
		return nil
	case payload.IsArray():
		return pretty.Ugly([]byte(payload.Raw))
	// A table's key columns may have these names too.
	case payload.IsObject() && payload.Get("payload").Exists() && payload.Get("schema").Exists():
		return key
	// Bare text that looks like JSON would be read as JSON, and unquoting turns every lone surrogate into one character.
	case payload.Type == gjson.String && strings.IndexAny(payload.Str, `{"`) != 0 && !strings.ContainsRune(payload.Str, utf8.RuneError):
		return []byte(payload.Str)
	default:
		return []byte(payload.Raw)
	}
}

func validated(r reading) (_ reading, err error) {
	if r.origin == sent {
		if r.text, _, err = jsonscan.Value(r.text); err != nil {
			return reading{}, fmt.Errorf("it names a JSON Schema, but is %w", err)
		}
	}
	return r, nil
}

// guessKey decodes a key of unknown format. Binary keys often begin with a zero byte, so a prefix
// counts only if the registry knows its id and the rest fits that schema exactly.
func (d *Decoder) guessKey(ctx context.Context, topic string, key []byte, headers []transform.Header) (reading, error) {
	f, framed, err := d.key.findFrame(topic, key, headers)
	if err != nil {
		return reading{}, err
	}
	if f.inHeader {
		return d.registry.decode(ctx, f)
	}
	if !framed || f.id.IsGUID() || f.id.Number >= maxGuessedID {
		return reading{}, nil
	}
	r, err := d.readExactly(ctx, f)
	believed := err == nil
	// Three bytes fit a small schema too easily to tell a long from a framed key by that alone.
	if believed && len(key) == longSize {
		believed, err = d.registry.isForKeys(ctx, f.id.Number)
	}
	switch {
	case errors.Is(err, ErrUnavailable):
		return reading{}, fmt.Errorf(`%w (if keys never name a schema, set sourceConfig.keyFormat to "json" or "raw")`, err)
	case !believed:
		return reading{}, nil
	default:
		return r, nil
	}
}

func (d *Decoder) readExactly(ctx context.Context, f frame) (reading, error) {
	schema, err := d.registry.guess(ctx, f.schemaKey)
	if err != nil {
		return reading{}, err
	}
	f.exact = true
	r, err := schema.framed(f)
	if err != nil {
		return reading{}, err
	}
	return validated(r)
}
