package decode

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// recodingHint is for a value that is not UTF-8.
const recodingHint = `for text in another character set, set sourceConfig.charset, as to "latin1" or "gbk"; ` +
	`for a value that its producer compressed, set sourceConfig.valueCompression`

// Hint returns the remedy for a value whose text turned out not to be JSON, or "" if it knows none.
func (d *Decoder) Hint(value []byte, headers []transform.Header) string {
	f, framed, _ := d.value.findFrame("", value, headers)
	trimmed := bytes.TrimLeft(value, "\ufeff \t\r\n")
	_, _, err := jsonscan.Value(string(trimmed))
	switch {
	case framed && d.registry == nil:
		return fmt.Sprintf("it looks framed by a Schema Registry (schema %s): set sourceConfig.schemaRegistry, "+
			"or sourceConfig.valueFormat and valueSchemaFile", f.id)
	case framed, len(trimmed) == 0, !d.readsJSON:
		return ""
	case trimmed[0] == '{', bytes.HasPrefix(trimmed, []byte("[{")):
		if utf8.Valid(value) && bytes.IndexByte(value, 0) < 0 {
			return ""
		}
		return recodingHint
	case err == nil:
		return "have the producer send JSON objects"
	case isText(value):
		return `if the whole topic is plain text, set sourceConfig.valueFormat to "text"`
	case bytes.HasPrefix(value, []byte("Obj\x01")):
		return "it looks like a whole Avro file: have the producer send one record a message"
	default:
		return recodingHint + `; for Avro or Protobuf, set sourceConfig.valueFormat and valueSchemaFile; for OpenTelemetry's logs, set valueFormat to "otlp"`
	}
}

// isText allows the escape character, which colours the lines of a log.
func isText(value []byte) bool {
	return utf8.Valid(value) && !bytes.ContainsFunc(value, func(r rune) bool {
		return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n\x1b", r)
	})
}
