package connectjson

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// maxReferences bounds the $ref that are followed in one JSON Schema, since each costs a search of its text.
const maxReferences = 500

var jsonSchemaBases = map[string]logical.Base{
	"integer": logical.Int, "number": logical.Float, "string": logical.String, "object": logical.Struct, "array": logical.Array,
}

// JSONSchema is what can be learnt from one. Confluent's converter writes the same JSON as Connect's
// own, with no wrapper, and puts each logical name in a title.
type JSONSchema struct {
	Types *fieldtype.Schema
	plan  *plan
}

// CompileJSONSchema never fails: what it does not understand, it leaves unknown and unchanged.
func CompileJSONSchema(text string) JSONSchema {
	text, _, _ = jsonscan.Value(text) // What is not JSON becomes empty, and describes nothing.
	c := jsonSchemaCompiler{root: gjson.Parse(text), references: make(map[string]*plan)}
	p := c.plan(c.root)
	types := &fieldtype.Schema{Kinds: logical.Kinds(p, p.isObject()), Connect: strings.Contains(text, `"connect.index"`)}
	if types.Connect {
		types.Name, types.Defaults = present(c.root).Get("title").Str, p.defaults()
	}
	return JSONSchema{types, p}
}

// Payload returns a text that has logical types to convert: it is JSON, and Connect wrote it.
func (s JSONSchema) Payload(text string) (Wrapped, bool) {
	if !s.Types.Connect {
		return Wrapped{}, false
	}
	text, _, err := jsonscan.Value(text)
	return Wrapped{text, s.Types, s.plan}, err == nil
}

type jsonSchemaCompiler struct {
	root       gjson.Result
	references map[string]*plan
}

func (c *jsonSchemaCompiler) plan(node gjson.Result) *plan {
	node = present(node)
	if pointer := node.Get("$ref"); pointer.Exists() {
		return c.referred(pointer.Str)
	}
	base := jsonSchemaBases[onlyOne(node.Get("type"), func(name gjson.Result) string { return name.Str }).Str]
	switch connectType := node.Get(`connect\.type`).Str; {
	case connectType == "bytes":
		base = logical.Bytes
	case connectType == "map" && base == logical.Struct:
		return newMap(newPlan(logical.String, "", nil), c.plan(node.Get("additionalProperties")))
	case base == logical.String && node.Get("format").Exists():
		base = logical.Other
	}
	parameters := make(map[string]string)
	for name, value := range node.Get(`connect\.parameters`).ForEach {
		parameters[name.Str] = value.Str
	}
	// Anyone's title may happen to be one of Avro's names, such as date.
	name := node.Get("title").Str
	if !strings.Contains(name, ".") {
		name = ""
	}
	if base == logical.Array {
		return newArray(c.plan(node.Get("items")))
	}
	p := newPlan(base, name, parameters)
	if base == logical.Struct {
		for name, property := range node.Get("properties").ForEach {
			p.addField(name.Str, c.plan(property), cmp.Or(present(property).Get("default").Raw, property.Get("default").Raw))
		}
	}
	return p
}

// referred follows a pointer into the same schema. Within itself, a type is unknown.
func (c *jsonSchemaCompiler) referred(pointer string) *plan {
	if known := c.references[pointer]; known != nil {
		return known
	}
	path, isLocal := strings.CutPrefix(pointer, "#/")
	c.references[pointer] = newPlan(logical.Other, "", nil)
	if isLocal && len(c.references) <= maxReferences {
		node := c.root
		for step := range strings.SplitSeq(path, "/") {
			node = node.Get(gjson.Escape(step))
		}
		c.references[pointer] = c.plan(node)
	}
	return c.references[pointer]
}

// present returns the schema that a nullable one has when it is not null, and any other as it is.
func present(node gjson.Result) gjson.Result {
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if only := onlyOne(node.Get(keyword), func(choice gjson.Result) string { return choice.Get("type").Str }); only.Exists() {
			return only
		}
	}
	return node
}

// onlyOne returns the one choice whose type is not null, or nothing.
func onlyOne(choices gjson.Result, typeOf func(gjson.Result) string) gjson.Result {
	others := slices.DeleteFunc(choices.Array(), func(choice gjson.Result) bool { return typeOf(choice) == "null" })
	if len(others) != 1 {
		return gjson.Result{}
	}
	return others[0]
}
