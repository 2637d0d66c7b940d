package bridge_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// declaring is an indexer that shows in the master list, by an index of its name.
type declaring struct {
	transform.IndexerFunc
	name string
}

func (d declaring) Indices() []transform.Index { return []transform.Index{{Name: d.name}} }

func TestAnIndexerIsForOnePipelineOrForAll(t *testing.T) {
	config, err := bridge.ParseConfig([]byte(`{
		"sourceConfig": {"bootstrap.servers": "localhost:9092", "topics": "t"}, "sinkConfig": {"node": "http://localhost:9200", "defaultIndex": "i"},
		"pipelines": [{"name": "a", "sourceConfig": {"group.id": "a"}}, {"name": "b", "sourceConfig": {"group.id": "b"}}, {"name": "c", "sourceConfig": {"group.id": "c"}}]
	}`))
	if err != nil {
		t.Fatal(err)
	}
	b, err := bridge.New(config, bridge.WithIndexerFor("b", declaring{name: "own"}), bridge.WithIndexer(declaring{name: "shared"}), bridge.WithIndexerFor("c", nil))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, index := range b.Indices() {
		names = append(names, index.Name)
	}
	if want := []string{"i", "shared", "i", "own", "i"}; !slices.Equal(names, want) {
		t.Errorf("the indices are %q, want %q", names, want)
	}

	for _, option := range []bridge.Option{bridge.WithIndexerFor("d", declaring{name: "own"}), bridge.WithSource(lines{})} {
		_, err = bridge.New(config, option)
		if mistakes, _ := errors.AsType[bridge.ConfigError](err); len(mistakes) != 1 || mistakes[0].Path != "pipelines" {
			t.Errorf("an option that fits no pipeline gives %v", err)
		}
	}
}
