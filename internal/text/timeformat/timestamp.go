package timeformat

import (
	"strconv"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// TimestampField is the top-level field that holds a document's time.
const TimestampField = "@timestamp"

// DoubtfulTimestamp has the kinds of value that MeantTimestamp may change.
const DoubtfulTimestamp = jsonscan.Numbers&^jsonscan.Millis | jsonscan.DigitText

// MeantTimestamp returns a count of seconds, microseconds or nanoseconds since 1970, quoted or not, as a
// JSON string in ISO 8601. Whole milliseconds, which the engine reads rightly, and any other value stay as they are.
func MeantTimestamp(value string) string {
	if value == "" || value[0] == '{' || value[0] == '[' || jsonscan.KindOf(value)&DoubtfulTimestamp == 0 {
		return value
	}
	count, isNumber := decimal.Parse(jsonedit.Text(value))
	text, _ := count.Text()
	whole, _, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	var places int // from its unit to nanoseconds
	switch digits := len(whole); {
	case !isNumber || text == "" || jsonedit.IsString(value) && digits == len("20060102"):
		return value
	case digits <= 10:
		places = 9
	case digits <= 14:
		places = 6
	case digits <= 17:
		places = 3
	}
	text, _ = count.Shift(places).Text()
	text, _, _ = strings.Cut(text, ".")
	nanos, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return value
	}
	return `"` + time.Unix(0, nanos).UTC().Format(time.RFC3339Nano) + `"`
}
