package route_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform/filter"
)

func ExampleRouter() {
	var config route.Config
	if err := json.Unmarshal([]byte(`{"defaultIndex": "orders", "documentId": "{{ $.id }}", "action": "upsert"}`), &config); err != nil {
		log.Fatal(err)
	}
	decoder, err := decode.New(decode.Config{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	router, err := route.New(route.Options{
		Config: config, Indices: []transform.Index{{Name: config.DefaultIndex}}, MaxMessageBytes: 1 << 20,
		Decoder: decoder, Filters: new(filter.Chain), Logger: slog.Default(),
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, value := range []string{`{"id":"a7","state":"paid"}`, `{"id":`} {
		for _, item := range router.AppendItems(context.Background(), nil, &pipeline.Record{Value: []byte(value)}) {
			if item.Result.Verdict == pipeline.Rejected {
				fmt.Println("rejected:", item.Result.Cause)
			} else {
				fmt.Println(item.Action, item.Index, item.ID, item.Body)
			}
		}
	}
	// Output:
	// upsert orders a7 {"id":"a7","state":"paid"}
	// rejected: the message is not JSON
}
