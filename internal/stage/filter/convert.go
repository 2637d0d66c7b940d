package filter

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type convertFilter struct {
	common
	optional
	Field   jsonedit.Path   `json:"field"`
	To      string          `json:"to" enum:"string,integer,long,short,number,float,double,boolean,array"`
	Default json.RawMessage `json:"default"`

	conversion conversion
	fallback   string
}

// conversion turns a JSON value into one of another type.
type conversion struct {
	// noun names the type in errors.
	noun string
	// convert returns "" if the value has no form of that type.
	convert func(value string) string
}

const wholeNoun = "a whole number"

func conversionTo(typeName string) (conversion, bool) {
	switch typeName {
	case "string":
		return conversion{"text", toString}, true
	case "integer", "int", "long", "short":
		return conversion{wholeNoun, toInteger}, true
	case "number", "float", "double":
		return conversion{"a number", toNumber}, true
	case "boolean", "bool":
		return conversion{"true or false", toBoolean}, true
	case "array":
		return conversion{"an array", func(value string) string { return jsonedit.Concat("", value) }}, true
	default:
		return conversion{}, false
	}
}

func toString(value string) string {
	if jsonedit.IsString(value) {
		return value
	}
	return jsonedit.Quote(value)
}

func toInteger(value string) string {
	digits, _ := decimal.Normalize(jsonedit.Text(value))
	if strings.Contains(digits, ".") {
		return ""
	}
	return digits
}

// toNumber always writes a fraction. Otherwise the engine maps a new field as a whole number if its
// first value is one, and then cuts the fractions of all others.
func toNumber(value string) string {
	digits, ok := decimal.Normalize(jsonedit.Text(value))
	if ok && !strings.Contains(digits, ".") {
		return digits + ".0"
	}
	return digits
}

func toBoolean(value string) string {
	switch strings.ToLower(strings.TrimSpace(jsonedit.Text(value))) {
	case "true", "t", "yes", "y", "on", "1":
		return "true"
	case "false", "f", "no", "n", "off", "0":
		return "false"
	default:
		return ""
	}
}

func (f *convertFilter) prepare(problems *conf.Problems) {
	if f.Field.IsRoot() || f.Default != nil {
		requireField(problems, "field", f.Field)
	}
	var known bool
	if f.conversion, known = conversionTo(f.To); !known {
		problems.Add("to", "is missing; use string, integer, number, boolean or array")
	} else if f.Default != nil {
		if f.fallback = f.conversion.convert(jsonOption(problems, "default", f.Default)); f.fallback == "" {
			problems.Add("default", "must be %s", f.conversion.noun)
		}
	}
}

func (f *convertFilter) apply(r *run) (err error) {
	convert := func(value string) string {
		if value != "null" {
			if converted := f.conversion.convert(value); converted != "" {
				return converted
			}
		}
		if f.fallback != "" {
			return f.fallback
		}
		if value != "null" && err == nil {
			err = fmt.Errorf("field %q cannot be read as %s; give a default for such values", f.Field, f.conversion.noun)
		}
		return value
	}
	found := false
	r.doc.Update(f.Field, r.spare(func(value string) string {
		if found = true; f.To == "array" {
			return convert(value)
		}
		return jsonedit.MapLeaves(value, convert)
	}))
	switch {
	case found:
		return err
	case f.fallback == "":
		return f.missing(f.Field)
	default:
		return r.doc.Set(f.Field, f.fallback)
	}
}

func (f *convertFilter) effect() effect { return inPlace(f.Field) }
