package filter_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// hidden marks a value that must reach neither a result of a hiding chain nor any error.
const hidden = "S3CRET"

func compile(t testing.TB, filters string) *filter.Chain {
	t.Helper()
	var chain filter.Chain
	if err := json.Unmarshal([]byte("["+filters+"]"), &chain); err != nil {
		t.Fatalf("%s: %v", filters, err)
	}
	return &chain
}

func message(t testing.TB, body string) transform.Message {
	t.Helper()
	parsed, err := transform.ParseBody([]byte(body))
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return transform.Message{
		Position:  transform.Position{Topic: "orders", Offset: 7},
		Timestamp: time.Date(2024, 10, 4, 12, 0, 0, 0, time.UTC),
		Body:      parsed,
	}
}

// example is a chain, a body, and the results, joined by spaces. A want of "fails: x" is an error that holds x.
type example struct{ filters, body, want string }

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		results, err := compile(t, e.filters).Apply(message(t, e.body), filter.Watcher{}, nil)
		var bodies []string
		for _, result := range results {
			if result.Delete {
				bodies = append(bodies, "delete")
			}
			bodies = append(bodies, result.Body)
		}
		got := strings.Join(bodies, " ")
		ok := err == nil && got == e.want
		if cause, fails := strings.CutPrefix(e.want, "fails: "); fails {
			failure, isFailure := errors.AsType[*filter.Error](err)
			ok = isFailure && got == "" && strings.Contains(failure.Error(), cause) && !strings.Contains(failure.Error(), hidden)
		}
		if !ok {
			t.Errorf("%s\n  on %s\n got %s, %v\nwant %s", e.filters, e.body, got, err, e.want)
		}
	}
}
