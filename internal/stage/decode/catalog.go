package decode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/connectjson"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
)

// maxReferences bounds the schemas that one schema may use, directly or not.
const maxReferences = 1000

// schemaKey names a compiled schema. Each context of a registry numbers its own schemas, so a number
// means something only together with a subject.
type schemaKey struct {
	id    SchemaID
	topic string
	role  logical.Role
}

func (k schemaKey) withSubject() SchemaID {
	switch {
	case k.topic == "":
	case k.role == logical.Key:
		k.id.Subject = k.topic + "-key"
	default:
		k.id.Subject = k.topic + "-value"
	}
	return k.id
}

// catalog fetches and compiles the registry's schemas, each once.
type catalog struct {
	schemas  Schemas
	codecs   cache[schemaKey, codec]
	versions cache[Reference, Schema]
	// guesses stands before codecs for keys that may not be framed at all. What they are refused is
	// kept here, and so never costs a record whose schema is registered a moment later.
	guesses cache[schemaKey, codec]
	forKeys cache[int32, bool]
}

func (c *catalog) decode(ctx context.Context, f frame) (reading, error) {
	schema, err := c.codec(ctx, f.schemaKey)
	if err != nil {
		return reading{}, err
	}
	r, err := schema.framed(f)
	if err != nil {
		return reading{}, fmt.Errorf("schema %s: %w", f.id, err)
	}
	return r, nil
}

func (c *catalog) codec(ctx context.Context, key schemaKey) (codec, error) {
	return c.codecs.get(ctx, key, func() (codec, error) { return c.fetch(ctx, key) })
}

func (c *catalog) guess(ctx context.Context, key schemaKey) (codec, error) {
	if schema, found := c.codecs.peek(key); found {
		return schema, nil
	}
	return c.guesses.get(ctx, key, func() (codec, error) {
		schema, err := c.codec(ctx, key)
		if errors.Is(err, ErrUnknownSchema) {
			c.codecs.forgetUnknown(key)
		}
		return schema, err
	})
}

// isForKeys reports whether a schema may describe keys: not all of its subjects are those of values.
func (c *catalog) isForKeys(ctx context.Context, id int32) (bool, error) {
	return c.forKeys.get(ctx, id, func() (bool, error) {
		subjects, err := c.schemas.Subjects(ctx, id)
		if errors.Is(err, ErrUnknownSchema) {
			return true, nil
		}
		return len(subjects) == 0 || slices.ContainsFunc(subjects, func(s string) bool { return !strings.HasSuffix(s, "-value") }), err
	})
}

func (c *catalog) fetch(ctx context.Context, key schemaKey) (codec, error) {
	id := key.withSubject()
	schema, err := c.schemas.Schema(ctx, id)
	if errors.Is(err, ErrUnknownSchema) {
		return nil, fmt.Errorf("schema %s is %w; check that sourceConfig.schemaRegistry is the registry that the producer uses", id, err)
	}
	if err != nil {
		return nil, err
	}
	compiled, err := c.compile(ctx, key.role, schema)
	if err != nil {
		return nil, fmt.Errorf("schema %s: %w", id, err)
	}
	return compiled, nil
}

// Types returns what a value's schema says of its fields. Of a Protobuf schema, it takes the first message.
func Types(ctx context.Context, schemas Schemas, schema Schema) (*fieldtype.Schema, error) {
	compiled, err := (&catalog{schemas: schemas}).compile(ctx, logical.Value, schema)
	if err != nil {
		return nil, err
	}
	switch c := compiled.(type) {
	case avroCodec:
		return c.types, nil
	case jsonCodec:
		return c.schema.Types, nil
	}
	empty, err := compiled.framed(frame{body: []byte{0}})
	return empty.types, err
}

func (c *catalog) compile(ctx context.Context, role logical.Role, schema Schema) (codec, error) {
	kind := cmp.Or(strings.ToUpper(schema.Type), "AVRO")
	switch isValue := role == logical.Value; {
	case isValue && schema.Unreadable != nil:
		return unusable{schema.Unreadable}, nil //nolint:nilerr // The refusal is cached as the codec.
	case isValue && kind == "JSON":
		return jsonCodec{new(connectjson.CompileJSONSchema(schema.Text))}, nil
	case kind == "JSON":
		return jsonCodec{}, nil
	}
	used, err := c.references(ctx, schema, nil, make(map[Reference]bool))
	if err != nil {
		return nil, err
	}
	var compiled codec
	switch {
	case len(used) > maxReferences:
		err = fmt.Errorf("it uses more than %d other schemas", maxReferences)
	case kind == "AVRO":
		compiled, err = compileAvro(role, schema.Text, used)
	case kind == "PROTOBUF":
		compiled, err = compileProtobuf(role, schema.Text, used)
	default:
		err = fmt.Errorf("its type is %q, not AVRO, PROTOBUF or JSON", schema.Type)
	}
	if err != nil {
		return unusable{fmt.Errorf("the schema cannot be used: %w", err)}, nil
	}
	return compiled, nil
}

// source is the text of a referenced schema.
type source struct{ name, text string }

// references appends all that schema uses, each after what it uses itself. It stops past maxReferences.
func (c *catalog) references(ctx context.Context, schema Schema, used []source, seen map[Reference]bool) ([]source, error) {
	for _, ref := range schema.References {
		if seen[ref] || len(seen) > maxReferences {
			continue
		}
		seen[ref] = true
		inner, err := c.versions.get(ctx, Reference{Subject: ref.Subject, Version: ref.Version}, func() (Schema, error) {
			return c.schemas.Version(ctx, ref.Subject, ref.Version)
		})
		if err != nil {
			return nil, fmt.Errorf("its reference to version %d of %q: %w", ref.Version, ref.Subject, err)
		}
		if used, err = c.references(ctx, inner, used, seen); err != nil {
			return nil, err
		}
		used = append(used, source{ref.Name, inner.Text})
	}
	return used, nil
}
