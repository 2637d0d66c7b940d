package transform_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// tagger adds the topic to each message, and also sends refunds to an index of their own.
type tagger struct{}

func (tagger) Transform(_ context.Context, msg transform.Message) ([]transform.Document, error) {
	body, err := transform.SetField(msg.Body.Raw, "topic", msg.Topic)
	docs := []transform.Document{{Body: body}}
	if msg.Body.Get("type").String() == "refund" {
		docs = append(docs, transform.Document{Index: "refunds", ID: string(msg.Key), Body: body})
	}
	return docs, err
}

func ExampleCustomEsIndexer() {
	body, _ := transform.ParseBody([]byte(`{"type":"refund"}`))
	msg := transform.Message{Position: transform.Position{Topic: "orders"}, Key: []byte("o-1"), Body: body}

	docs, _ := transform.NewKafkaToElasticTransform("messages", tagger{}).Transform(context.Background(), msg)
	for _, doc := range docs {
		fmt.Printf("%s %q %s\n", doc.Index, doc.ID, doc.Body)
	}
	// Output:
	// messages "" {"type":"refund","topic":"orders"}
	// refunds "o-1" {"type":"refund","topic":"orders"}
}

// accounts keeps one document for each account, in an index that it declares.
type accounts struct{}

func (accounts) Indices() []transform.Index {
	return []transform.Index{{Name: "accounts", Mappings: []byte(`{"properties":{"balance":{"type":"long"}}}`)}}
}

func (accounts) Transform(_ context.Context, msg transform.Message) ([]transform.Document, error) {
	action := transform.ActionUpsert
	if msg.Body.Get("closed").Bool() {
		action = transform.ActionDelete
	}
	return []transform.Document{{Index: "accounts", ID: string(msg.Key), Action: action, Body: msg.Body.Raw}}, nil
}

func ExampleIndexDeclarer() {
	t := transform.NewKafkaToElasticTransform("messages", accounts{})
	fmt.Println("created at start:", t.Indices()[0].Name)
	for _, value := range []string{`{"balance":12}`, `{"closed":true}`} {
		body, _ := transform.ParseBody([]byte(value))
		docs, _ := t.Transform(context.Background(), transform.Message{Key: []byte("a-7"), Body: body})
		fmt.Println(docs[0].Action, docs[0].ID)
	}
	// Output:
	// created at start: accounts
	// upsert a-7
	// delete a-7
}

func ExampleKafkaToElasticTransform_PrepareForIndex() {
	t := transform.NewKafkaToElasticTransform("Messages", nil)
	payload, _ := t.PrepareForIndex([]byte("{\n  \"n\": 1.50\n}\n"))
	fmt.Print(string(payload))
	_, err := t.PrepareForIndex([]byte("[1]"))
	fmt.Println(err)
	// Output:
	// {"index":{"_index":"messages"}}
	// {"n": 1.50}
	// prepare for index messages: the body is JSON, but not an object
}

func ExampleError() {
	broken := transform.IndexerFunc(func(context.Context, transform.Message) ([]transform.Document, error) {
		panic("no such customer")
	})
	msg := transform.Message{Position: transform.Position{Topic: "orders", Partition: 3, Offset: 1842}}
	_, err := transform.NewKafkaToElasticTransform("messages", broken).Transform(context.Background(), msg)
	fmt.Println(err)
	if failure, ok := errors.AsType[*transform.Error](err); ok {
		fmt.Println("offset", failure.Position.Offset, "has a stack trace:", failure.Stack != "")
	}
	// Output:
	// transform orders/3@1842: panic: no such customer
	// offset 1842 has a stack trace: true
}

func ExampleRetryable() {
	err := fmt.Errorf("look up the customer: %w", transform.Retryable(errors.New("connection refused")))
	fmt.Println(transform.IsRetryable(err), err)
	// Output: true look up the customer: connection refused
}

func ExampleSetField() {
	body, _ := transform.SetField(`{"price":1.50}`, "currency", "EUR")
	fmt.Println(transform.SetField(body, "shop.open", true))
	// Output: {"price":1.50,"currency":"EUR","shop":{"open":true}} <nil>
}

func ExampleParsePosition() {
	fmt.Println(transform.ParsePosition("orders/3/1842"))
	// Output: orders/3@1842 <nil>
}

func ExampleHeader_CarriesCredentials() {
	for _, key := range []string{"X-API-Key", "author", "traceparent"} {
		fmt.Println(key, transform.Header{Key: key}.CarriesCredentials())
	}
	// Output:
	// X-API-Key true
	// author false
	// traceparent false
}
