package decode

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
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
// string. It returns any other key as it is.
func (d *Decoder) Key(ctx context.Context, key []byte, headers []transform.Header) ([]byte, error) {
	var (
		text     string
		bySchema bool
		err      error
	)
	switch format := d.key.format; {
	case key == nil, format == Raw, format == JSON, format == Text, format == Auto && d.registry == nil:
	case format == Auto:
		text, bySchema, err = d.guessKey(ctx, key, headers)
	default:
		text, bySchema, err = d.read(ctx, &d.key, key, headers, keyHeader)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the key: %w", err)
	case !bySchema:
		return key, nil
	}
	if text, _, err = jsonscan.Value(text); err != nil {
		return nil, fmt.Errorf("the key names a JSON Schema, but is %w", err)
	}
	if text[0] == '"' {
		text = gjson.Parse(text).Str
	}
	return []byte(text), nil
}

// guessKey decodes a key of unknown format. Binary keys often begin with a zero byte, so a prefix
// counts only if the registry knows its id and the rest fits that schema exactly.
func (d *Decoder) guessKey(ctx context.Context, key []byte, headers []transform.Header) (text string, bySchema bool, err error) {
	f, framed, err := headerFrame(key, headers, keyHeader)
	if err != nil {
		return "", false, err
	}
	if framed {
		text, err = d.registry.decode(ctx, f)
		return text, true, err
	}
	if f, framed = prefixFrame(key); !framed || f.id.IsGUID() || f.id.Number >= maxGuessedID {
		return "", false, nil
	}
	schema, err := d.registry.guess(ctx, f.id)
	if err == nil {
		text, bySchema = fits(schema, f)
	}
	// Three bytes fit a small schema too easily to tell a long from a framed key by that alone.
	if bySchema && len(key) == longSize {
		bySchema, err = d.registry.isForKeys(ctx, f.id.Number)
	}
	if errors.Is(err, ErrUnavailable) {
		return "", false, fmt.Errorf(`%w (if keys never name a schema, set sourceConfig.keyFormat to "raw")`, err)
	}
	return text, bySchema, nil
}

func fits(schema codec, f frame) (string, bool) {
	f.exact = true
	text, err := schema.framed(f)
	if err == nil {
		_, _, err = jsonscan.Value(text)
	}
	return text, err == nil
}
