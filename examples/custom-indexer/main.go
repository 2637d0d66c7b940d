// Command custom-indexer is kebridge with an indexer of its own. It has every kebridge command:
//
//	go run ./examples/custom-indexer run --config examples/custom-indexer/config.json
package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/cli"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func main() { cli.Main(bridge.WithIndexer(orders{})) }

const (
	largeOrders = "large-orders"
	largeCents  = 100_000
)

// orders adds its total to each order, and also sends the large ones to an index of their own.
type orders struct{}

func (orders) Transform(_ context.Context, msg transform.Message) ([]transform.Document, error) {
	var total int64
	for _, line := range msg.Body.Get("lines").Array() {
		total += line.Get("quantity").Int() * line.Get("cents").Int()
	}
	body, err := transform.SetField(msg.Body.Raw, "totalCents", total)
	if err != nil {
		return nil, fmt.Errorf("add the total: %w", err)
	}
	docs := []transform.Document{{Body: body}}
	if total >= largeCents {
		docs = append(docs, transform.Document{Index: largeOrders, Body: body})
	}
	return docs, nil
}

// Indices has the bridge create the index at start.
func (orders) Indices() []transform.Index {
	return []transform.Index{{
		Name:     largeOrders,
		Mappings: json.RawMessage(`{"properties": {"customer": {"type": "keyword"}, "totalCents": {"type": "long"}}}`),
	}}
}
