package decode

import (
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/connectjson"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
)

// reading is the JSON text of a value or key. The zero reading says that no schema applies.
type reading struct {
	text   string
	origin origin
	// types is nil unless the schema tells them.
	types *fieldtype.Schema
}

type origin uint8

const (
	noSchema origin = iota
	// sent is text as the producer sent it, which may be anything.
	sent
	// rendered is valid JSON, written or checked here.
	rendered
)

// codec turns what was written with one schema into JSON text.
type codec interface {
	framed(f frame) (reading, error)
}

// localCodec is a schema from a file, which also reads data that names no schema.
type localCodec interface {
	codec
	bare(data []byte) (reading, error)
}

// jsonCodec reads what was written with a JSON Schema: plain JSON, which the producer has validated.
type jsonCodec struct {
	// schema is nil where its types are of no use, or there is no registry to ask for it.
	schema *connectjson.JSONSchema
}

func (c jsonCodec) framed(f frame) (reading, error) {
	if c.schema == nil {
		return reading{text: view(f.body), origin: sent}, nil
	}
	if payload, ok := c.schema.Payload(view(f.body)); ok {
		return readPayload(payload)
	}
	return reading{view(f.body), sent, c.schema.Types}, nil
}

func readPayload(payload connectjson.Wrapped) (reading, error) {
	text, err := payload.JSON()
	if err != nil {
		return reading{}, fmt.Errorf("the payload does not fit its schema: %w", err)
	}
	return reading{text, rendered, payload.Types}, nil
}

// unusable stands for a schema that cannot be used, so that it is not fetched again.
type unusable struct{ err error }

func (u unusable) framed(frame) (reading, error) { return reading{}, u.err }
