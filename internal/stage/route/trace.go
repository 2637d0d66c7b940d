package route

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// maxTraceIDs bounds the ids of one document. docid.Fit bounds their length.
const maxTraceIDs = 64

// traceRule is written as true, or as an object whose gaps are filled as true fills them.
type traceRule struct {
	on      bool
	If      *expression.Condition `json:"if"`
	Headers []string              `json:"headers"`
	Key     *bool                 `json:"key"`
	Fields  []traceField          `json:"fields"`
}

func (r *traceRule) UnmarshalJSON(data []byte) error {
	*r = traceRule{on: true, Headers: docid.TraceHeaders()}
	if !gjson.ParseBytes(data).IsObject() {
		if conf.Decode(data, &r.on) != nil {
			return errors.New(`must be true, false or an object such as {"fields": ["transaction"]}`)
		}
		return nil
	}
	type members traceRule
	var problems conf.Problems
	problems.Merge("", conf.Decode(data, (*members)(r)))
	r.Fields = slices.DeleteFunc(r.Fields, func(field traceField) bool { return field.Value == nil })
	for i, name := range r.Headers {
		if r.Headers[i] = strings.ToLower(strings.TrimSpace(name)); (transform.Header{Key: name}).CarriesCredentials() {
			problems.Add(fmt.Sprintf("headers[%d]", i), "%q is named like a header that carries credentials, and those are never stored; trace by another", name)
		}
	}
	if len(r.Headers) == 0 && len(r.Fields) == 0 && r.Key != nil && !*r.Key {
		problems.Add("", "takes ids from nowhere; name headers or fields, or set key to true")
	}
	return problems.Err()
}

// addField also traces by a field at the top, unless its name is empty.
func (r *traceRule) addField(name string) error {
	if name == "" {
		return nil
	}
	value, err := expression.CompileValue("$." + name)
	r.Fields = append(slices.Clip(r.Fields), traceField{value})
	return err
}

// traceField is written as order.id or as $.order.id.
type traceField struct{ *expression.Value }

func (f *traceField) UnmarshalJSON(data []byte) (err error) {
	text := strings.TrimSpace(gjson.ParseBytes(data).Str)
	switch {
	case strings.HasPrefix(text, "$.") || strings.HasPrefix(text, "$["):
	case text == "" || strings.HasPrefix(text, "$") || strings.Contains(text, "{{"):
		return errors.New(`must name a field of the message, such as "order.id"; headers and the key have settings of their own`)
	default:
		text = "$[" + strings.ReplaceAll(strconv.Quote(text), ".", `"]["`) + "]"
	}
	f.Value, err = expression.CompileValue(text)
	return err
}

// Traced reports whether items get trace ids.
func (c Config) Traced() bool { return c.Trace.on }

// TracesKey reports whether a record's key is a trace id. A key often repeats a field, so where
// filters hide values it is one only on request.
func (c Config) TracesKey(valuesHidden bool) bool {
	if c.Trace.Key != nil {
		return *c.Trace.Key
	}
	return c.Trace.on && !valuesHidden
}

// trace sets the trace ids of the record's items.
func (w *routing) trace() {
	rule := &w.opts.Config.Trace
	if !rule.on || len(w.items) == w.first {
		return
	}
	shared, last := w.recordIDs(rule), w.msg.Body.Raw
	var (
		ids  []string
		read string
	)
	for i := w.first; i < len(w.items); i++ {
		it := &w.items[i]
		if body := w.bodyToTrace(it, last); i == w.first || body != read {
			ids, read = w.traceIDs(rule, shared, body), body
		}
		it.Trace = ids
	}
}

// recordIDs returns the ids in the headers and the key.
func (w *routing) recordIDs(rule *traceRule) (ids []string) {
	if w.opts.Config.TracesKey(w.hides) && len(w.msg.Key) > 0 {
		ids = addTraceID(make([]string, 0, 2), docid.FromKey(w.msg.Key))
	}
	for _, header := range w.record.Headers {
		for _, name := range rule.Headers {
			if len(name) == len(header.Key) && strings.EqualFold(name, header.Key) {
				ids = addTraceID(ids, docid.TraceIDFromHeader(name, header.Value))
			}
		}
	}
	return ids
}

// bodyToTrace returns the item's body or, if it has none, the last one worked on, less the values
// that the filters did not get to hide.
func (w *routing) bodyToTrace(it *flow.Item, last string) string {
	if it.Body != "" {
		return it.Body
	}
	if cause := it.Result.Cause; w.hides && cause != nil && cause.Stage == pipeline.StageFilter && w.value != "" {
		return w.opts.Filters.Redact(w.value)
	}
	return last
}

func (w *routing) traceIDs(rule *traceRule, shared []string, body string) []string {
	w.msg.Body = object(body)
	// A message that the condition cannot judge is traced: it is the one that somebody will look for.
	if rule.If != nil && (body != "" || len(rule.If.Reads()) == 0) {
		if matches, err := rule.If.Match(&w.msg); err == nil && !matches {
			return nil
		}
	}
	if len(rule.Fields) == 0 || body == "" {
		return shared
	}
	ids, bodyAlone := slices.Clip(shared), &transform.Message{Body: w.msg.Body}
	for _, field := range rule.Fields {
		for _, text := range field.Strings(bodyAlone) {
			ids = addTraceID(ids, docid.Fit(text))
		}
	}
	return ids
}

func addTraceID(ids []string, id string) []string {
	if id == "" || len(ids) == maxTraceIDs || slices.Contains(ids, id) {
		return ids
	}
	return append(ids, id)
}
