package decode_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

func ExampleDecoder() {
	decoder, err := decode.New(decode.Config{ValueFormat: decode.Text}, nil)
	if err != nil {
		log.Fatal(err)
	}
	text, _, err := decoder.Value(context.Background(), "orders", []byte("disk \"sda\" is full\n"), nil)
	fmt.Println(text, err)
	// Output: {"message":"disk \"sda\" is full"} <nil>
}

// fixedSchemas is a Schema Registry in memory. Its one schema uses another.
type fixedSchemas struct{}

func (fixedSchemas) Schema(_ context.Context, id decode.SchemaID) (decode.Schema, error) {
	if id.Number != 7 {
		return decode.Schema{}, decode.ErrUnknownSchema
	}
	return decode.Schema{
		Text:       `{"type":"record","name":"Order","fields":[{"name":"item","type":"string"},{"name":"state","type":"State"}]}`,
		References: []decode.Reference{{Name: "State", Subject: "state", Version: 1}},
	}, nil
}

func (fixedSchemas) Version(context.Context, string, int) (decode.Schema, error) {
	return decode.Schema{Text: `{"type":"enum","name":"State","symbols":["PLACED","PAID"]}`}, nil
}

func (fixedSchemas) Subjects(context.Context, int32) ([]string, error) {
	return []string{"orders-value"}, nil
}

func ExampleSchemas() {
	decoder, err := decode.New(decode.Config{}, fixedSchemas{})
	if err != nil {
		log.Fatal(err)
	}
	// A zero byte, the schema's id in four bytes, and then Avro.
	text, _, err := decoder.Value(context.Background(), "orders", []byte("\x00\x00\x00\x00\x07\x06tea\x02"), nil)
	fmt.Println(text, err)

	_, _, err = decoder.Value(context.Background(), "orders", []byte("\x00\x00\x00\x00\x08\x06tea\x02"), nil)
	fmt.Println("unknown:", errors.Is(err, decode.ErrUnknownSchema), "worth a retry:", errors.Is(err, decode.ErrUnavailable))
	// Output:
	// {"item":"tea","state":"PAID"} <nil>
	// unknown: true worth a retry: false
}
