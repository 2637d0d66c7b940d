package filter

import (
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Apply is ApplyTo for a message alone, with the gaps taken out of each result.
func (c *Chain) Apply(msg transform.Message, watch Watcher, out []Result) ([]Result, error) {
	record := debezium.Record{Topic: msg.Topic, Key: msg.Key, Headers: msg.Headers}
	results, err := c.ApplyTo(&Input{Message: msg, Record: record}, watch, out)
	for i := len(out); i < len(results); i++ {
		if result := &results[i]; result.Change.HasGaps || result.Change.Partial {
			result.Body, _ = result.Change.Strip(result.Body)
		}
	}
	return results, err
}
