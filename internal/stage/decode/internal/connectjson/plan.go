// Package connectjson reads what Kafka Connect's JsonConverter writes with schemas: a wrapper with
// the members schema and payload.
package connectjson

import (
	"encoding/json"
	"iter"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// schema has every attribute that the converter writes. An object with any other is someone else's.
type schema struct {
	Type       string            `json:"type"`
	Optional   *bool             `json:"optional"`
	Name       string            `json:"name"`
	Version    int               `json:"version"`
	Doc        string            `json:"doc"`
	Parameters map[string]string `json:"parameters"`
	Default    json.RawMessage   `json:"default"`
	Field      *string           `json:"field"`
	Fields     []*schema         `json:"fields"`
	Items      *schema           `json:"items"`
	Keys       *schema           `json:"keys"`
	Values     *schema           `json:"values"`
}

var bases = map[string]logical.Base{
	"boolean": logical.Other, "int8": logical.Int, "int16": logical.Int, "int32": logical.Int, "int64": logical.Int,
	"float": logical.Float, "double": logical.Float, "string": logical.String, "bytes": logical.Bytes,
	"struct": logical.Struct, "array": logical.Array, "map": logical.Map,
}

// plan converts the values of one type.
type plan struct {
	base    logical.Base
	logical logical.Type
	// verbatim is set when no value of the type needs a change.
	verbatim bool
	fields   []field
	byName   map[string]int
	// element is the type of an array's items or a map's values, and key that of a map's keys.
	element, key *plan
}

type field struct {
	name string
	// quoted is the name as JSON.
	quoted string
	plan   *plan
	// fallback is its default as the converter writes it, or "" without one.
	fallback string
}

// compiled is the outcome for the text of one schema. Its plan is nil unless that is a Connect schema.
type compiled struct {
	text  string
	plan  *plan
	types *fieldtype.Schema
}

func compile(text string) *compiled {
	c := &compiled{text: strings.Clone(text)}
	if _, _, err := jsonscan.Value(text); err != nil {
		return c
	}
	var root schema
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	// People who write a wrapper by hand leave out "optional", but {"type":"string"} is also a JSON Schema.
	if decoder.Decode(&root) != nil || root.Optional == nil && len(root.Fields) == 0 {
		return c
	}
	if c.plan = root.compile(); c.plan != nil {
		c.types = &fieldtype.Schema{Kinds: logical.Kinds(c.plan, c.plan.isObject()), Connect: true, Name: root.Name, Defaults: c.plan.defaults()}
	}
	return c
}

// compile returns nil for what Connect would refuse.
func (s *schema) compile() *plan {
	if s == nil {
		return nil
	}
	base, known := bases[s.Type]
	switch {
	case !known, base == logical.Struct && s.Fields == nil:
	case base == logical.Array:
		if item := s.Items.compile(); item != nil {
			return newArray(item)
		}
	case base == logical.Map:
		if key, value := s.Keys.compile(), s.Values.compile(); key != nil && value != nil {
			return newMap(key, value)
		}
	default:
		p := newPlan(base, s.Name, s.Parameters)
		for _, f := range s.Fields {
			inner := f.compile()
			if inner == nil || f.Field == nil {
				return nil
			}
			p.addField(*f.Field, inner, string(f.Default))
		}
		return p
	}
	return nil
}

func newPlan(base logical.Base, name string, parameters map[string]string) *plan {
	p := &plan{base: base, logical: logical.Value.Of(base, name, parameters)}
	p.verbatim = p.logical.IsPlain() && base != logical.Float && base != logical.Bytes
	return p
}

func newArray(item *plan) *plan {
	return &plan{base: logical.Array, logical: logical.Value.ArrayOf(&item.logical), element: item}
}

func newMap(key, value *plan) *plan {
	return &plan{base: logical.Map, logical: logical.Value.Of(logical.Map, "", nil), key: key, element: value}
}

func (p *plan) addField(name string, inner *plan, fallback string) {
	if p.byName == nil {
		p.byName = make(map[string]int)
	}
	p.byName[name] = len(p.fields)
	p.fields = append(p.fields, field{name, jsonedit.Quote(name), inner, fallback})
	p.verbatim = p.verbatim && inner.verbatim
}

// defaults returns the Defaults of a fieldtype.Schema.
func (p *plan) defaults() map[string]string {
	if i, found := p.byName["before"]; found && p.fields[i].plan.isObject() {
		p = p.fields[i].plan
	}
	defaults := make(map[string]string)
	for _, f := range p.fields {
		if value, _, err := jsonscan.Value(f.fallback); err == nil {
			defaults[f.name], _ = Wrapped{Payload: value, plan: f.plan}.JSON() // One that does not fit its type is unknown.
		}
	}
	return defaults
}

func (p *plan) isObject() bool { return p.base == logical.Struct && p.logical.IsPlain() }

// Holds implements logical.Shape.
func (p *plan) Holds() (fieldtype.Kind, iter.Seq2[string, *plan]) {
	switch {
	case p.base == logical.Array:
		return p.element.Holds()
	case !p.isObject():
		return p.logical.Kind(), nil
	}
	return 0, func(yield func(string, *plan) bool) {
		for _, f := range p.fields {
			if !yield(f.name, f.plan) {
				return
			}
		}
	}
}
