package connectjson

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// The cache's bounds. A table's schema is a few kilobytes, and its plan about as much again.
const (
	maxSchemas     = 4096
	maxSchemaBytes = 16 << 20
)

// Unwrapper opens wrappers, and compiles each schema once. The zero value is ready, and safe for concurrent use.
type Unwrapper struct {
	mu sync.RWMutex
	// known is sorted by text. No JSON object begins with another, so a binary search finds the schema
	// with which a text begins, by comparing memory and with no need to know where it ends.
	known []*compiled
	bytes int
}

// Wrapped is the content of a wrapper.
type Wrapped struct {
	// Payload is valid JSON on one line, as the converter wrote it.
	Payload string
	// Types says what the schema says of the payload's fields.
	Types *fieldtype.Schema
	plan  *plan
}

// schemaless is the schema null, with which the converter wraps a value that has none.
var schemaless = &compiled{text: "null", plan: &plan{verbatim: true}, types: &fieldtype.Schema{Connect: true}}

// MayWrap is a test of a few instructions that rules out nearly all other JSON, by the start of its first key.
func MayWrap(data []byte) bool {
	return len(data) >= len(`{"schema":null,"payload":0}`) &&
		(data[1] != '"' || string(data[2:6]) == "sche" || string(data[2:6]) == "payl")
}

// Open reports whether text is a wrapper: an object of just a payload and a Connect schema that can describe it.
func (u *Unwrapper) Open(text string) (Wrapped, bool) {
	payload, schema := u.split(text)
	if schema == nil || schema.plan == nil {
		return Wrapped{}, false
	}
	// This also fails if the wrapper has further members.
	payload, _, err := jsonscan.Value(payload)
	if err != nil || schema.plan.base == logical.Struct && payload[0] != '{' && payload != "null" {
		return Wrapped{}, false
	}
	return Wrapped{payload, schema.types, schema.plan}, true
}

// IsNull reports whether text is a wrapper whose payload is null.
func (u *Unwrapper) IsNull(text string) bool {
	// A look at its two ends spares most wrappers the rest.
	first, _ := cutKey(text, '{', `"payload"`)
	last := strings.TrimSuffix(trimEnd(text), "}")
	if !strings.HasPrefix(first, "null") && !strings.HasSuffix(trimEnd(last), "null") {
		return false
	}
	payload, schema := u.split(text)
	return schema != nil && schema.plan != nil && trimEnd(payload) == "null"
}

// split returns a nil schema unless text has a wrapper's two keys. It does not check the payload.
func (u *Unwrapper) split(text string) (payload string, schema *compiled) {
	text = strings.TrimPrefix(text, "\ufeff")
	if rest, found := cutKey(text, '{', `"schema"`); found {
		if schema = u.schemaAt(rest); schema == nil {
			return "", nil
		}
		rest, found = cutKey(rest[len(schema.text):], ',', `"payload"`)
		if payload, closed := strings.CutSuffix(trimEnd(rest), "}"); found && closed && !strings.HasPrefix(payload, "\ufeff") {
			return payload, schema
		}
	} else if rest, found := cutKey(text, '{', `"payload"`); found && rest != "" {
		payload = rest[:jsonedit.ValueEnd(rest, 0)]
		if rest, found = cutKey(rest[len(payload):], ',', `"schema"`); found {
			if schema = u.schemaAt(rest); schema != nil && trimEnd(rest[skipSpace(rest, len(schema.text)):]) == "}" {
				return payload, schema
			}
		}
	}
	return "", nil
}

// cutKey returns what follows a mark, the given key and its colon.
func cutKey(text string, mark byte, key string) (rest string, found bool) {
	i := skipSpace(text, 0)
	if i == len(text) || text[i] != mark {
		return "", false
	}
	if i = skipSpace(text, i+1); !strings.HasPrefix(text[i:], key) {
		return "", false
	}
	if i = skipSpace(text, i+len(key)); i == len(text) || text[i] != ':' {
		return "", false
	}
	return text[skipSpace(text, i+1):], true
}

// schemaAt returns the schema with which text begins, or nil if that is neither null nor an object that may be one.
func (u *Unwrapper) schemaAt(text string) *compiled {
	if strings.HasPrefix(text, schemaless.text) {
		return schemaless
	}
	if !strings.HasPrefix(text, "{") {
		return nil
	}
	u.mu.RLock()
	var schema *compiled
	if i, found := u.search(text); found {
		schema = u.known[i]
	}
	u.mu.RUnlock()
	if schema != nil {
		return schema
	}
	end := jsonedit.ValueEnd(text, 0)
	// An object that is cut short would match every schema that begins like it.
	if end == len(text) || !strings.Contains(text[:end], `"type"`) {
		return nil
	}
	schema = compile(text[:end])
	u.remember(schema)
	return schema
}

func (u *Unwrapper) search(text string) (int, bool) {
	return slices.BinarySearchFunc(u.known, text, func(c *compiled, text string) int {
		return strings.Compare(c.text, text[:min(len(text), len(c.text))])
	})
}

// remember gives up arbitrary schemas when the cache is full, which spares the hits all bookkeeping.
func (u *Unwrapper) remember(schema *compiled) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for len(u.known) > 0 && (len(u.known) >= maxSchemas || u.bytes+len(schema.text) > maxSchemaBytes) {
		i := rand.IntN(len(u.known))
		u.bytes -= len(u.known[i].text)
		u.known = slices.Delete(u.known, i, i+1)
	}
	if i, found := u.search(schema.text); !found {
		u.known, u.bytes = slices.Insert(u.known, i, schema), u.bytes+len(schema.text)
	}
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

func skipSpace(text string, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

func trimEnd(text string) string {
	for text != "" && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
