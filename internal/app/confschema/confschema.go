// Package confschema makes a JSON Schema of the structs that package conf fills, for editors.
//
// The schema knows each setting under its usual spelling only. What depends on other settings or
// on a server is left to validation.
package confschema

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Schema is the part of draft 7 that is used here. The zero value allows anything.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        string             `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Default     any                `json:"default,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	// Others is false or a *Schema.
	Others      any                `json:"additionalProperties,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	AllOf       []*Schema          `json:"allOf,omitempty"`
	If          *Schema            `json:"if,omitempty"`
	Then        *Schema            `json:"then,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// Generate returns the schema of a config, given as a struct with its defaults.
func Generate(title string, defaults any) *Schema {
	g := generator{definitions: map[string]*Schema{
		"reference": {Type: "string", Pattern: `\$\{`, Description: "${VAR}, ${VAR:-default} or ${file:path}"},
		"integer":   anyOf(&Schema{Type: "integer"}, &Schema{Type: "string", Pattern: `^-?\d+$`}, ref("reference")),
		"boolean":   anyOf(&Schema{Type: "boolean"}, &Schema{Type: "string", Pattern: "^(true|false)$"}, ref("reference")),
	}}
	root := g.object(reflect.ValueOf(defaults))
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", title, g.definitions
	return root
}

type generator struct{ definitions map[string]*Schema }

// of returns the schema of a value's type. The value gives the defaults of a struct's fields.
func (g generator) of(value reflect.Value) *Schema {
	t := value.Type()
	if shape := g.shape(t); shape != nil {
		return shape
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return &Schema{} // better to let a mistake pass than to mark what is right
	}
	switch t.Kind() {
	case reflect.Pointer:
		return g.ofType(t.Elem())
	case reflect.Slice:
		return oneOrMany(g.ofType(t.Elem()))
	case reflect.Map:
		return &Schema{Type: "object", Others: g.ofType(t.Elem())}
	case reflect.Struct:
		return g.object(value)
	case reflect.String:
		return text()
	case reflect.Bool:
		return ref("boolean")
	default:
		return ref("integer")
	}
}

func (g generator) ofType(t reflect.Type) *Schema { return g.of(reflect.Zero(t)) }

func (g generator) object(value reflect.Value) *Schema {
	object := &Schema{Type: "object", Properties: make(map[string]*Schema), Others: false}
	for _, field := range reflect.VisibleFields(value.Type()) {
		switch name, option, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case option == "rest":
			object.Others = g.ofType(field.Type.Elem())
			for _, key := range knownKeys(field.Type) {
				object.Properties[key] = &Schema{}
			}
		case name != "" && name != "-":
			object.Properties[name] = g.field(field, value.FieldByIndex(field.Index))
		}
	}
	return object
}

func (g generator) field(field reflect.StructField, value reflect.Value) *Schema {
	schema := g.of(value)
	if words, limited := field.Tag.Lookup("enum"); limited {
		schema = anyOf(&Schema{Enum: strings.Split(words, ",")}, ref("reference"))
	}
	if fallback := defaultOf(value); fallback != nil {
		if schema.Ref != "" {
			schema = anyOf(schema) // draft 7 ignores what stands beside a reference
		}
		schema.Default = fallback
	}
	return schema
}

// define names a schema that is used in several places, or within itself.
func (g generator) define(name string, build func() *Schema) *Schema {
	if _, begun := g.definitions[name]; !begun {
		g.definitions[name] = nil
		g.definitions[name] = build()
	}
	return ref(name)
}

func ref(name string) *Schema { return &Schema{Ref: "#/definitions/" + name} }

func text() *Schema { return &Schema{Type: "string"} }

func anyOf(choices ...*Schema) *Schema { return &Schema{AnyOf: choices} }

func oneOrMany(element *Schema) *Schema {
	return anyOf(&Schema{Type: "array", Items: element}, element)
}
