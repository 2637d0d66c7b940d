package confschema_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tailscale/hujson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
)

const root = "../../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// validator checks configs as an editor would, with no ${...} filled in.
func validator(t *testing.T) func(config []byte) error {
	var schema jsonschema.Schema
	if err := json.Unmarshal(must(app.Schema()), &schema); err != nil {
		t.Fatal(err)
	}
	resolved := must(schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true}))
	return func(config []byte) error {
		var instance any
		if err := json.Unmarshal(must(hujson.Standardize(config)), &instance); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(instance)
	}
}

func TestSchemaFileIsCurrent(t *testing.T) {
	if !bytes.Equal(must(os.ReadFile(root+"/config.schema.json")), must(app.Schema())) {
		t.Error("config.schema.json is stale: run make schema")
	}
}

func TestShippedConfigsFitTheSchema(t *testing.T) {
	validate, checked := validator(t), 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		shipped := strings.HasPrefix(path, root+"/examples/") || strings.HasPrefix(path, root+"/deploy/")
		if err == nil && (entry.Name() == "config.json.example" || shipped && strings.HasSuffix(path, "config.json")) {
			checked++
			if err := validate(must(os.ReadFile(path))); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		return err
	})
	if err != nil || checked < 3 {
		t.Errorf("checked %d configs: %v", checked, err)
	}
}

func TestSchemaAndBridgeAgree(t *testing.T) {
	t.Setenv("FOUR", "4")
	validate := validator(t)
	for _, c := range []struct {
		source, transform, sink string
		valid                   bool
	}{
		{`"session.timeout.ms": 9000, "event_cb": true, "valueFormat": "json"`, "", "", true},
		{`"schemaRegistry": "http://localhost:8081"`, "", "", true},
		{`"schemaRegistry": {"url": ["http://localhost:8081"], "requestTimeout": "3s"}`, "", "", true},
		{`"schemaRegistry": {"uri": "http://localhost:8081"}`, "", "", false},
		{`"valueFormat": "xml"`, "", "", false},
		{"", `"big": {"if": "$.n > 2", "indexMappings": {}, "documentId": "{{ $.id }}"}`, "", true},
		{"", `"big": {"indexMapping": {}}`, "", false},
		{"", `"filters": [{"type": "mask", "fields": "a,b"}, {"type": "com.example.JSONFilter"}]`, "", true},
		{"", `"filters": [{"type": "json", "withOnFailure": [{"type": "append", "field": "a", "value": 1}]}]`, "", true},
		{"", `"filters": [{"type": "json", "withOnFailure": [{"type": "drop", "fields": ["a"]}]}]`, "", false},
		{"", `"filters": [{"type": "mask", "fields": ["a"], "method": "burn"}]`, "", false},
		{"", `"filters": [{"type": "polish"}]`, "", false},
		{"", "", `"bulk": {"concurrency": "${FOUR}", "drainTimeout": 500}, "provenance": "true", "maxRetries": 3`, true},
		{"", "", `"compression": "gzip", "auth": {"apiKey": {"id": "a", "api_key": "b"}}`, true},
		{"", "", `"documentId": "key", "action": "upsert", "script": {"source": "ctx._source.n++"}`, true},
		{"", "", `"bulk": {"concurrency": "many"}`, false},
		{"", "", `"trace": true`, true},
		{"", "", `"trace": {"fields": ["order.id"], "key": false}`, true},
		{"", "", `"trace": {"field": "order.id"}`, false},
		{"", "", `"documentId": "random"`, false},
		{"", "", `"tls": {"rejectUnauthorised": false}`, false},
		{"", "", `"defaultIndx": "a"`, false},
	} {
		text := fmt.Appendf(nil, `{"sourceConfig": {"bootstrap.servers": "localhost:9092", "group.id": "g", "topics": "t", %s},
			"transformConfig": {%s}, "sinkConfig": {"node": {"url": "http://localhost:9200"}, "defaultIndex": "i", %s}}`, c.source, c.transform, c.sink)
		_, byBridge := app.New(must(app.ParseConfig(text)), app.Options{}, app.Topics)
		if bySchema := validate(text); (byBridge == nil) != c.valid || (bySchema == nil) != c.valid {
			t.Errorf("%s%s%s: want valid = %t; the bridge says %v, and the schema %v", c.source, c.transform, c.sink, c.valid, byBridge, bySchema)
		}
	}
}
