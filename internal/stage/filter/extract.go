package filter

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/grok"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// extraction holds the options of a parser, which is a filter that cuts the text of one field into
// several fields, and puts those into the document.
type extraction struct {
	optional
	Source    jsonedit.Path `json:"source"`
	Target    jsonedit.Path `json:"target"`
	Overwrite overwriting   `json:"overwrite"`

	// fields are all that the config names. With open, the text may name others.
	fields []jsonedit.Path
	open   bool
}

// overwriting says which fields lose the value that they have: true, false or a list.
type overwriting struct {
	all    bool
	fields fieldList
}

func (o *overwriting) UnmarshalJSON(data []byte) error {
	*o = overwriting{}
	if word := strings.Trim(string(data), `"`); word == "true" || word == "false" {
		o.all = word == "true"
		return nil
	}
	return o.fields.UnmarshalJSON(data)
}

func (o overwriting) covers(field jsonedit.Path) bool {
	return o.all || slices.ContainsFunc(o.fields, func(listed jsonedit.Path) bool { return isBelow(field, listed) })
}

// maxPairs bounds the fields that one text can name, which take far more memory than the text.
const maxPairs = 100_000

// parsed is the memory in which a parser gathers what it finds.
type parsed struct {
	values []jsonedit.Value
	pairs  jsonedit.Pairs
	// pieces and matcher are for the parser's own use.
	pieces  []string
	matcher grok.Matcher
}

// blank returns a value for each field of a table, with none set.
func (p *parsed) blank(t *table) []jsonedit.Value {
	p.values = append(p.values[:0], make([]jsonedit.Value, len(t.columns))...)
	p.pairs.Reset()
	return p.values
}

// table is the fields that one pattern can give.
type table struct {
	columns []column
	layout  jsonedit.Layout
}

type column struct {
	field      jsonedit.Path
	overwrite  bool
	conversion conversion
}

// columnName is a field as a pattern names it, and the name of its type, if it has one.
type columnName struct{ field, typeName string }

func (e *extraction) check(problems *conf.Problems) {
	requireField(problems, "source", e.Source)
	refuseWildcard(problems, "target", e.Target)
}

func (e *extraction) newTable(names []columnName) (table, error) {
	var (
		t      table
		fields []jsonedit.Path
	)
	for _, name := range names {
		path, err := parseFieldName(name.field)
		if err != nil {
			return table{}, err
		}
		c := column{field: e.Target.Join(path)}
		c.overwrite = e.Overwrite.covers(path) || e.Overwrite.covers(c.field)
		if name.typeName != "" {
			var known bool
			if c.conversion, known = conversionTo(strings.ToLower(name.typeName)); !known {
				return table{}, fmt.Errorf("unknown type %q for %s; use int, float, boolean or string", name.typeName, name.field)
			}
		}
		t.columns, fields = append(t.columns, c), append(fields, c.field)
	}
	t.layout, e.fields = jsonedit.NewLayout(fields), append(e.fields, fields...)
	return t, nil
}

// typed gives fields the types of a convert option.
func typed(problems *conf.Problems, fields []string, types map[string]string) []columnName {
	names := make([]columnName, len(fields))
	for i, field := range fields {
		names[i] = columnName{field, types[field]}
	}
	for _, field := range slices.Sorted(maps.Keys(types)) {
		if !slices.Contains(fields, field) {
			problems.Add("convert."+field, "is no field of this filter; %s", conf.Suggest(field, fields))
		}
	}
	return names
}

// parseFieldName also reads [user][name], as Logstash writes a nested field.
func parseFieldName(name string) (jsonedit.Path, error) {
	dotted := name
	if strings.HasPrefix(name, "[") && !strings.ContainsAny(name, `'"`) {
		dotted = strings.ReplaceAll(strings.Trim(name, "[]"), "][", ".")
	}
	path, err := jsonedit.ParsePath(dotted)
	if err != nil || path.HasWildcard() {
		return jsonedit.Path{}, fmt.Errorf("%s is not a field; write it as user.name", strconv.Quote(name))
	}
	return path, nil
}

// read returns the source's text. Where there is none, the filter is to end with the error, which may be nil.
func (e *extraction) read(doc *jsonedit.Object) (text string, found bool, err error) {
	value, err := doc.Get(e.Source)
	switch {
	case err != nil:
		return "", false, err
	case isNone(value):
		return "", false, e.missing(e.Source)
	case jsonedit.IsObject(value) || jsonedit.IsArray(value):
		return "", false, fmt.Errorf("field %q is not text", e.Source)
	}
	return jsonedit.Text(value), true, nil
}

// value returns text as the column's type. Empty text has no value of any other type.
func (c *column) value(text string) (jsonedit.Value, error) {
	switch {
	case c.conversion.convert == nil:
		return jsonedit.TextValue(text), nil
	case text == "":
		return jsonedit.Value{}, nil
	case c.conversion.noun == wholeNoun && text[0] != '0' && len(text) < 20 && strings.IndexFunc(text, func(r rune) bool { return r < '0' || r > '9' }) < 0:
		return jsonedit.JSONValue(text), nil
	}
	converted := c.conversion.convert(jsonedit.Quote(text))
	if converted == "" {
		return jsonedit.Value{}, fmt.Errorf("the text for %q cannot be read as %s", c.field, c.conversion.noun)
	}
	return jsonedit.JSONValue(converted), nil
}

// store puts a value for each column into the document.
func (t *table) store(doc *jsonedit.Object, values []jsonedit.Value) error {
	return doc.Fill(t.layout, values, func(i int, value string) error {
		return put(doc, t.columns[i].field, value, t.columns[i].overwrite)
	})
}

func (e *extraction) addPair(r *run, key, text string) error {
	r.parsed.pairs.Add(key, text)
	return r.checkCount(e.Source, r.parsed.pairs.Len())
}

// storePairs puts the fields that the text has named into the document.
func (e *extraction) storePairs(r *run) error {
	if count := r.parsed.pairs.Len(); count == 0 {
		return nil
	} else if count > maxPairs {
		return fmt.Errorf("field %q holds more than %d values; check the separator, or keep the filter from such messages with an if", e.Source, maxPairs)
	}
	resolve := func(key, old, added string) string {
		if name := jsonedit.NewPath(key); e.Overwrite.covers(name) || e.Overwrite.covers(e.Target.Join(name)) {
			return added
		}
		return accumulate(old, added)
	}
	found := r.parsed.pairs.Object()
	if e.Target.IsRoot() {
		r.doc.Merge(found, resolve)
		return nil
	}
	switch old, err := r.doc.Get(e.Target); {
	case err != nil:
		return err
	case jsonedit.IsObject(old):
		r.scratch.Reset(old)
		r.scratch.Merge(found, resolve)
		return r.doc.Set(e.Target, r.scratch.JSON())
	default:
		return put(&r.doc, e.Target, found.JSON(), e.Overwrite.covers(e.Target))
	}
}

// overwrites reports whether the parser replaces what one of its fields holds.
func (e *extraction) overwrites(field jsonedit.Path) bool {
	name, _ := field.Below(e.Target)
	return e.Overwrite.covers(name) || e.Overwrite.covers(field)
}

func (e *extraction) writes() []jsonedit.Path {
	if e.open {
		return append(slices.Clip(e.fields), e.Target)
	}
	return e.fields
}

func (e *extraction) effect() effect { return e.effectBy(cut) }

func (e *extraction) effectBy(how manner) effect {
	source := stays
	for _, field := range e.writes() {
		switch {
		case !field.Overlaps(e.Source):
		case !field.IsRoot() && e.overwrites(field):
			return parsing(how, e.Source, gone, e.writes()...)
		case how == paired && e.overwrites(e.Source): // the text may name its own field
			source = doubtful
		}
	}
	return parsing(how, e.Source, source, e.writes()...)
}

// unusedOverwrites returns the positions in the overwrite option of the fields that the parser never writes.
func (e *extraction) unusedOverwrites() (positions []int) {
	for i, field := range e.Overwrite.fields {
		if writes := e.writes(); !slices.ContainsFunc(writes, field.Overlaps) && !slices.ContainsFunc(writes, e.Target.Join(field).Overlaps) {
			positions = append(positions, i)
		}
	}
	return positions
}

func (e *extraction) passGap(r *run) (bool, error) {
	_, gap := r.gapAt(e.Source)
	switch {
	case gap == "":
		return false, nil
	case e.open && e.Target.IsRoot():
		return true, fmt.Errorf("the change leaves out field %q, whose text names the fields to keep; give the filter a target, or %s", e.Source, debezium.WholeRows)
	}
	for _, field := range e.writes() {
		if err := r.putGap(field, gap, e.overwrites(field)); err != nil {
			return true, err
		}
	}
	return true, nil
}
