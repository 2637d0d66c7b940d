package avrojson

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
)

// uncheckedDecimal replaces the name "decimal", so that the parser does not check its precision.
const uncheckedDecimal = "unchecked-decimal"

var bases = map[kind]logical.Base{
	kindInt: logical.Int, kindLong: logical.Int, kindFloat: logical.Float, kindDouble: logical.Float,
	kindString: logical.String, kindEnum: logical.String, kindBytes: logical.Bytes, kindFixed: logical.Bytes,
	kindRecord: logical.Struct, kindMap: logical.Map,
}

// layout is one of the logical types that only Avro has, for the way in which it packs their bytes.
type layout uint8

const (
	bigDecimal layout = iota + 1
	uuid
	duration
)

func layoutOf(node *avro.SchemaNode, k kind) layout {
	switch name := node.LogicalType; {
	case name == "big-decimal" && k == kindBytes:
		return bigDecimal
	case name == "uuid" && k == kindFixed && node.Size == 16:
		return uuid
	case name == "duration" && k == kindFixed && node.Size == 12:
		return duration
	default:
		return 0
	}
}

func connectName(node *avro.SchemaNode) string {
	name, _ := node.Props["connect.name"].(string)
	return name
}

// logicalOf prefers Avro's name for a type to Connect's, except for Connect's own types, where they mean the same.
func logicalOf(node *avro.SchemaNode, k kind, role logical.Role) logical.Type {
	parameters := make(map[string]string)
	connectParameters, _ := node.Props["connect.parameters"].(map[string]any)
	for _, attributes := range []map[string]any{connectParameters, node.Props} {
		for name, value := range attributes {
			parameters[name] = fmt.Sprint(value)
		}
	}
	name := strings.Replace(node.LogicalType, uncheckedDecimal, logical.AvroDecimal, 1)
	if name == "" || role == logical.Value && strings.HasPrefix(connectName(node), "org.apache.kafka.") {
		name = connectName(node)
	}
	t := role.Of(bases[k], name, parameters)
	// The specification has a reader ignore a logical type that is on the wrong one of these two.
	if k == kindInt && !t.IsShort() || k == kindLong && t.IsShort() {
		return role.Of(logical.Int, "", nil)
	}
	return t
}

// isMapEntry recognises the record of which Connect makes a list, for a map whose keys are optional or not strings.
func isMapEntry(node *avro.SchemaNode) bool {
	return len(node.Fields) == 2 && (node.Props["connect.internal.type"] == "MapEntry" || strings.HasSuffix(fullName(node), ".connect.avro.MapEntry"))
}

// present returns the type that an optional one has when it is not null, and any other type as it is.
func (p *Plan) present() *Plan {
	for i, branch := range p.branches {
		if len(p.branches) == 2 && branch.kind == kindNull {
			return p.branches[1-i]
		}
	}
	return p
}

// defaults returns the Defaults of a fieldtype.Schema.
func (p *Plan) defaults() map[string]string {
	if i := slices.IndexFunc(p.fields, func(f field) bool { return f.name == "before" }); i >= 0 && p.fields[i].plan.present().kind == kindRecord {
		p = p.fields[i].plan.present()
	}
	defaults := make(map[string]string)
	for _, f := range p.fields {
		if column := f.plan.present(); column.fallback != nil {
			defaults[f.name] = column.defaultJSON()
		}
	}
	return defaults
}

// defaultJSON is "" for all but whole numbers and text, since converters spell the other defaults in several ways.
func (p *Plan) defaultJSON() string {
	var w jsonout.Writer
	w.Reset(0)
	if n, ok := p.fallback.(int64); ok && bases[p.kind] == logical.Int {
		p.logical.Int(&w, n)
	} else if text, ok := p.fallback.(string); ok && bases[p.kind] == logical.String {
		p.logical.Text(&w, []byte(text))
	}
	text, _ := w.Finish() // It is empty after a failure.
	return text
}

func (p *Plan) isObject() bool {
	return p.kind == kindMap || p.kind == kindRecord && p.logical.IsPlain()
}

// Holds implements logical.Shape.
func (p *Plan) Holds() (fieldtype.Kind, iter.Seq2[string, *Plan]) {
	switch {
	case p.kind == kindArray:
		return 0, func(yield func(string, *Plan) bool) { yield("", p.element) }
	case p.present() != p:
		return 0, func(yield func(string, *Plan) bool) { yield("", p.present()) }
	case p.kind == kindUnion:
		return p.sharedKind(), nil
	case p.layout == bigDecimal:
		return fieldtype.Fractional, nil
	case !p.isObject():
		return p.logical.Kind(), nil
	}
	return 0, func(yield func(string, *Plan) bool) {
		for _, f := range p.fields {
			if !yield(f.name, f.plan) {
				return
			}
		}
	}
}

// sharedKind returns the kind that all of a union's branches have, null apart.
func (p *Plan) sharedKind() (shared fieldtype.Kind) {
	for _, branch := range p.branches {
		if branch.kind == kindNull {
			continue
		}
		kind, _ := branch.Holds()
		if kind == 0 || shared != 0 && kind != shared {
			return 0
		}
		shared = kind
	}
	return shared
}

func (r *reader) binary(p *Plan, data []byte) {
	if !r.OK() {
		return
	}
	switch p.layout {
	case bigDecimal:
		outer := r.data
		r.data = data
		unscaled := r.take(r.long())
		r.Decimal(unscaled, r.long())
		r.data = outer
	case uuid:
		r.UUID([16]byte(data))
	case duration:
		months, days, millis := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:]), binary.LittleEndian.Uint32(data[8:])
		r.Buf = fmt.Appendf(r.Buf, `"P%dM%dDT%d.%03dS"`, months, days, millis/1000, millis%1000)
	default:
		p.logical.Bytes(&r.Writer, data)
	}
}
