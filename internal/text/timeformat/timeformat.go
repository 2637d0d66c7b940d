// Package timeformat writes and reads times with the patterns of Java, Logstash and Elasticsearch,
// such as yyyy.MM.dd. It also reads a number in @timestamp, and a time on a command line. It never looks at the clock.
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

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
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
	zones  *zoneCache
}

// numericOffset stands for java.time's x, an offset that is never Z. The letter x itself is Joda's week year.
const numericOffset = '+'

// part is a run of one pattern letter or, when letter is 0, literal text.
type part struct {
	letter byte
	width  int
	text   string
}

// ISO is ISO 8601. Unlike the zero Format, it remembers the zones that it has read.
func ISO() Format { return Format{zones: new(zoneCache)} }

// Millis is the format of a number of milliseconds since 1970.
func Millis() Format { return Format{style: epoch, places: 3} }

// Compile reads a pattern, or one of the names ISO8601, UNIX, UNIX_MS, UNIX_US and UNIX_NS.
func Compile(text string) (Format, error) {
	switch strings.ToUpper(text) {
	case "":
		return Format{}, errors.New("the date pattern is empty; write one such as yyyy-MM-dd")
	case "ISO8601":
		return ISO(), nil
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
	f := Format{style: pattern, parts: parts, zones: new(zoneCache)}
	if strings.Contains(text, "%") || !slices.ContainsFunc(parts, func(p part) bool { return p.letter != 0 }) {
		return Format{}, fmt.Errorf("%q is not a date pattern; write one such as yyyy-MM-dd HH:mm:ss", text)
	}
	if f.has("m") && !f.has("Hh") && f.has("yd") {
		return Format{}, fmt.Errorf("%q has minutes but no hour; MM is the month, and mm the minute", text)
	}
	for i, p := range parts {
		switch {
		case p.letter == 'y' && f.has("w") && !f.has("Md"):
			// Beside a week, only the week's own year keeps the days around New Year together.
			parts[i].letter = 'x'
		case p.letter == 'x' && !f.has("w") && (Format{parts: parts[:i]}).has("Hh"):
			parts[i].letter = numericOffset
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
			if !strings.ContainsRune("yxwMdEHhamsSXZzV", rune(c)) || width > 9 {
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

// has reports whether the pattern has one of the letters.
func (f Format) has(letters string) bool {
	return slices.ContainsFunc(f.parts, func(p part) bool { return p.isOneOf(letters) })
}

func (p part) isOneOf(letters string) bool { return strings.IndexByte(letters, p.letter) >= 0 }

// IsNumber reports whether Text writes a count since 1970.
func (f Format) IsNumber() bool { return f.style == epoch }

// Text writes t in UTC.
func (f Format) Text(t time.Time) string { return f.TextIn(t, time.UTC) }

// TextIn writes t as the clocks of a zone show it.
func (f Format) TextIn(t time.Time, zone *time.Location) string {
	t = t.In(zone)
	switch f.style {
	case iso:
		if millis := t.Nanosecond() / 1e6; zone == time.UTC && t.Nanosecond()%1e6 == 0 {
			// Package time has a fast path for this one layout.
			text := t.AppendFormat(make([]byte, 0, 32), time.RFC3339)
			return string(append(text[:len(text)-1], '.', '0'+byte(millis/100), '0'+byte(millis/10%10), '0'+byte(millis%10), 'Z'))
		}
		layout := "2006-01-02T15:04:05.000Z07:00"
		if t.Nanosecond()%1e6 != 0 {
			layout = time.RFC3339Nano
		}
		if offsetAt(t, zone)%time.Minute != 0 {
			layout += ":00"
		}
		return t.Format(layout)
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
	case 'X', 'Z', numericOffset:
		return p.appendOffset(dst, t)
	case 'z':
		return t.AppendFormat(dst, "MST")
	case 'V':
		return append(dst, t.Location().String()...)
	default:
		return append(dst, p.text...)
	}
}

// appendOffset writes the form that java.time gives each count of letters.
func (p part) appendOffset(dst []byte, t time.Time) []byte {
	offset := offsetAt(t, t.Location())
	colon, minutes := p.width%2 == 1 && p.width > 1, p.width > 1 || offset.Truncate(time.Minute)%time.Hour != 0
	layout := "-07"
	switch {
	case p.letter == 'Z' && p.width < 4:
		colon, minutes = false, true
	case p.letter == 'Z' && p.width == 4:
		if dst, colon = append(dst, "GMT"...), true; offset == 0 {
			return dst
		}
	case p.letter != numericOffset:
		layout = "Z07"
	}
	next := "00"
	if colon {
		next = ":00"
	}
	if minutes {
		layout += next
	}
	if p.width > 3 && offset%time.Minute != 0 {
		layout += next
	}
	return t.AppendFormat(dst, layout)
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

func (f Format) parseEpoch(text string) (time.Time, error) {
	count, isNumber := decimal.Parse(text)
	text, fits := count.Shift(-f.places).Text()
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, err := strconv.ParseInt(whole, 10, 48)
	if !isNumber || !fits || err != nil {
		return time.Time{}, ErrNoFit
	}
	nanos := int64(nanoseconds(fraction))
	if strings.HasPrefix(whole, "-") {
		nanos = -nanos
	}
	return time.Unix(seconds, nanos), nil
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
