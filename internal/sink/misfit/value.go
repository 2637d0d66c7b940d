package misfit

import (
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxTermBytes is Lucene's limit on one keyword.
const maxTermBytes = 32766

// numericLimit returns the magnitude that a numeric type holds, or 0 for another type.
func numericLimit(kind string) float64 {
	switch kind {
	case "byte":
		return 1 << 7
	case "short":
		return 1 << 15
	case "integer":
		return 1 << 31
	case "long":
		return 1 << 63
	case "unsigned_long":
		return 1 << 64
	case "half_float":
		return 65520
	case "float":
		return math.MaxFloat32 * (1 + 1e-7)
	case "double", "scaled_float":
		return math.MaxFloat64
	}
	return 0
}

// defaultDate matches all that the default date format takes, and a little more.
var defaultDate = regexp.MustCompile(`^(?:-?\d+(?:\.\d+)?|[+-]?\d{4,}(?:-\d\d(?:-\d\d)?)?(?:T.*)?)$`)

// refuses reports whether the field is certain to refuse a scalar value. When in doubt it says no:
// the engine then has the last word.
func (m *Mapping) refuses(value gjson.Result) bool {
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	switch {
	case m.lenient:
		return false
	case m.kind == "keyword":
		return len(text) > maxTermBytes
	case m.kind == "boolean":
		return text != "true" && text != "false" && text != ""
	case m.kind == "ip":
		_, err := netip.ParseAddr(text)
		return err != nil
	case m.kind == "date" || m.kind == "date_nanos":
		if m.format == "" && value.Type == gjson.String {
			return !defaultDate.MatchString(text)
		}
		return !strings.ContainsAny(text, "0123456789")
	case numericLimit(m.kind) == 0 || text == "":
		return false
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if m.kind == "long" && math.Abs(number) == 1<<63 { // too near the limit for a float to tell
		_, err = strconv.ParseInt(text, 10, 64)
	}
	return err != nil || !(math.Abs(number) <= numericLimit(m.kind))
}

var detectedDate = regexp.MustCompile(`^\d{4}(?:-\d\d-\d\d(?:T\d.*)?|/\d\d/\d\d(?: \d\d:\d\d:\d\d)?)$`)

// DynamicType returns the type that the engine's own dynamic mapping gives a scalar value.
func DynamicType(value gjson.Result) string {
	switch {
	case value.IsBool():
		return "boolean"
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		return "float"
	case value.Type == gjson.Number:
		return "long"
	case detectedDate.MatchString(value.Str):
		return "date"
	default:
		return "text"
	}
}
