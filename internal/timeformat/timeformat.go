// Package timeformat writes and reads times with the patterns of Java, Logstash and Elasticsearch,
// such as yyyy.MM.dd. It never looks at the clock or at the machine's time zone.
package timeformat

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/decimal"
)

type style uint8

const (
	iso style = iota
	epoch
	pattern
)

// Format is a compiled pattern or a named format. The zero Format is ISO 8601.
type Format struct {
	style style
	// places is how many decimal places of a second an epoch's unit stands for.
	places int
	parts  []part
}

// part is a run of one pattern letter or, when letter is 0, literal text.
type part struct {
	letter byte
	width  int
	text   string
}

// Millis is the format of a number of milliseconds since 1970.
func Millis() Format { return Format{style: epoch, places: 3} }

// Compile reads a pattern, or one of the names ISO8601, UNIX, UNIX_MS, UNIX_US and UNIX_NS.
func Compile(text string) (Format, error) {
	switch strings.ToUpper(text) {
	case "":
		return Format{}, errors.New("the date pattern is empty; write one such as yyyy-MM-dd")
	case "ISO8601":
		return Format{}, nil
	case "UNIX", "EPOCH_SECOND":
		return Format{style: epoch}, nil
	case "UNIX_MS", "EPOCH_MILLIS":
		return Millis(), nil
	case "UNIX_US":
		return Format{style: epoch, places: 6}, nil
	case "UNIX_NS":
		return Format{style: epoch, places: 9}, nil
	}
	parts, err := split(text)
	if err != nil {
		return Format{}, err
	}
	f := Format{style: pattern, parts: parts}
	if strings.Contains(text, "%") || !slices.ContainsFunc(parts, func(p part) bool { return p.letter != 0 }) {
		return Format{}, fmt.Errorf("%q is not a date pattern; write one such as yyyy-MM-dd HH:mm:ss", text)
	}
	if f.has('m') && !f.has('H') && !f.has('h') && (f.has('y') || f.has('d')) {
		return Format{}, fmt.Errorf("%q has minutes but no hour; MM is the month, and mm the minute", text)
	}
	for i, p := range parts {
		// Beside a week, only the week's own year keeps the days around New Year together.
		if p.letter == 'y' && f.has('w') {
			parts[i].letter = 'x'
		}
	}
	return f, nil
}

func split(text string) ([]part, error) {
	var parts []part
	for quoted := false; text != ""; {
		c, width := text[0], 1
		switch {
		case strings.HasPrefix(text, "''"):
			parts, width = append(parts, part{text: "'"}), 2
		case c == '\'':
			quoted = !quoted
		case quoted || (c|0x20)-'a' >= 26 || c == 'T':
			_, width = utf8.DecodeRuneInString(text)
			parts = append(parts, part{text: text[:width]})
		default:
			width = len(text) - len(strings.TrimLeft(text, text[:1]))
			if c == 'Y' || c == 'u' {
				c = 'y'
			}
			if !strings.ContainsRune("yxwMdEHhamsSXZz", rune(c)) || width > 9 {
				return nil, fmt.Errorf("a date pattern has no %q; use yyyy, MM, dd, HH, mm, ss, SSS or XXX, and put other letters in single quotes", text[:width])
			}
			parts = append(parts, part{letter: c, width: width})
		}
		if text = text[width:]; text == "" && quoted {
			return nil, errors.New("a quote in the date pattern is not closed")
		}
	}
	return parts, nil
}

func (f Format) has(letter byte) bool {
	return slices.ContainsFunc(f.parts, func(p part) bool { return p.letter == letter })
}

// IsNumber reports whether Text writes a count since 1970.
func (f Format) IsNumber() bool { return f.style == epoch }

// Text writes t in UTC.
func (f Format) Text(t time.Time) string {
	t = t.UTC()
	switch f.style {
	case iso:
		if t.Nanosecond()%1e6 != 0 {
			return t.Format(time.RFC3339Nano)
		}
		return t.Format("2006-01-02T15:04:05.000Z")
	case epoch:
		return f.epochText(t)
	default:
		text := make([]byte, 0, 64)
		for _, p := range f.parts {
			text = p.append(text, t)
		}
		return string(text)
	}
}

func (p part) append(dst []byte, t time.Time) []byte {
	switch p.letter {
	case 'y', 'x':
		year := t.Year()
		if p.letter == 'x' {
			year, _ = t.ISOWeek()
		}
		if p.width == 2 {
			year %= 100
		}
		return appendPadded(dst, year, p.width)
	case 'w':
		_, week := t.ISOWeek()
		return appendPadded(dst, week, p.width)
	case 'M':
		if p.width > 2 {
			return p.appendName(dst, t.Month().String())
		}
		return appendPadded(dst, int(t.Month()), p.width)
	case 'd':
		return appendPadded(dst, t.Day(), p.width)
	case 'E':
		return p.appendName(dst, t.Weekday().String())
	case 'H':
		return appendPadded(dst, t.Hour(), p.width)
	case 'h':
		return appendPadded(dst, (t.Hour()+11)%12+1, p.width)
	case 'a':
		return t.AppendFormat(dst, "PM")
	case 'm':
		return appendPadded(dst, t.Minute(), p.width)
	case 's':
		return appendPadded(dst, t.Second(), p.width)
	case 'S':
		return appendPadded(dst, t.Nanosecond(), 9)[:len(dst)+p.width]
	case 'X':
		return append(dst, 'Z')
	case 'Z':
		return append(dst, "+0000"...)
	case 'z':
		return append(dst, "UTC"...)
	default:
		return append(dst, p.text...)
	}
}

func (p part) appendName(dst []byte, name string) []byte {
	if p.width < 4 {
		name = name[:3]
	}
	return append(dst, name...)
}

func appendPadded(dst []byte, number, width int) []byte {
	for limit := 10; width > 1; limit, width = limit*10, width-1 {
		if number < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(number), 10)
}

func (f Format) epochText(t time.Time) string {
	switch f.places {
	case 0:
		return strconv.FormatInt(t.Unix(), 10)
	case 3:
		return strconv.FormatInt(t.UnixMilli(), 10)
	case 6:
		return strconv.FormatInt(t.UnixMicro(), 10)
	default:
		// UnixNano overflows after the year 2262.
		nanos := new(big.Int).Mul(big.NewInt(t.Unix()), big.NewInt(1e9))
		return nanos.Add(nanos, big.NewInt(int64(t.Nanosecond()))).String()
	}
}

func (f Format) parseEpoch(text string) (time.Time, bool) {
	count, isNumber := decimal.Parse(text)
	text, fits := count.Shift(-f.places).Text()
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, err := strconv.ParseInt(whole, 10, 48)
	nanos := int64(nanoseconds(fraction))
	if strings.HasPrefix(whole, "-") {
		nanos = -nanos
	}
	return time.Unix(seconds, nanos), isNumber && fits && err == nil
}

// nanoseconds reads the digits after a second's decimal point.
func nanoseconds(digits string) int {
	nanos := 0
	for i := range 9 {
		if nanos *= 10; i < len(digits) {
			nanos += int(digits[i] - '0')
		}
	}
	return nanos
}
