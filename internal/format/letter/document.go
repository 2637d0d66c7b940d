package letter

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/tidwall/gjson"
)

// Mapping is that of an index of dead letters.
const Mapping = `{"dynamic":false,"properties":{"@timestamp":{"type":"date"},"text":{"type":"text"},"kebridge":{"properties":{` +
	ownfield.KafkaMapping + `,` + ownfield.TraceMapping + `,` + ownfield.RescuedMapping + `,"deadLetter":{"properties":{` +
	`"group":` + word + `,"stage":` + word + `,"reason":` + word + `,"index":` + word + `,"documentId":` + word +
	`,"detail":{"type":"text"},"omitted":` + word + `}}}}}}`

// MaxShortenings is how often a document can be made shorter.
const MaxShortenings = 4

const (
	word = ownfield.Keyword
	// maxWholeBytes is the size of the largest value that a document holds whole.
	maxWholeBytes = 2 << 20
	// beginningBytes is how much is kept of a larger one. Each shortening cuts that to a sixteenth.
	beginningBytes   = 64 << 10
	briefShortenings = 2
	maxDetailBytes   = 4 << 10
)

// ID is the same for each delivery of a document to a target, so that a letter overwrites itself.
func (l Letter) ID() string {
	if l.positionID == "" {
		return l.IDUnder(l.origin().ID(l.Key, l.Value))
	}
	return l.IDUnder(l.positionID)
}

// IDUnder returns the letter's id for one form of its position id.
func (l Letter) IDUnder(positionID string) string {
	sum := sha256.Sum256([]byte(l.Group + "\x00" + l.Index))
	return fmt.Sprintf("%s@%x", positionID, sum[:6])
}

// PositionID returns the id that the document of a letter would have by default.
func PositionID(letterID string) string {
	return letterID[:max(strings.LastIndexByte(letterID, '@'), 0)]
}

// AppendDocument appends the letter as an index holds it, after as many shortenings as the engine has refused it.
func (l Letter) AppendDocument(dst []byte, shortenings int) []byte {
	if l.Brief {
		shortenings = max(shortenings, briefShortenings)
	}
	valueBytes, room := len(l.Value), beginningBytes>>(4*shortenings)
	if l.Omitted == Hidden {
		l.Value = []byte(l.Message)
	}
	if shortenings > 0 || len(l.Value) > maxWholeBytes {
		l.Value, l.Message, l.Omitted = beginning(l.Value, room), "", cmp.Or(l.Omitted, TooLarge)
	}
	if l.Brief || shortenings >= MaxShortenings-1 {
		l.Key, l.Headers = nil, nil
	}
	member := func(name, text string) {
		if text != "" {
			dst = jsonscan.AppendString(append(append(append(dst, `,"`...), name...), `":`...), text)
		}
	}

	dst = jsonscan.AppendString(append(dst, `{"@timestamp":`...), l.Written.UTC().Format("2006-01-02T15:04:05.000Z"))
	if l.text == "" || shortenings > 0 {
		member("text", searchable(l.Value))
	} else {
		member("text", searchable([]byte(beginning(l.text, maxWholeBytes))))
	}
	dst = ownfield.AppendProvenance(append(dst, `,"kebridge":{`...), l.Record, l.Trace)
	dst = jsonscan.AppendString(append(dst, `,"deadLetter":{"format":1,"group":`...), l.Group) // even when empty, as for an import
	member("stage", string(l.Stage))
	member("reason", l.Reason)
	member("remedy", l.Remedy)
	member("index", l.Index)
	if l.Once {
		dst = append(dst, `,"once":true`...)
	}
	member("documentId", l.DocumentID)
	member("detail", beginning(l.Detail, min(room, maxDetailBytes)))
	dst = strconv.AppendInt(append(dst, `,"valueBytes":`...), int64(valueBytes), 10)
	member("message", l.Message)
	if member("omitted", string(l.Omitted)); l.Omitted == "" && l.Value != nil {
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"valueBase64":"`...), l.Value), '"')
	}
	return append(dst, "}}}"...)
}

// searchable returns a value as text in which a search finds its words. Escapes in JSON would glue
// letters to them.
func searchable(value []byte) string {
	text := strings.ToValidUTF8(string(value), "\ufffd")
	if valid, _, err := jsonscan.Value(text); err == nil && strings.Contains(valid, `\`) {
		return jsonscan.Words(valid)
	}
	return text
}

// ParseDocument reads what a search has brought of a letter, apart from the ordinal, which is in the id. Of a
// value that is not whole it has the text. With an error, some bytes are damaged.
func ParseDocument(source gjson.Result) (l Letter, err error) {
	field := source.Get(jsonscan.ReservedField)
	told := field.Get("deadLetter").Map()
	l = Letter{
		Omitted: Omission(told["omitted"].Str), Group: told["group"].Str, Index: told["index"].Str, DocumentID: told["documentId"].Str,
		Once: told["once"].Bool(), Stage: pipeline.Stage(told["stage"].Str), Reason: told["reason"].Str, Remedy: told["remedy"].Str,
		Detail: told["detail"].Str, Message: told["message"].Str, Written: source.Get(`\@timestamp`).Time(),
	}
	l.Record, l.Trace, err = ownfield.Provenance(field)
	value, damage := ownfield.Bytes(told, "value")
	if l.Value = value; value == nil && source.Get("text").Exists() || damage != nil {
		l.Value = []byte(source.Get("text").Str)
	}
	return l, cmp.Or(err, damage)
}
