package decode

import (
	"fmt"
	"iter"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/connectjson"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// MaxMessages is the most that one record may hold.
const MaxMessages = 100_000

// ErrTooMany refuses a record with more than MaxMessages.
var ErrTooMany = fmt.Errorf("the record holds more than %d messages", MaxMessages)

// Split returns the messages in the text of a value that is not one JSON object: the elements of an
// array, or the lines of JSON Lines. They are not checked. several is false for any other text.
func Split(text string) (messages []string, several bool, err error) {
	text = strings.TrimPrefix(text, "\ufeff")
	var each iter.Seq[string]
	if array, _, err := jsonscan.Value(text); err == nil && jsonedit.IsArray(array) {
		each = jsonedit.Elements(array)
	} else if err != nil && isJSONLines(text) {
		each = filledLines(text)
	} else {
		return nil, false, nil
	}
	for message := range each {
		if len(messages) == MaxMessages {
			return nil, true, ErrTooMany
		}
		messages = append(messages, message)
	}
	return messages, true, nil
}

// isJSONLines allows for damaged lines. It must not take the inside of one damaged value for messages,
// nor a text that quotes some JSON.
func isJSONLines(text string) bool {
	var lines, objects int
	beginsWell := false
	for line := range filledLines(text) {
		if strings.IndexByte(`}],"`, line[0]) >= 0 {
			return false // a value goes on from the line before
		}
		if lines++; line[0] == '{' && line[len(line)-1] == '}' {
			objects++
		}
		if lines == 1 {
			_, _, err := jsonscan.Object(line)
			beginsWell = err == nil
		}
	}
	return lines > 1 && (beginsWell || 2*objects > lines)
}

func filledLines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			if line = strings.Trim(line, " \t\r\n"); line != "" && !yield(line) {
				return
			}
		}
	}
}

// Message is Value for one of the messages that Split returned.
func (d *Decoder) Message(text string) (string, *fieldtype.Schema, error) {
	if !d.readsJSON || !connectjson.MayWrap(bytesOf(text)) {
		return text, nil, nil
	}
	r, err := d.readText(text)
	return r.object(err)
}
