package debezium

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// A gap is a JSON value that stands for one which a change does not tell. Gaps stay in the row while
// it is filtered, so that they go wherever their fields go, and Strip takes them out at the end.
const (
	// Unchanged is the gap for a value that the stored document has.
	Unchanged = `"` + transform.Unchanged + `"`
	// Unknown is the gap for one that it does not have either.
	Unknown = `"` + transform.Unchanged + `?"`
)

// Debezium writes its placeholder in the type of the column.
const (
	asBase64 = `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	asHex    = `"5f5f646562657a69756d5f756e617661696c61626c655f76616c7565"`
	asUUID   = `"b68a35a7-17ad-35b3-af2a-ae46edb4545a"`
	// longestForm is above the size of an array that spells it with a decimal for each byte.
	longestForm = 1200
)

// IsGap reports whether a JSON value is Unknown, or the placeholder in any of its forms.
func IsGap(value string) bool {
	switch {
	case len(value) < len(Unchanged) || len(value) > longestForm:
		return false
	case value[0] == '[':
		return isGapArray(value)
	case value[0] == '{':
		return isGapMap(value)
	case strings.HasPrefix(value, `"{\"__`):
		return isGapMap(jsonedit.Text(value))
	default:
		return value == Unchanged || value == Unknown || value == asBase64 || value == asHex
	}
}

func isGapMap(object string) bool {
	return strings.HasPrefix(object, "{"+Unchanged) && strings.HasSuffix(object, Unchanged+"}") && len(object) < 2*len(Unchanged)+len("{ : }")
}

func isGapArray(array string) bool {
	count := 0
	for element := range jsonedit.Elements(array) {
		if count == 0 && (element == asUUID || element[0] != '[' && IsGap(element)) {
			return strings.TrimSpace(array[1:len(array)-1]) == element
		}
		if count == len(transform.Unchanged) || gjson.Parse(element).Float() != float64(transform.Unchanged[count]) {
			return false
		}
		count++
	}
	return count == len(transform.Unchanged)
}

// HoldsGap reports whether a JSON value is a gap, or has one inside.
func HoldsGap(value string) bool {
	return IsGap(value) || strings.Contains(value, Unchanged) || strings.Contains(value, Unknown)
}

// Gaps are the dotted paths of the fields that Strip took out.
type Gaps struct{ Unchanged, Unknown []string }

// Strip takes the gaps out of a document that was made from the change. A text or an array that has
// one mixed into it goes too, as unknown, unless the row itself had that value.
func (c *Change) Strip(document string) (string, Gaps) {
	var gaps Gaps
	return c.strip(document, "", &gaps), gaps
}

func (c *Change) strip(object, parent string, gaps *Gaps) string {
	fields := jsonedit.Parse(object)
	fields.UpdateMembers(func(key, value string) string {
		switch {
		case value != Unknown && IsGap(value):
			gaps.Unchanged = append(gaps.Unchanged, parent+key)
		case value == Unknown:
			gaps.Unknown = append(gaps.Unknown, parent+key)
		case len(value) < len(Unchanged):
			return value
		case jsonedit.IsObject(value) && (c.enveloped || !Mentions(value) || !strings.Contains(c.Row, value)):
			return c.strip(value, parent+key+".", gaps)
		case Mentions(value) && !strings.Contains(c.Row, value):
			gaps.Unknown = append(gaps.Unknown, parent+key)
		default:
			return value
		}
		return ""
	})
	return fields.JSON()
}

// Mentions reports whether text was made from the placeholder.
func Mentions(text string) bool { return strings.Contains(strings.ToLower(text), transform.Unchanged) }
