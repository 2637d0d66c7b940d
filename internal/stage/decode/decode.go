// Package decode turns the values and keys of records into JSON text, from JSON, plain text, Avro,
// Protobuf, JSON Schema, Kafka Connect's JSON with schemas and OTLP. It makes no requests of its own:
// it is handed its Schemas.
//
// An error that is ErrUnavailable passes; any other is the record's own. No error quotes a record.
package decode

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/connectjson"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/otlpjson"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Decoder reads records. It is safe for concurrent use.
type Decoder struct {
	value, key part
	// registry is nil without one.
	registry *catalog
	wrappers connectjson.Unwrapper
	// readsJSON is set if a value that names no schema is JSON.
	readsJSON bool
	// charset is nil for UTF-8, and decompressors has no New for values that are not compressed.
	charset       encoding.Encoding
	decompressors sync.Pool
}

// New reads and compiles the local schemas. Without a registry, schemas is nil.
func New(cfg Config, schemas Schemas) (*Decoder, error) {
	value, key, err := cfg.parts(schemas != nil)
	if err != nil {
		return nil, err
	}
	d := &Decoder{value: value, key: key, readsJSON: value.format != Text && value.format != OTLP}
	d.charset, _ = cfg.Charset.Encoding() // parts has checked it
	d.decompressors.New = cfg.ValueCompression.decompressors()
	if schemas != nil {
		d.registry = &catalog{schemas: schemas}
	}
	return d, nil
}

// IsTombstone reports whether a value is null: absent, or a null payload in Kafka Connect's wrapper,
// which Connect's own sinks cannot tell apart.
func (d *Decoder) IsTombstone(value []byte) bool {
	return value == nil || connectjson.MayWrap(value) && d.readsJSON && d.wrappers.IsNull(view(value))
}

// Value returns the JSON text of a value that is not a tombstone. What arrives as plain JSON is neither
// checked nor copied, so the caller validates the text or has it Split, and value must never change afterwards.
// The topic helps a registry to find a schema. The schema returned is nil for a value that has none.
func (d *Decoder) Value(ctx context.Context, topic string, value []byte, headers []transform.Header) (string, *fieldtype.Schema, error) {
	r, err := d.read(ctx, &d.value, topic, value, headers)
	if err == nil && r.origin == noSchema {
		if d.readsJSON && !connectjson.MayWrap(value) {
			return view(value), nil, nil
		}
		r, err = d.readText(view(value))
	}
	return r.object(err)
}

// object gives a value that is no object a field to be in.
func (r reading) object(err error) (string, *fieldtype.Schema, error) {
	switch {
	case err != nil:
		return "", nil, err
	case r.origin == rendered && r.text[0] != '{':
		return `{"value":` + r.text + "}", r.types, nil
	default:
		return r.text, r.types, nil
	}
}

// TraceField returns the field in which the format has each message's trace id, or "".
func (d *Decoder) TraceField() string {
	if d.value.format == OTLP {
		return otlpjson.TraceField
	}
	return ""
}

// readText reads a value that names no schema, though it may bring its own.
func (d *Decoder) readText(value string) (reading, error) {
	if d.value.format == Text {
		text, err := textDocument(value)
		return reading{text: text, origin: rendered}, err
	}
	if d.value.format == OTLP {
		lines, err := otlpjson.Lines(value)
		if err != nil {
			err = fmt.Errorf(`the value is not the logs that sourceConfig.valueFormat "otlp" needs: %w`, err)
		}
		return reading{text: lines, origin: sent}, err
	}
	if wrapped, ok := d.wrappers.Open(value); ok {
		return readPayload(wrapped)
	}
	return reading{text: value, origin: sent}, nil
}

// read decodes data if a schema applies to it.
func (d *Decoder) read(ctx context.Context, p *part, topic string, data []byte, headers []transform.Header) (reading, error) {
	if d.registry == nil && p.local == nil && p.format != JSONSchema {
		return reading{}, nil
	}
	f, framed, err := p.findFrame(topic, data, headers)
	if err != nil {
		return reading{}, err
	}
	switch {
	case p.local != nil && (d.registry == nil || !f.inHeader):
		return d.readLocal(ctx, p, data, f, framed)
	case !framed:
		return reading{}, nil
	case d.registry == nil:
		return jsonCodec{}.framed(f)
	default:
		return d.registry.decode(ctx, f)
	}
}

// readLocal tries data as it is before it believes a prefix, since bare Avro can begin like one.
func (d *Decoder) readLocal(ctx context.Context, p *part, data []byte, f frame, framed bool) (reading, error) {
	r, err := p.local.bare(data)
	if err != nil && framed && !f.inHeader {
		if d.registry != nil {
			return d.registry.decode(ctx, f)
		}
		r, err = p.local.framed(f)
	}
	if err != nil {
		return r, fmt.Errorf("sourceConfig.%sSchemaFile: %w", p.name, err)
	}
	return r, nil
}

func textDocument(line string) (string, error) {
	if !utf8.ValidString(line) {
		return "", fmt.Errorf("the value is %w; %s", jsonscan.ErrNotUTF8, recodingHint)
	}
	line = strings.TrimPrefix(line, "\ufeff")
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	const opening = `{"message":`
	document := append(make([]byte, 0, len(opening)+len(line)+len(line)/8+len(`""}`)), opening...) // with room for a few escapes
	return view(append(jsonscan.AppendString(document, line), '}')), nil
}

// view returns data as a string without copying it. Nobody changes a record's bytes.
func view(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data))
}

// bytesOf is the reverse of view.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
