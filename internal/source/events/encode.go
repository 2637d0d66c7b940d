package events

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/avro"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
)

// encoder makes the value of an event's record.
type encoder func(row) ([]byte, error)

// newEncoder gives JSON without a registry, and otherwise Avro.
func newEncoder(ctx context.Context, schemas *registry.Client, topic string) (encoder, error) {
	if schemas == nil {
		return func(r row) ([]byte, error) { return json.Marshal(r) }, nil
	}
	subject := topic + "-value"
	encode, err := register(ctx, schemas, subject, avroSchema)
	if err == nil {
		return encode, nil
	}
	// A ksqlDB stream that came first has registered the columns under a record name of its own,
	// which makes ours incompatible. Its schema serves as well.
	const latest = -1
	if theirs, lookUp := schemas.Version(ctx, subject, latest); lookUp == nil {
		if encode, unfit := register(ctx, schemas, subject, theirs.Text); unfit == nil {
			return encode, nil
		}
	}
	return nil, err
}

// register fails for a schema that cannot hold the whole of an event.
func register(ctx context.Context, schemas *registry.Client, subject, text string) (encoder, error) {
	schema, err := avro.Parse(text)
	if err != nil {
		return nil, err
	}
	if err := checkFit(schema); err != nil {
		return nil, err
	}
	id, err := schemas.Register(ctx, subject, text)
	if err != nil {
		return nil, fmt.Errorf("sourceConfig.schemaRegistry: %w", err)
	}
	return func(r row) ([]byte, error) {
		return schema.AppendEncode(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), &r)
	}, nil
}

func checkFit(schema *avro.Schema) error {
	sent := row{Type: "t", Project: new("p"), Date: 1 << 40, SequenceID: "s", Payload: "{}"}
	data, err := schema.Encode(&sent)
	if err != nil {
		return err
	}
	var read row
	if _, err := schema.Decode(data, &read); err != nil {
		return err
	}
	if read.Project != nil {
		read.Project = sent.Project
	}
	if read != sent {
		return errors.New("the schema lacks a field of the events")
	}
	return nil
}
