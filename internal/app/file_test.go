package app

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func parse(t *testing.T, text string) File {
	t.Helper()
	file, err := ParseConfig([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAPipelineIsLaidOverTheTop(t *testing.T) {
	for _, c := range []struct{ part, top, own, want string }{
		{"sinkConfig", `{"bulk": {"maxBytes": 1, "concurrency": 2}}`, `{"BULK": {"maxbytes": 3}}`, `{"BULK": {"concurrency": 2, "maxbytes": 3}}`},
		{"sinkConfig", `{"dataStreams": ["a"], "routing": "x"}`, `{"dataStreams": ["b"], "routing": null}`, `{"dataStreams": ["b"]}`},
		{"sinkConfig", `{"auth": {"apiKey": "k"}, "proxy": "p"}`, `{"auth": {"username": "u"}}`, `{"auth": {"username": "u"}, "proxy": "p"}`},
		{"sinkConfig", `{"aws": {"region": "r"}, "nodes": ["a"]}`, `{"httpAuth": "u:p", "node": "b"}`, `{"httpAuth": "u:p", "node": "b"}`},
		{"sinkConfig", `{"ssl": {"ca": "a", "cert": "c", "key": "k"}}`, `{"tls": {"pfx": "p"}}`, `{"tls": {"ca": "a", "pfx": "p"}}`},
		{"sinkConfig", `{"deadLetter": {"index": "i", "stuckAfter": 9}}`, `{"deadLetter": {"topic": "t"}}`, `{"deadLetter": {"stuckAfter": 9, "topic": "t"}}`},
		{
			"sinkConfig", `{"indexMappings": {"i": {"properties": {"a": {"type": "long"}}}}}`, `{"indexMappings": {"I": {"properties": {"A": {"type": "ip"}}}}}`,
			`{"indexMappings": {"I": {"properties": {"a": {"type": "long"}, "A": {"type": "ip"}}}}}`,
		},
		{"sourceConfig", `{"bootstrap.servers": "a", "topics": ["t"]}`, `{"metadata.broker.list": "b"}`, `{"metadata.broker.list": "b", "topics": ["t"]}`},
		{"sourceConfig", `{"sasl.mechanism": "PLAIN", "sasl.username": "a", "sasl.password": "p"}`, `{"sasl.username": "b"}`, `{"sasl.mechanism": "PLAIN", "sasl.username": "b"}`},
		{"sourceConfig", `{"ssl.ca.pem": "a", "ssl.key.pem": "k", "ssl.certificate.pem": "c"}`, `{"ssl.keystore.location": "s"}`, `{"ssl.ca.pem": "a", "ssl.keystore.location": "s"}`},
		{"sourceConfig", `{"schemaRegistry": {"url": "u", "auth": {"bearer": "b"}}}`, `{"schemaRegistry": {"auth": {"username": "n"}}}`, `{"schemaRegistry": {"url": "u", "auth": {"username": "n"}}}`},
		{"transformConfig", `{"filters": {"type": "mask"}}`, `{"Filters": [{"type": "drop"}]}`, `{"Filters": [{"type": "mask"}, {"type": "drop"}]}`},
		{"transformConfig", `{"filters": [{"type": "mask"}], "copy": {}}`, `{"filters": null, "copy": null}`, `{"filters": [{"type": "mask"}]}`},
		{"transformConfig", `{"filters": [{"type": "mask"}]}`, `null`, `{"filters": [{"type": "mask"}]}`},
	} {
		file := parse(t, fmt.Sprintf(`{%q: %s, "pipelines": [{"name": "p", %[1]q: %[3]s}]}`, c.part, c.top, c.own))
		if got := gjson.GetBytes(file.pipelines[0].text.JSON, c.part); !reflect.DeepEqual(got.Value(), gjson.Parse(c.want).Value()) {
			t.Errorf("%s under %s gives %s, want %s", c.top, c.own, got.Raw, c.want)
		}
	}
}

// withPipelines makes a config from members for the top's three parts, and a list of pipelines.
func withPipelines(source, transform, sink, pipelines string) string {
	return fmt.Sprintf(`{"sourceConfig": {"bootstrap.servers": "localhost:9092", "topics": "t", %s}, "transformConfig": {%s},
		"sinkConfig": {"node": "http://localhost:9200", "defaultIndex": "i", %s}, "pipelines": %s}`, source, transform, sink, pipelines)
}

const (
	a = `{"name": "a", "sourceConfig": {"group.id": "a"}`
	b = `{"name": "b", "sourceConfig": {"group.id": "b"}`
)

func TestAMistakeNamesItsPipelineAndItsPlace(t *testing.T) {
	for _, c := range []struct {
		source, transform, sink, pipelines string
		want                               []string
	}{
		{"", "", `"provenence": true`, "[" + a + "}," + b + "}]", []string{"sinkConfig.provenence: unknown"}},
		{"", "", `"bulk": {"concurrency": 0}`, "[" + a + `, "sinkConfig": {"bulk": {"maxBytes": 0}}},` + b + `, "sinkConfig": {"bulk": {"concurrency": 1}}}]`, []string{
			"pipeline a: pipelines[0].sinkConfig.bulk.maxBytes: must", "pipeline a: sinkConfig.bulk.concurrency: must",
		}},
		{"", `"filters": [{"type": "dedot"}, {"type": "polish"}]`, "", "[" + a + "}," + b + `, "transformConfig": {"filters": [{"type": "dedot", "iff": 1}]}}]`, []string{
			"transformConfig.filters[1].type: unknown", "pipeline b: pipelines[1].transformConfig.filters[0].iff: unknown",
		}},
		{"", "", "", "[" + a + "}," + b + `, "sinkConfig": {"defaultIndex": "${UNSET_INDEX}"}}]`, []string{"pipeline b: pipelines[1].sinkConfig.defaultIndex: the environment"}},
		{`"group.id": "g"`, "", "", `[{"name": "a"}, {"name": "b"}]`, []string{`pipeline b: sourceConfig.group.id: "g" is the group of pipeline a too`}},
		{"", "", "", "[" + a + `}, {"name": "A", "sourceConfig": {"group.id": "b"}}, 7]`, []string{`pipelines[1].name: "A" is the name of pipelines[0]`, "pipelines[2]: must be an object"}},
		{`"group.id": "g"`, "", "", `{"nmae": "a"}`, []string{"pipelines.name: is missing", "pipelines.nmae: unknown"}},
		{`"group.id": "g"`, "", "", `[{"name": "a b"}]`, []string{"pipelines[0].name: must be"}},
		{"", "", "", "[" + a + `, "topics": "t", "pipelines": []}]`, []string{
			`pipeline a: pipelines[0].topics: unknown setting; did you mean it inside "sourceConfig"`, "pipeline a: pipelines[0].pipelines: belongs at the top",
		}},
		{"", "", "", "[]", []string{"pipelines: must be a list of 1 to"}},
	} {
		_, err := New(parse(t, withPipelines(c.source, c.transform, c.sink, c.pipelines)), Options{}, Topics)
		if lines := strings.Split(fmt.Sprint(err), "\n"); !slices.EqualFunc(lines, c.want, strings.HasPrefix) {
			t.Errorf("%s gives\n%v\nwant %q", c.pipelines, err, c.want)
		}
	}
}

func TestAChosenPipelineNeedsNothingOfTheOthers(t *testing.T) {
	file := parse(t, withPipelines("", "", "", "["+a+"},"+b+`, "sinkConfig": {"auth": {"apiKey": "${UNSET_KEY}"}}}]`))
	if all, err := New(file, Options{}, Topics, " A"); err != nil || len(all) != 1 || all[0].Name() != "a" {
		t.Errorf("got %v, %v", all, err)
	}
	if _, err := New(file, Options{}, Topics, "c"); !errors.Is(err, ErrChoice) {
		t.Errorf("an unknown name gives %v", err)
	}
}

func TestAFilterThatBringsOutASharedHiddenFieldIsRefused(t *testing.T) {
	const mask = `{"type": "mask", "fields": "card"}`
	for filters, want := range map[string]string{
		`{"type": "append", "field": "n", "value": 1}, {"type": "grok", "pattern": "%{WORD:card}"}`: "pipeline a: pipelines[0].transformConfig.filters[1]: may bring out",
		`{"type": "debezium"}`:                          "pipeline a: pipelines[0].transformConfig.filters[0]: may bring out",
		`{"type": "debezium"}, ` + mask:                 "",
		`{"type": "grok", "pattern": "%{WORD:method}"}`: "",
	} {
		_, err := New(parse(t, withPipelines("", `"filters": `+mask, `"documentId": "key"`, "["+a+`, "transformConfig": {"filters": [`+filters+"]}}]")), Options{}, Topics)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, cmp.Or(want, "<nil>")) {
			t.Errorf("%s gives %q, want %q", filters, got, want)
		}
	}
}

func TestAPatternMatchesNoPipelinesDeadLetters(t *testing.T) {
	all, err := New(parse(t, withPipelines("", "", "", `[
		{"name": "all", "sourceConfig": {"group.id": "all", "topics": "^.*"}},
		{"name": "named", "sourceConfig": {"group.id": "named", "topics": ["^.*", "letters"]}},
		`+a+`, "sinkConfig": {"deadLetter": {"topic": "letters"}}}]`)), Options{}, Topics, "all", "named")
	if err != nil {
		t.Fatal(err)
	}
	if byPattern, byName := all[0].ownTopics(), all[1].ownTopics(); !slices.Equal(byPattern, []string{"letters"}) || len(byName) > 0 {
		t.Errorf("a pattern leaves out %q, and a name %q", byPattern, byName)
	}
}
