package filter_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// chainOf compiles the value of transformConfig.filters.
func chainOf(filters string) *filter.Chain {
	var chain filter.Chain
	if err := json.Unmarshal([]byte(filters), &chain); err != nil {
		log.Fatal(err)
	}
	return &chain
}

func ExampleChain() {
	chain := chainOf(`[{"type": "mask", "fields": ["card"]}, {"type": "explode", "source": "items"}]`)
	msg := transform.Message{Body: gjson.Parse(`{"card":"4111 1111","items":["tea","jam"]}`)}
	results, err := chain.Apply(msg, filter.Watcher{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		fmt.Println(result.Body)
	}
	// Output:
	// {"card":"[redacted]","items":"tea"}
	// {"card":"[redacted]","items":"jam"}
}

func ExampleWatcher() {
	chain := chainOf(`[{"type": "rename", "field": "lvl", "target": "level"}]`)
	watch := filter.Watcher{Step: func(step filter.Step) { fmt.Println(step.Filter, step.Before, step.After) }}
	if _, err := chain.Apply(transform.Message{Body: gjson.Parse(`{"lvl":"WARN"}`)}, watch, nil); err != nil {
		log.Fatal(err)
	}
	// Output: rename {"lvl":"WARN"} {"level":"WARN"}
}

func ExampleError() {
	chain := chainOf(`[{"type": "convert", "name": "age", "field": "age", "to": "integer"}]`)
	_, err := chain.Apply(transform.Message{Body: gjson.Parse(`{"age":"old"}`)}, filter.Watcher{}, nil)
	if failure, ok := errors.AsType[*filter.Error](err); ok {
		fmt.Printf("%s: %v\n", failure.Filter, failure.Err)
	}
	// Output: age: field "age" cannot be read as a whole number; give a default for such values
}
