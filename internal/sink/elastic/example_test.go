package elastic_test

import (
	"encoding/json"
	"fmt"
	"log"
	"log/slog"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func ExampleMasterList() {
	indices, err := elastic.MasterList("Messages",
		transform.Index{Name: "audit", Settings: []byte(`{"number_of_shards":2}`)},
		transform.Index{Name: "audit", Mappings: []byte(`{"dynamic":false}`)},
	)
	if err != nil {
		log.Fatal(err)
	}
	for _, index := range indices {
		fmt.Printf("%s: settings [%s], mappings [%s]\n", index.Name, index.Settings, index.Mappings)
	}
	// Output:
	// messages: settings [], mappings []
	// audit: settings [{"number_of_shards":2}], mappings [{"dynamic":false}]
}

func ExampleElasticSink_DefaultIndex() {
	var config elastic.Config
	if err := json.Unmarshal([]byte(`{"node": ["http://localhost:9200"]}`), &config); err != nil {
		log.Fatal(err)
	}
	indices, err := elastic.MasterList("messages", transform.Index{Name: "audit"})
	if err != nil {
		log.Fatal(err)
	}
	sink, err := elastic.NewElasticSink(elastic.Options{Config: config, Indices: indices, Rescue: true, Logger: slog.Default()})
	if err != nil {
		log.Fatal(err)
	}
	defer sink.Close()
	fmt.Println(sink.DefaultIndex())
	// Output: messages
}
