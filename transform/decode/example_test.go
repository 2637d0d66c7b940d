package decode_test

import (
	"context"
	"fmt"
	"log"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform/decode"
)

func ExampleDecoder() {
	decoder, err := decode.New(decode.Config{ValueFormat: decode.Text}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(decoder.Value(context.Background(), []byte("disk \"sda\" is full\n"), nil))
	// Output: {"message":"disk \"sda\" is full"} <nil>
}
