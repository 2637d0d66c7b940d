package misfit

import (
	"math"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// This file decides whether a field indexes a value as it is written. The types that round on
// purpose, half_float and scaled_float, are taken at their word.

// Doubtful returns the kinds of value that a type may change.
func Doubtful(fieldType string) jsonscan.Kind {
	switch fieldType {
	case "byte", "short", "integer", "long":
		return jsonscan.Fractions | jsonscan.Texts
	case "float":
		return jsonscan.Numbers&^(jsonscan.ShortWhole|jsonscan.ShortFraction) | jsonscan.Texts
	case "double":
		return jsonscan.LongWhole | jsonscan.LongFraction | jsonscan.Texts
	case "date", "date_nanos":
		return jsonscan.Numbers&^jsonscan.Millis | jsonscan.DigitText
	}
	return 0
}

// holds takes a value of a doubtful kind. What is no number at all is for the engine to refuse.
func (m *Mapping) holds(token string) bool {
	text := strings.TrimSpace(jsonedit.Text(token))
	if _, _, err := jsonscan.Value(text); err != nil || !strings.ContainsAny(text[:1], "-0123456789") {
		return true
	}
	number, _ := strconv.ParseFloat(text, 64) // the engine refuses what is out of range
	kind := jsonscan.KindOf(text)
	switch m.kind {
	case "date", "date_nanos":
		// Where someone chose the type, a count of milliseconds may well be 0, or have a fraction.
		return kind == jsonscan.Millis || !m.detected && (math.Abs(number) < 1e7 || math.Abs(number) >= 1e10 && math.Abs(number) < 1e14)
	case "double":
		return kind&m.doubtful == 0 || kind == jsonscan.LongWhole && math.Abs(number) < 1<<53
	case "float":
		shortest, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'e', -1, 32), 64)
		return kind&(jsonscan.LongWhole|jsonscan.LongFraction) == 0 &&
			(float64(float32(number)) == number || shortest == number && kind&jsonscan.Fractions != 0)
	}
	return number == math.Trunc(number) && (kind != jsonscan.LongFraction || strings.HasSuffix(strings.TrimRight(text, "0"), "."))
}
