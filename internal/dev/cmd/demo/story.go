package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

const (
	firstOrder = 4000
	orders     = 1000
	// troubledOrder has one message that does not fit the mapping, and one that is not JSON.
	troubledOrder = 4711
	partitions    = 2
	storyLength   = 50 * time.Minute
)

func topics() []string { return []string{"orders", "payments", "shipping"} }

const configTemplate = `{
  "sourceConfig": { "bootstrap.servers": %q, "group.id": "demo", "topics": ["orders", "payments", "shipping"] },
  "transformConfig": {},
  "sinkConfig": {
    "node": %q,
    "defaultIndex": "shop",
    "indexMappings": { "shop": { "properties": { "amount": %s } } },
    "trace": true
  }
}
`

// The mapping of amount at first, and one that has room for the troubled payment.
const (
	strictAmount  = `{ "type": "double" }`
	lenientAmount = `{ "type": "double", "ignore_malformed": true, "fields": { "text": { "type": "keyword" } } }`
)

// story returns the messages of all orders, as placed over the time up to now.
func story(now time.Time) (records []*kgo.Record) {
	random := rand.New(rand.NewPCG(1, 1))
	for order := firstOrder; order < firstOrder+orders; order++ {
		// The mean of two draws gives a rush in the middle.
		age := time.Duration((random.Float64() + random.Float64()) / 2 * float64(storyLength))
		records = append(records, messagesOf(order, now.Add(-age-10*time.Second), random)...)
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	return records
}

func messagesOf(order int, at time.Time, random *rand.Rand) (records []*kgo.Record) {
	key := fmt.Sprint("order-", order)
	traceID := sha256.Sum256([]byte(key))
	send := func(topic string, usualMillis int, format string, args ...any) {
		at = at.Add(time.Duration(usualMillis/2+random.IntN(usualMillis)) * time.Millisecond)
		records = append(records, &kgo.Record{
			Topic: topic, Partition: int32(order % partitions), Timestamp: at, Key: []byte(key), Value: fmt.Appendf(nil, format, args...),
			Headers: []kgo.RecordHeader{{Key: "traceparent", Value: fmt.Appendf(nil, "00-%x-%016x-01", traceID[:16], random.Uint64())}},
		})
	}
	amount := float64(500+random.IntN(20000)) / 100
	city := []string{"Zürich", "Lisbon", "Dublin", "Oslo"}[random.IntN(4)]

	send("orders", 1, `{"event":"placed","amount":%.2f,"city":%q}`, amount, city)
	send("payments", 40, `{"event":"authorized","method":"card"}`)
	if order == troubledOrder {
		send("payments", 900, `{"event":"captured","amount":"%.2f EUR"}`, amount)
	} else {
		send("payments", 900, `{"event":"captured","amount":%.2f}`, amount)
	}
	send("orders", 30, `{"event":"confirmed"}`)
	if order == troubledOrder {
		send("shipping", 1200, `<label carrier="post" city=%q/>`, city)
	}
	send("shipping", 2000, `{"event":"dispatched","city":%q}`, city)
	return records
}

// produce returns the number of messages.
func produce(ctx context.Context, broker string) (int, error) {
	kafka, err := client.NewKafka(broker)
	if err != nil {
		return 0, err
	}
	defer kafka.Close()
	for _, topic := range topics() {
		if err := kafka.CreateTopic(ctx, topic, partitions, nil); err != nil {
			return 0, err
		}
	}
	records := story(time.Now())
	return len(records), kafka.ProduceSync(ctx, records...).FirstErr()
}
