package route

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Redact returns what a dead letter may show of a record. Unless the filters hide values, that is its decoded text.
func (r *Router) Redact(ctx context.Context, record *flow.Record) letter.Redaction {
	w := &routing{Router: r, record: record}
	value, err := r.opts.Decoder.Unpack(record.Topic, record.Value, record.Headers, r.opts.MaxMessageBytes)
	if err != nil {
		return letter.Redaction{}
	}
	tombstone := r.opts.Decoder.IsTombstone(value)
	text, cause := w.decode(ctx, value, tombstone)
	if cause != nil {
		return letter.Redaction{}
	}
	if !r.hides {
		return letter.Redaction{Message: text}
	}
	kept, whole := "", record.Value == nil
	if !tombstone {
		kept, whole = r.redactText(text)
	}
	return letter.Redaction{
		// Bytes with a schema may have fields that the decoder passes over.
		Message: kept, Whole: whole && w.schema == nil,
		KeyShown: isValueIn(kept, string(record.Key)), KeyHarmless: !tombstone && !hidesKey(w.msg.Key, text, kept),
	}
}

// redactText takes a decoded value, and reports whether it had nothing to leave out. What is no object cannot be told apart.
func (r *Router) redactText(text string) (kept string, whole bool) {
	if body, _, err := jsonscan.Object(text); err == nil {
		if limit := r.opts.MaxDocumentValues; limit > 0 && jsonscan.HasMoreValues(body, limit) {
			return "", false // it would take many times its size in memory, and a letter has room for its beginning at most
		}
		kept = r.opts.Filters.Redact(body)
		return kept, kept == body
	}
	messages, several, err := decode.Split(text)
	if whole = several; !several || err != nil {
		return "", false
	}
	for i, message := range messages {
		messages[i] = "null" // the others keep their places, and so their ids
		text, schema, err := r.opts.Decoder.Message(message)
		body, _, refusal := jsonscan.Object(text)
		if err == nil && refusal == nil {
			messages[i] = r.opts.Filters.Redact(body)
		}
		whole = whole && messages[i] == body && schema == nil
	}
	return "[" + strings.Join(messages, ",") + "]", whole
}

// runDecoded routes what Redact has left of a record.
func (w *routing) runDecoded(ctx context.Context) *pipeline.Cause {
	text := string(w.record.Value)
	if err := w.setBody(text); err != nil {
		return w.runSeveral(ctx, w.record.Value, text, err)
	}
	return w.runMessage(ctx)
}

// hidesKey reports whether a key repeats a part of a value that readers do not get to see.
func hidesKey(key []byte, value, shown string) bool {
	hidden := func(part string) bool { return !hasWord(shown, part) && hasWord(value, part) }
	if len(key) == 0 || key[0] != '{' && key[0] != '"' {
		return hidden(string(key))
	}
	valid, _, err := jsonscan.Value(string(key))
	if err != nil {
		return hidden(string(key))
	}
	parts := []gjson.Result{gjson.Parse(valid)}
	if parts[0].IsObject() {
		parts = parts[0].Get("@values").Array()
	}
	return slices.ContainsFunc(parts, func(part gjson.Result) bool { return hidden(strings.Trim(part.Raw, `"`)) })
}

// isValueIn reports whether a field of some JSON has just this text.
func isValueIn(json, text string) bool {
	return text != "" && slices.ContainsFunc([]string{`:"` + text + `"`, ":" + text + ",", ":" + text + "}"}, func(form string) bool { return strings.Contains(json, form) })
}

// hasWord reports whether a text has a part that no letter or digit adjoins.
func hasWord(text, part string) bool {
	adjoins := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for from := 0; part != ""; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		if from += i + len(part); !adjoins(from-len(part)-1) && !adjoins(from) {
			return true
		}
	}
	return false
}
