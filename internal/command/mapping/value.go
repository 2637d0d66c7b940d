package mapping

import (
	"math"
	"net/netip"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

// kind sorts a value by the types that hold it.
type kind uint8

const (
	object kind = iota
	boolean
	whole
	fraction
	quotedNumber
	date
	address
	text
	kinds
)

func (k kind) String() string {
	return [...]string{"object", "boolean", "whole number", "fraction", "quoted number", "date", "address", "string"}[k]
}

var isoDate = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:T([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(?:\.(\d{1,9}))?)?(?:Z|[+-](?:0\d|1[0-4]):?[0-5]\d)?)?$`)

// otherDates are the spellings that need a format, as Go and as the engine write them.
var otherDates = [...]struct{ layout, format string }{
	{time.DateTime, "yyyy-MM-dd HH:mm:ss"},
	{time.DateTime + ".000", "yyyy-MM-dd HH:mm:ss.SSS"},
	{"2006/01/02 15:04:05", "yyyy/MM/dd HH:mm:ss"},
	{"2006/01/02", "yyyy/MM/dd"},
}

// reading is what one value asks of its field.
type reading struct {
	kind kind
	// format is set for a date that the default format does not read.
	format string
	// fine is set for a time with more than milliseconds, and notNanos for one that date_nanos does not take.
	fine, notNanos bool
}

// read takes a value that is neither null nor an array.
func read(value gjson.Result) reading {
	switch {
	case value.IsObject():
		return reading{kind: object}
	case value.IsBool():
		return reading{kind: boolean}
	case value.Type == gjson.String:
		return readString(value.Str)
	case math.IsInf(value.Num, 0):
		return reading{kind: text}
	case jsonscan.KindOf(value.Raw)&jsonscan.Wholes != 0:
		return reading{kind: whole}
	}
	return reading{kind: fraction}
}

func readString(s string) reading {
	// The first and last years are left out, since a zone may move a time across the limit.
	isDistant := func(day time.Time) bool { return day.Year() <= 1970 || day.Year() >= 2262 }
	if parts := isoDate.FindStringSubmatch(s); parts != nil {
		if day, err := time.Parse(time.DateOnly, parts[1]); err == nil {
			lacksSeconds := parts[2] != "" && parts[3] == "" // which Elasticsearch reads only as a date
			return reading{kind: date, fine: len(strings.TrimRight(parts[4], "0")) > 3, notNanos: isDistant(day) || lacksSeconds}
		}
	}
	for _, other := range otherDates {
		if len(s) != len(other.layout) {
			continue
		}
		if at, err := time.Parse(other.layout, s); err == nil && at.Format(other.layout) == s && at.Year() > 0 {
			return reading{kind: date, format: other.format, notNanos: isDistant(at)}
		}
	}
	if ip, err := netip.ParseAddr(s); err == nil && ip.Zone() == "" {
		return reading{kind: address}
	}
	if number := gjson.Parse(s); number.Type == gjson.Number && number.Raw == s && gjson.Valid(s) && !math.IsInf(number.Num, 0) {
		return reading{kind: quotedNumber}
	}
	return reading{kind: text}
}

// readTimestamp reads the top-level @timestamp as the bridge stores it.
func readTimestamp(value gjson.Result) reading {
	meant := gjson.Parse(timeformat.MeantTimestamp(value.Raw))
	r := read(meant)
	switch {
	case r.kind == whole && jsonscan.KindOf(meant.Raw) == jsonscan.Millis:
		return reading{kind: date, notNanos: !isRecentMillis(meant)}
	case r.format != "": // with a format, the bridge would leave counts since 1970 as they are
		return reading{kind: text}
	}
	return r
}

// isRecentMillis reports whether a number, as milliseconds, is in the years 2001 to 2096.
func isRecentMillis(number gjson.Result) bool { return number.Num >= 1e12 && number.Num < 4e12 }

// countWords takes two characters for a word in the scripts that have no spaces.
func countWords(s string) (words int) {
	for range strings.FieldsSeq(s) {
		words++
	}
	unspaced := 0
	for _, r := range s {
		if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			unspaced++
		}
	}
	return words + unspaced/2
}

// eachValue visits a value, or those in an array at any depth, apart from nulls.
func eachValue(value gjson.Result, visit func(gjson.Result)) {
	if value.IsArray() {
		for _, element := range value.ForEach {
			eachValue(element, visit)
		}
	} else if value.Type != gjson.Null {
		visit(value)
	}
}
