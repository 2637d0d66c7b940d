package elastic

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func TestMasterListJoinsTheMentionsOfAnIndex(t *testing.T) {
	list, err := MasterList("Main",
		transform.Index{Name: "myExtra", Settings: []byte(`{"settings":{"a":1,"b":2}}`)},
		transform.Index{Name: "t-{{ $.Team }}"},
		transform.Index{Name: "myExtra", Settings: []byte(`{ "b":2, "a":1 }`), Mappings: []byte(`{"_doc":{"properties":{}}}`)},
		transform.Index{Name: "Main", Settings: []byte(`{}`), Mappings: []byte(`{"properties":{"properties":{}}}`)},
	)
	const want = `[{main  {"properties":{"properties":{}}}} {myextra {"a":1,"b":2} {"properties":{}}} {t-{{ $.Team }}  }]`
	if got := fmt.Sprintf("%s", list); err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestMasterListRefusesTwoMeaningsOfAName(t *testing.T) {
	for want, mentions := range map[string][]transform.Index{
		"same index as main":             {{Name: "MAIN"}},
		"two different sets of settings": {{Name: "a", Settings: []byte(`{"x":1}`)}, {Name: "a", Settings: []byte(`{"x":2}`)}},
		"mappings are not a JSON object": {{Name: "a", Mappings: []byte(`[]`)}},
		"both stand for t-*":             {{Name: "t-{{ $.team }}"}, {Name: "t-{{$.team}}", Mappings: []byte(`{"dynamic":false}`)}},
	} {
		if _, err := MasterList("main", mentions...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestConfigRefusesWhatCannotBeInstalled(t *testing.T) {
	for members, want := range map[string]string{
		`"dataStreams":["a"],"writeAliases":["A"]`: "writeAliases: ",
		`"indexTemplates":{"t":{}}`:                "indexTemplates.t: has no index_patterns",
		`"lifecyclePolicies":{"p":{"phases":{}}}`:  "lifecyclePolicies.p: must be",
		`"maxNewIndices":-1`:                       "maxNewIndices: ",
		`"dataStreams":["a"],"indexMappings":{"a":{}},"indexTemplates":{"t":{"index_patterns":"a*"}}`: "from indexTemplates.t alone",
	} {
		var config Config
		if err := conf.Decode([]byte(`{"node":"http://localhost:9200",`+members+`}`), &config); err != nil {
			t.Fatal(err)
		}
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", members, err, want)
		}
	}
}
