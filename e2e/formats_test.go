package e2e

import (
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform/decode"
)

func TestFormatsMixOnOneBridge(t *testing.T) {
	s := newScene(t, 1)
	fixture := func(name string) string {
		return textOfFile(t, filepath.Join("..", "transform", "decode", "testdata", name))
	}
	framed := func(id int32, name string, messageIndexes ...byte) *kgo.Record {
		body, err := hex.DecodeString(gjson.Get(fixture("records.json"), name).Str)
		if err != nil || len(body) == 0 {
			t.Fatalf("no record %s: %v", name, err)
		}
		return kgo.SliceRecord(registrytest.Frame(id, append(messageIndexes, body...)))
	}
	registry := registrytest.New()
	sale := registry.Add("sales-value", decode.Schema{Text: fixture("sale-v1.avsc")})
	registry.Add("party", decode.Schema{Type: "PROTOBUF", Text: fixture("common/party.proto")})
	order := registry.Add("orders-value", decode.Schema{
		Type: "PROTOBUF", Text: fixture("shop.proto"), References: []decode.Reference{{Name: "common/party.proto", Subject: "party", Version: 1}},
	})
	server := httptest.NewServer(registry)
	t.Cleanup(server.Close)
	wantReason := func(words string) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(s.letters.Documents()), words) {
			t.Errorf("no dead letter says %q: %v", words, s.letters.Documents())
		}
	}

	s.topic.Produce(framed(sale, "sale-v1"))
	s.drain()
	s.wantCounts(0, 1)
	wantReason("sourceConfig.schemaRegistry")

	orders := stacktest.NewTopic(t, s.topic.Broker, 1)
	s.topic.Produce(framed(sale, "sale-v1"), framed(999, "sale-v1"), kgo.StringRecord(`{"plain":true}`))
	orders.Produce(kgo.StringRecord(`{"plain":false}`), framed(order, "order", 0))
	s.source = fmt.Sprintf(`"schemaRegistry":%q`, server.URL)
	registry.FailWith(http.StatusServiceUnavailable)
	stacktest.Run(t, strings.Replace(s.config(), `"topics": [`, fmt.Sprintf(`"topics": [%q,`, orders.Name), 1))
	stacktest.Eventually(t, func() error {
		if asked := len(registry.Requests()); asked < 5 {
			return fmt.Errorf("%d requests to the registry", asked)
		}
		return nil
	})
	if committed, letters := s.topic.Committed(s.group)[0], s.letters.Count(); committed != 1 || letters != 1 {
		t.Fatalf("in the outage, offset %d was committed, with %d dead letters", committed, letters)
	}
	registry.FailWith(0)
	s.topic.WaitCommitted(s.group)
	orders.WaitCommitted(s.group)

	s.wantCounts(4, 2)
	wantReason("999")
	sources := slices.Collect(maps.Values(s.index.Documents()))
	for _, want := range []string{`{"day":"2024-10-04","price":12.34,"note":"gift"}`, `{"order_id":9007199254740993,"status":"PAID"`, `{"plain":true}`, `{"plain":false}`} {
		if !slices.ContainsFunc(sources, func(source gjson.Result) bool { return strings.HasPrefix(source.Raw, want) }) {
			t.Errorf("no document begins %s: %v", want, sources)
		}
	}
}
