package decode

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/avrojson"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
)

type avroCodec struct {
	plan  *avrojson.Plan
	types *fieldtype.Schema
}

func loadAvro(role logical.Role, file string) (localCodec, error) {
	schema, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return compileAvro(role, string(schema), nil)
}

func compileAvro(role logical.Role, schema string, used []source) (localCodec, error) {
	references := make([]string, len(used))
	for i, reference := range used {
		references[i] = reference.text
	}
	plan, types, err := avrojson.Compile(role, schema, references...)
	if err != nil {
		return nil, err
	}
	return avroCodec{plan, types}, nil
}

func (c avroCodec) bare(data []byte) (reading, error) {
	text, err := c.plan.JSON(data)
	if err != nil {
		return reading{}, fmt.Errorf("not Avro of this schema: %w", err)
	}
	return reading{text, rendered, c.types}, nil
}

func (c avroCodec) framed(f frame) (reading, error) {
	if c.plan.IsBytes() {
		// A registry's serializer leaves out the length when the whole value is bytes.
		f.body = append(binary.AppendVarint(nil, int64(len(f.body))), f.body...)
	}
	return c.bare(f.body)
}
