// Command lookup is kebridge with an indexer that adds its customer to each order. It asks a
// service about a whole batch of orders in one request:
//
//	POST CUSTOMERS_URL   ["c1", "c2"]
//	200                  {"c1": {"name": "Ann"}}
//
// It has every kebridge command:
//
//	CUSTOMERS_URL=http://localhost:8080/customers go run ./examples/lookup run --config examples/lookup/config.json
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/cli"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func main() {
	url := os.Getenv("CUSTOMERS_URL")
	if url == "" {
		log.Fatal("set CUSTOMERS_URL to the address of the customer service")
	}
	cli.Main(bridge.WithIndexer(customers{url}))
}

type customers struct{ url string }

func (c customers) TransformBatch(ctx context.Context, msgs []transform.Message) ([]transform.Outcome, error) {
	ids := make([]string, len(msgs))
	for i, msg := range msgs {
		ids[i] = msg.Body.Get("customerId").String()
	}
	found, err := c.lookUp(ctx, ids)
	if err != nil {
		return nil, transform.Retryable(err) // the bridge waits for the service
	}
	outcomes := make([]transform.Outcome, len(msgs))
	for i, msg := range msgs {
		customer, known := found[ids[i]]
		if !known {
			outcomes[i].Err = fmt.Errorf("no customer %q", ids[i]) // a dead letter, to replay once there is one
			continue
		}
		body, err := transform.SetField(msg.Body.Raw, "customer", customer)
		outcomes[i] = transform.Outcome{Documents: []transform.Document{{Body: body}}, Err: err}
	}
	return outcomes, nil
}

// Transform is a batch of one.
func (c customers) Transform(ctx context.Context, msg transform.Message) ([]transform.Document, error) {
	return transform.BatchIndexerFunc(c.TransformBatch).Transform(ctx, msg)
}

func (c customers) lookUp(ctx context.Context, ids []string) (found map[string]json.RawMessage, _ error) {
	query, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the customer service answers %s", reply.Status)
	}
	err = json.NewDecoder(reply.Body).Decode(&found)
	return found, err
}
