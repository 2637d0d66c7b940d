package elastic

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// This file maps, ahead of their documents, the fields whose right type no dynamic template can tell.

// The mappings, and the lengths of an array that Elasticsearch takes for a vector.
const (
	// exactField is the sub-field that finds a number by all of its digits.
	exactField   = "exact"
	ExactMapping = `{"type":"double","fields":{"` + exactField + `":{"type":"keyword","ignore_above":1024}}}`
	// These are what the engine's own dynamic mapping gives.
	floatMapping  = `{"type":"float"}`
	TextMapping   = `{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}}`
	vectorMapping = `{"type":"dense_vector"}`

	MinVector = 128
	MaxVector = 4096
)

// newField is a field that the documents of one write bring.
type newField struct {
	misfit.NewField
	schema *fieldtype.Schema
}

// chooseTypes maps what the reviewed documents need, and reviews them again. Another writer may map
// the same fields meanwhile, so it goes on for as long as the mapping changes.
func (c *catalog) chooseTypes(ctx context.Context, t *target) *obstacle {
	if !t.view.choosesTypes() || !slices.ContainsFunc(t.reviewed, func(r reviewed) bool { return len(r.New)+len(r.Inexact) > 0 }) {
		return nil
	}
	ix := t.index
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if blocked := c.readSeries(ctx, ix); blocked != nil {
		return blocked
	}
	for ix.view.salt == t.view.salt {
		t.see(ix.view)
		wanted := t.wantedMappings()
		if len(wanted) == 0 || !t.view.choosesTypes() {
			return nil
		}
		blocked := c.putMapping(ctx, ix, t.view.withFields("{}", "", wanted))
		if blocked == nil {
			c.passOn(ctx, ix, wanted)
		} else if !isInvalid(blocked.err) {
			return c.freeze(ix, blocked)
		} else if err := c.describe(ctx, ix); err != nil {
			return &obstacle{"look at index " + ix.name, err}
		}
		if ix.view.mappingText != t.view.mappingText {
			continue
		}
		if ix.view.frozen = true; blocked != nil {
			return c.freeze(ix, blocked)
		}
	}
	return &obstacle{err: errMoved}
}

// wantedMappings returns mappings by path.
func (t *target) wantedMappings() map[string]string {
	wanted, fields := make(map[string]string), make(map[string]*newField)
	for _, r := range t.reviewed {
		for _, inexact := range r.Inexact {
			if inexact.Field.Type() == "double" && inexact.Field.IsPlain() {
				wanted[inexact.Path] = ExactMapping
			}
		}
		for _, f := range r.New {
			if known := fields[f.Path]; known != nil {
				known.Kinds |= f.Kinds
			} else if !r.hints.Wide && !r.hints.Unshared[f.Path] {
				fields[f.Path] = &newField{f, r.item.Schema}
			}
		}
	}
	room := t.view.fieldLimit - t.view.size
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		if mapping := t.view.mappingFor(fields[path]); mapping != "" && t.view.mayMap(path, fields) {
			// Past the limit the engine would refuse them all. The documents are then rescued.
			if room -= 2 + strings.Count(path, "."); room >= 0 {
				wanted[path] = mapping
			}
		}
	}
	return wanted
}

// mayMap reports whether a new field and the new objects around it are the bridge's to map.
func (v view) mayMap(path string, fields map[string]*newField) bool {
	if !fields[path].HasWholePath() || jsonscan.IsReserved(path) || path[0] == '_' || strings.Contains("."+strings.ReplaceAll(path, " ", "")+".", "..") {
		return false
	}
	for end := strings.LastIndexByte(path, '.'); end > 0; end = strings.LastIndexByte(path, '.') {
		path = path[:end]
		if mapped := v.mapping.Field(path); mapped != nil {
			return mapped.Type() == "object" || mapped.Type() == "nested"
		}
		if parent := fields[path]; parent == nil || !parent.IsObject() || v.templates.claim(path, "object") {
			return false
		}
	}
	return true
}

// mappingFor returns "" where the dynamic templates will do.
func (v view) mappingFor(f *newField) string {
	first := jsonscan.Null
	if !f.IsObject() && f.Path != "" {
		first = jsonscan.KindOf(f.First)
	}
	switch {
	case f.Path == timestampField:
	case first&jsonscan.Numbers != 0 && !v.templates.claim(f.Path, jsonTypeOf(first)):
		return v.numberMapping(f, first)
	case isEndless(f.First) && !v.templates.claim(f.Path, "string", "double", "date"):
		// Such a value is rescued, so that the ordinary ones after it keep their type.
		if kind := f.schema.Kind(f.Path); kind == fieldtype.Fractional {
			return DoubleMapping
		} else if kind == 0 && f.schema != nil && f.schema.Connect && f.First == strings.ToLower(f.First) {
			return detectedMapping
		}
	case first&jsonscan.Texts == 0 || misfit.DynamicType(gjson.Parse(f.First)) != "date" || !v.detectsDates || v.templates.claim(f.Path, "date", "string"):
	case f.schema.Kind(f.Path) == fieldtype.Text && f.schema.Connect: // Connect has types of its own for dates
		return TextMapping
	case f.Kinds&misfit.Doubtful("date") != 0 && !strings.Contains(f.First, "/"):
		return detectedMapping // so that the numbers are rescued
	}
	return ""
}

// isEndless reports whether a value is how the decoder writes a float that is not finite, or PostgreSQL's last or first date.
func isEndless(value string) bool {
	return slices.Contains([]string{`"NaN"`, `"Infinity"`, `"-Infinity"`, `"infinity"`, `"-infinity"`}, value)
}

func jsonTypeOf(number jsonscan.Kind) string {
	if number&jsonscan.Wholes != 0 {
		return "long"
	}
	return "double"
}

func (v view) numberMapping(f *newField, first jsonscan.Kind) string {
	if v.vectors && f.Kinds&^jsonscan.Fractions == 0 && f.Run >= MinVector && f.Run <= MaxVector {
		return vectorMapping
	}
	byName := DoubleMapping
	if NamesID(f.Path) {
		byName = LongMapping
	}
	_, notLong := strconv.ParseInt(f.First, 10, 64)
	chosen := byName
	switch kind := f.schema.Kind(f.Path); {
	case v.series[f.Path] != "":
		chosen = v.series[f.Path]
	case notLong != nil || kind == fieldtype.Fractional:
		chosen = DoubleMapping
	case kind == fieldtype.Whole || first == jsonscan.LongWhole:
		chosen = LongMapping
	}
	// A double that is mapped first can get its exact sub-field in time.
	if chosen == byName && (chosen == LongMapping && notLong == nil || chosen == DoubleMapping && f.Kinds&misfit.Doubtful("double") == 0) {
		return ""
	}
	return chosen
}

// withFields adds fields to the mappings at a path, which is empty or ends with a dot, in a JSON object.
// The engine wants each nested object on the way named as one.
func (v view) withFields(body, at string, fields map[string]string) string {
	for path, mapping := range fields {
		place, parent := at, v.mapping
		for name := range strings.SplitSeq(path, ".") {
			if parent != nil && parent.Type() == "nested" {
				body = setRaw(body, place+"type", `"nested"`)
			}
			if place += "properties.:" + gjson.Escape(name) + "."; parent != nil {
				parent = parent.Field(name)
			}
		}
		body = setRaw(body, strings.TrimSuffix(place, "."), mapping)
	}
	return body
}

// passOn writes fields into the bridge's own index template, if the name has one. A rollover is
// noticed only after the first writes to the new index, which must find these types in place.
func (c *catalog) passOn(ctx context.Context, ix *index, fields map[string]string) {
	if !ix.view.rollsOver() {
		return
	}
	path := templateAPI + url.PathEscape(ownTemplateName(ix))
	reply, err := c.client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: path})
	if template := reply.Get("index_templates.0.index_template"); err == nil && template.Exists() {
		body := ix.view.withFields(template.Get("{index_patterns,priority,data_stream,composed_of,_meta,template}").Raw, "template.mappings.", fields)
		_, err = c.client.Call(ctx, engine.Raw{Method: http.MethodPut, Path: path, Body: []byte(body)})
	}
	if err != nil && !hasStatus(err, http.StatusNotFound) && !hasStatus(err, http.StatusForbidden) {
		c.folded.Warn("cannot add fields to an index template; the next index may map them otherwise", ix.name, "name", ownTemplateName(ix), "reason", err.Error())
	}
}

var digits = regexp.MustCompile(`\d+`)

// readSeries finds the numeric types of the earlier indices of a dated or rolling series, since a sort
// across two types fails. The caller holds the index's lock.
func (c *catalog) readSeries(ctx context.Context, ix *index) *obstacle {
	name := ix.name
	if !ix.isWrittenDown() {
		name = digits.ReplaceAllString(ix.name, "*")
	}
	if ix.view.series != nil || name == ix.name && !ix.view.rollsOver() {
		return nil
	}
	capabilities := func(names, field string, filter ...string) (gjson.Result, error) {
		return c.client.Call(ctx, esapi.FieldCapsRequest{Index: []string{names}, Fields: []string{field}, IgnoreUnavailable: new(true), FilterPath: filter})
	}
	var (
		names = url.PathEscape(ix.name)
		reply gjson.Result
		err   error
	)
	if name != ix.name {
		reply, err = capabilities(url.PathEscape(name), "_id", "indices")
		names += siblings(reply.Get("indices"), name)
	}
	if err == nil {
		reply, err = capabilities(names, "*", "fields.**.long", "fields.**.double", "fields.**.float")
	}
	if blocked := (&obstacle{"read the types of " + name, err}); err != nil && !blocked.isFinal() && !hasStatus(err, http.StatusNotFound) {
		return blocked
	}
	series := make(map[string]string)
	for path, types := range reply.Get("fields").ForEach {
		latest := ""
		for name, mapping := range map[string]string{"long": LongMapping, "double": DoubleMapping, "float": floatMapping} {
			// The indices are listed, in order, only where they differ.
			if last := types.Get(name + ".indices|@reverse|0").Str; types.Get(name).Exists() && last >= latest {
				series[strings.Clone(path.Str)], latest = mapping, last
			}
		}
	}
	ix.view.series = series
	return nil
}

// siblings returns the last of the sorted indices that have digits for each * of a pattern, each after a comma.
func siblings(indices gjson.Result, pattern string) (names string) {
	const mostBytes = 3000 // of a request line
	for _, index := range slices.Backward(indices.Array()) {
		if name := "," + url.PathEscape(index.Str); digits.ReplaceAllString(index.Str, "*") == pattern && len(names)+len(name) <= mostBytes {
			names += name
		}
	}
	return names
}
