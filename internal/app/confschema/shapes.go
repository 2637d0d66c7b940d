package confschema

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
)

// shape returns the schema of a type that reads its own JSON or is used in many places, and nil for
// any other. Types go by name, since most are not exported.
func (g generator) shape(t reflect.Type) *Schema {
	fields := func() *Schema { return g.object(reflect.Zero(t)) }
	switch t.String() {
	case "jsonedit.Path", "expression.Condition", "expression.Template", "transport.Fingerprint", "app.offsetRange", "route.traceField":
		return text()
	case "conf.Object":
		return &Schema{Type: "object"}
	case "conf.Duration":
		return g.define("duration", func() *Schema {
			return &Schema{Description: `Milliseconds, or text such as "30s".`, AnyOf: []*Schema{{Type: "number"}, text()}}
		})
	case "transport.TLSConfig":
		return g.define("tls", fields)
	case "engine.Address":
		return g.define("address", func() *Schema { return anyOf(text(), fields()) })
	case "engine.APIKey":
		return anyOf(text(), &Schema{Type: "object", Required: []string{"id", "api_key"}})
	case "engine.Compression":
		return anyOf(ref("boolean"), &Schema{Enum: []string{"gzip"}})
	case "engine.unused":
		return &Schema{Description: "Has no effect."}
	case "registry.Config":
		return anyOf(oneOrMany(text()), fields())
	case "route.idRule":
		return wordOrTemplate("position", "key", "keyText", "keyNumber", "engine")
	case "route.versionRule":
		return wordOrTemplate("offset", "none")
	case "app.pipelineList":
		entry := &Schema{Type: "object", Required: []string{"name"}, Others: false, Properties: map[string]*Schema{"name": text()}}
		for _, part := range []string{"sourceConfig", "transformConfig", "sinkConfig"} {
			entry.Properties[part] = &Schema{Ref: "#/properties/" + part}
		}
		return oneOrMany(g.define("pipeline", func() *Schema { return entry }))
	case "app.statusTopic":
		return anyOf(&Schema{Type: "boolean"}, text())
	case "route.traceRule":
		return anyOf(ref("boolean"), fields())
	case "route.script":
		return anyOf(text(), &Schema{Type: "object", Required: []string{"source"}, Others: false, Properties: map[string]*Schema{
			"source": text(), "lang": {Enum: []string{"painless"}}, "params": {Type: "object"},
		}})
	case "filter.fieldList":
		return oneOrMany(text())
	case "filter.overwriting":
		return anyOf(&Schema{Type: "boolean"}, oneOrMany(text()))
	case "filter.definitions":
		return anyOf(oneOrMany(text()), &Schema{Type: "object", Others: text()})
	case "filter.Chain":
		return g.filters()
	default:
		return nil
	}
}

func wordOrTemplate(words ...string) *Schema {
	return anyOf(&Schema{Enum: words}, &Schema{Type: "string", Pattern: `\$|\{\{`})
}

// filters picks each filter's options by its type. One that goes by its FilePulse class is not checked.
func (g generator) filters() *Schema {
	return oneOrMany(g.define("filter", func() *Schema {
		options := filter.Options()
		names := slices.Sorted(maps.Keys(options))
		one := &Schema{Type: "object", Required: []string{"type"}, Properties: map[string]*Schema{
			"type": anyOf(&Schema{Enum: names}, &Schema{Type: "string", Pattern: "Filter$"}),
		}}
		for _, name := range names {
			then := g.object(reflect.ValueOf(options[name]).Elem())
			for _, nested := range []string{"withOnFailure", "filters", "else"} {
				if then.Properties[nested] != nil {
					then.Properties[nested] = g.filters()
				}
			}
			one.AllOf = append(one.AllOf, &Schema{
				If:   &Schema{Required: []string{"type"}, Properties: map[string]*Schema{"type": {Enum: []string{name}}}},
				Then: then,
			})
		}
		return one
	}))
}

// knownKeys lists what an editor may suggest for a map that takes a struct's other keys.
func knownKeys(t reflect.Type) []string {
	if t == reflect.TypeFor[broker.Properties]() {
		return broker.ConsumerProperties()
	}
	return nil
}

// defaultOf returns nil for a value that is not set, or is no scalar.
func defaultOf(value reflect.Value) any {
	switch {
	case value.IsZero():
		return nil
	case value.Type() == reflect.TypeFor[conf.Duration]():
		return time.Duration(value.Int()).String()
	case value.CanInt(), value.Kind() == reflect.String, value.Kind() == reflect.Bool:
		return value.Interface()
	default:
		return nil
	}
}
