package conf

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Duration is written as milliseconds, as Node.js clients take it, or with a unit, such as "30s".
type Duration time.Duration

// UnmarshalJSON reads either form.
func (d *Duration) UnmarshalJSON(data []byte) error {
	text := strings.ToLower(strings.ReplaceAll(gjson.ParseBytes(data).String(), " ", ""))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "ms"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New(`must be a time that is not negative: milliseconds, or text such as "30s", "5m" or "2h"`)
	}
	*d = Duration(parsed)
	return nil
}

// Object is a JSON object that is passed on as it is, such as an index's mappings.
type Object json.RawMessage

// UnmarshalJSON checks the type and keeps the text.
func (o *Object) UnmarshalJSON(data []byte) error {
	if value := gjson.ParseBytes(data); !value.IsObject() {
		return fmt.Errorf("must be an object in braces, not %s", Describe(value))
	}
	*o = append(Object(nil), data...)
	return nil
}

// Secret is text that prints as a placeholder. Convert it to a string to use it.
type Secret string

const redacted = "[redacted]"

func (Secret) String() string { return redacted }

// GoString hides the text from the %#v verb.
func (Secret) GoString() string { return redacted }

// MarshalText hides the text from encoders and from slog.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
