package route_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// routerFor makes the router for a sinkConfig and a transformConfig.
func routerFor(sinkConfig, transformConfig string) *route.Router {
	opts := route.Options{MaxMessageBytes: 1 << 20, Filters: new(filter.Chain), Logger: slog.Default()}
	err := errors.Join(json.Unmarshal([]byte(sinkConfig), &opts.Config), json.Unmarshal([]byte(transformConfig), &opts.Extra))
	if err != nil {
		log.Fatal(err)
	}
	opts.Indices = []transform.Index{{Name: opts.Config.DefaultIndex}}
	for name := range opts.Extra {
		opts.Indices = append(opts.Indices, transform.Index{Name: name})
	}
	if opts.Decoder, err = decode.New(decode.Config{}, nil); err != nil {
		log.Fatal(err)
	}
	router, err := route.New(opts)
	if err != nil {
		log.Fatal(err)
	}
	return router
}

func ExampleRouter() {
	router := routerFor(`{"defaultIndex": "orders", "documentId": "{{ $.id }}", "action": "upsert"}`, `{}`)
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

// An extra index gets a copy of what matches its condition, under Rules of its own: here a pipeline.Script.
func ExampleExtraIndex() {
	router := routerFor(`{"defaultIndex": "orders", "documentId": "{{ $.id }}"}`, `{"customers": {
		"if": "$.state == 'paid'", "documentId": "{{ $.customer }}",
		"action": "update", "script": "ctx._source.spent += params.doc.amount"
	}}`)
	record := pipeline.Record{Value: []byte(`{"id":"a7","state":"paid","customer":"ann","amount":12}`)}
	for _, item := range router.AppendItems(context.Background(), nil, &record) {
		fmt.Println(item.Action, item.Index, item.ID)
		if item.Script != nil {
			fmt.Println("with", item.Script.Source)
		}
	}
	// Output:
	// index orders a7
	// update customers ann
	// with ctx._source.spent += params.doc.amount
}
