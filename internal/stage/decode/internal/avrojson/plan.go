// Package avrojson writes JSON straight from Avro's binary encoding, by a plan made once per schema.
package avrojson

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBytes
	kindFixed
	kindEnum
	kindRecord
	kindArray
	kindMap
	kindUnion
)

var kinds = map[string]kind{
	"null": kindNull, "boolean": kindBoolean, "int": kindInt, "long": kindLong, "float": kindFloat,
	"double": kindDouble, "string": kindString, "bytes": kindBytes, "fixed": kindFixed, "enum": kindEnum,
	"record": kindRecord, "error": kindRecord, "array": kindArray, "map": kindMap, "union": kindUnion,
}

// Plan reads the values of one type. It is safe for concurrent use.
type Plan struct {
	kind    kind
	logical logical.Type
	layout  layout
	// size is that of a fixed.
	size int
	// symbols are an enum's, in quotes.
	symbols  []string
	fields   []field
	branches []*Plan
	// element is the type of an array's items or a map's values.
	element *Plan
	// key is the type of the keys of a map that is written as a list of entries, and isEntry marks such an entry.
	key     *Plan
	isEntry bool
	// fallback is the default that Kafka Connect has for the type, or nil.
	fallback any
}

type field struct {
	// key is the name in quotes, with its colon.
	key            string
	name, fullName string
	plan           *Plan
}

// Compile makes the plan of a schema. Each of its references comes after those that it uses itself.
func Compile(role logical.Role, schema string, references ...string) (*Plan, *fieldtype.Schema, error) {
	var (
		parser avro.SchemaCache
		root   *avro.SchemaNode
	)
	c := compiler{role: role, definitions: make(map[string]*avro.SchemaNode), plans: make(map[string]*Plan)}
	roots := make(map[string]*avro.SchemaNode)
	for _, text := range append(references, schema) {
		if root = roots[text]; root != nil {
			continue
		}
		essential, err := essentials(text)
		if err != nil {
			return nil, nil, err
		}
		parsed, err := parser.Parse(essential, avro.WithLaxNames(nil))
		if err != nil {
			return nil, nil, err
		}
		root = parsed.Root()
		roots[text] = root
		c.define(root)
	}
	plan := c.plan(root, "")
	if c.err != nil {
		return nil, nil, c.err
	}
	// The schema of a record that may be null is a union.
	types := &fieldtype.Schema{Kinds: logical.Kinds(plan, plan.present().isObject())}
	for _, node := range append(root.Branches, *root) {
		if name := connectName(&node); len(root.Branches) <= 2 && (name != "" || strings.HasPrefix(node.Name, "ConnectDefault")) {
			types.Connect, types.Name, types.Defaults = true, name, plan.present().defaults()
		}
	}
	return plan, types, nil
}

// essentials drops the attributes that reading does not need. Registries hold many schemas that a
// strict parser refuses for those alone, such as a string whose default is null, or a decimal
// with no precision.
func essentials(schema string) (string, error) {
	var tree any
	if err := json.Unmarshal([]byte(strings.TrimPrefix(schema, "\ufeff")), &tree); err != nil {
		return "", fmt.Errorf("an Avro schema is JSON, and this is not: %w", err)
	}
	prune(tree)
	text, err := json.Marshal(tree)
	return string(text), err
}

func prune(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, element := range tree {
			prune(element)
		}
	case map[string]any:
		for _, attribute := range []string{"default", "doc", "aliases", "order"} {
			delete(tree, attribute)
		}
		if tree["logicalType"] == "decimal" {
			tree["logicalType"] = uncheckedDecimal
		}
		for _, member := range tree {
			prune(member)
		}
	}
}

type compiler struct {
	role logical.Role
	// definitions and plans hold the named types by full name.
	definitions map[string]*avro.SchemaNode
	plans       map[string]*Plan
	err         error
}

// fullName returns "" for a node that defines no named type.
func fullName(node *avro.SchemaNode) string {
	switch k := kinds[node.Type]; {
	case k != kindRecord && k != kindEnum && k != kindFixed:
		return ""
	case node.Namespace == "" || strings.Contains(node.Name, "."):
		return strings.TrimPrefix(node.Name, ".")
	default:
		return node.Namespace + "." + node.Name
	}
}

func (c *compiler) define(node *avro.SchemaNode) {
	if node == nil {
		return
	}
	if name := fullName(node); name != "" {
		c.definitions[name] = node
	}
	for i := range node.Fields {
		c.define(&node.Fields[i].Type)
	}
	for i := range node.Branches {
		c.define(&node.Branches[i])
	}
	c.define(node.Items)
	c.define(node.Values)
}

// plan compiles a node. The namespace is that of the enclosing record, with a final dot.
func (c *compiler) plan(node *avro.SchemaNode, namespace string) *Plan {
	k, isDefinition := kinds[node.Type]
	if !isDefinition {
		return c.named(node.Type, namespace)
	}
	name := fullName(node)
	if known := c.plans[name]; known != nil {
		return known
	}
	p := &Plan{kind: k, logical: logicalOf(node, k, c.role), layout: layoutOf(node, k), size: node.Size, isEntry: isMapEntry(node), fallback: node.Props["connect.default"]}
	if name != "" {
		c.plans[name] = p
	}
	switch k {
	case kindEnum:
		for _, symbol := range node.Symbols {
			p.symbols = append(p.symbols, jsonedit.Quote(symbol))
		}
	case kindRecord:
		namespace = name[:strings.LastIndexByte(name, '.')+1]
		for i := range node.Fields {
			f := &node.Fields[i]
			p.fields = append(p.fields, field{jsonedit.Quote(f.Name) + ":", f.Name, name + "." + f.Name, c.plan(&f.Type, namespace)})
		}
	case kindUnion:
		for i := range node.Branches {
			p.branches = append(p.branches, c.plan(&node.Branches[i], namespace))
		}
	case kindArray:
		c.array(p, c.plan(node.Items, namespace))
	case kindMap:
		p.element = c.plan(node.Values, namespace)
	default: // The other kinds have no parts.
	}
	return p
}

// array makes a map of Connect's entries with string keys, whose bytes are those of one.
func (c *compiler) array(p, item *Plan) {
	if c.role == logical.Value && item.isEntry && len(item.fields) == 2 && item.fields[0].plan.present().kind == kindString {
		*p = Plan{kind: kindMap, logical: c.role.Of(logical.Map, "", nil), key: item.fields[0].plan, element: item.fields[1].plan, fallback: p.fallback}
		return
	}
	p.element, p.logical = item, c.role.ArrayOf(&item.present().logical)
}

func (c *compiler) named(name, namespace string) *Plan {
	if strings.Contains(name, ".") {
		name, namespace = strings.TrimPrefix(name, "."), ""
	}
	for _, candidate := range []string{namespace + name, name} {
		if definition := c.definitions[candidate]; definition != nil {
			return c.plan(definition, "")
		}
	}
	c.err = fmt.Errorf("the type %q is not defined", name)
	return new(Plan)
}
