package timeformat

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// CanParse says why a format that Text can write does not name one instant.
func (f Format) CanParse() error {
	switch {
	case f.style != pattern:
		return nil
	case f.has('w') || f.has('x'):
		return errors.New("a week can be written but not read; use yyyy, MM and dd")
	case !f.has('M'):
		return errors.New("the pattern has no month; MM is the month, and mm the minute")
	case f.has('h') && !f.has('a'):
		return errors.New("hh counts to 12, and needs an a for AM or PM; use HH for a 24-hour clock")
	default:
		return nil
	}
}

// Parse reads a time of the years 0 to 9999. A text without an offset is in zone, and one without
// a year takes the year that puts it closest before near, or just after it.
func (f Format) Parse(text string, zone *time.Location, near time.Time) (t time.Time, ok bool) {
	switch text = strings.TrimSpace(text); f.style {
	case iso:
		t, ok = parseISO(text, zone)
	case epoch:
		t, ok = f.parseEpoch(text)
	default:
		t, ok = f.parsePattern(text, zone, near)
	}
	t = t.UTC()
	return t, ok && t.Year() >= 0 && t.Year() <= 9999
}

// reader consumes a text and collects the parts of a time.
type reader struct {
	rest   string
	failed bool

	year, month, day, hour, minute, second, nanos int
	zone                                          *time.Location
}

func parseISO(text string, zone *time.Location) (time.Time, bool) {
	r := reader{rest: text, zone: zone}
	r.year = r.number(4, 4)
	r.expect("-")
	r.month = r.number(2, 2)
	r.expect("-")
	r.day = r.number(2, 2)
	if r.accept("T") || r.accept(" ") {
		r.hour = r.number(1, 2)
		r.accept(":")
		r.minute = r.number(2, 2)
		if r.accept(":") {
			r.second = r.number(2, 2)
		}
		if r.accept(".") || r.accept(",") {
			r.nanos = nanoseconds(r.digits(1, 18))
		}
		if r.rest != "" {
			r.accept(" ")
			r.offset()
		}
	}
	return r.time()
}

func (f Format) parsePattern(text string, zone *time.Location, near time.Time) (time.Time, bool) {
	r := reader{rest: text, zone: zone, day: 1}
	afternoon := false
	for _, p := range f.parts {
		if p.letter == 'a' {
			afternoon = r.accept("PM")
			r.failed = r.failed || !afternoon && !r.accept("AM")
		} else {
			r.read(p)
		}
	}
	if f.has('h') {
		r.failed = r.failed || r.hour > 12
		if r.hour %= 12; afternoon {
			r.hour += 12
		}
	}
	if f.has('y') {
		return r.time()
	}
	latest := near.UTC().AddDate(0, 1, 0)
	for r.year = latest.Year(); !near.IsZero() && r.year >= latest.Year()-1; r.year-- {
		if t, ok := r.time(); ok && t.Before(latest) {
			return t, true
		}
	}
	return time.Time{}, false
}

func (r *reader) read(p part) {
	switch p.letter {
	case 'y':
		if p.width != 2 {
			r.year = r.number(4, 4)
		} else {
			r.year = 2000 + r.number(2, 2)
		}
	case 'M':
		if p.width > 2 {
			r.month = 1 + r.name(12, func(i int) string { return time.Month(i + 1).String() })
		} else {
			r.month = r.number(1, 2)
		}
	case 'E':
		r.name(7, func(i int) string { return time.Weekday(i).String() })
	case 'd':
		r.accept(" ") // syslog pads the day with a space
		r.day = r.number(1, 2)
	case 'H', 'h':
		r.hour = r.number(1, 2)
	case 'm':
		r.minute = r.number(1, 2)
	case 's':
		r.second = r.number(1, 2)
	case 'S':
		r.nanos = nanoseconds(r.digits(1, 9))
	case 'X', 'Z', 'z':
		r.offset()
	default:
		r.expect(p.text)
	}
}

func (r *reader) accept(text string) bool {
	found := len(r.rest) >= len(text) && strings.EqualFold(r.rest[:len(text)], text)
	if found {
		r.rest = r.rest[len(text):]
	}
	return found
}

func (r *reader) expect(text string) {
	if !r.accept(text) {
		r.failed = true
	}
}

func (r *reader) digits(least, most int) string {
	n := 0
	for n < most && n < len(r.rest) && r.rest[n]-'0' <= 9 {
		n++
	}
	digits := r.rest[:n]
	r.rest, r.failed = r.rest[n:], r.failed || n < least
	return digits
}

func (r *reader) number(least, most int) int {
	digits := r.digits(least, most)
	if digits == "" {
		return 0
	}
	number, _ := strconv.Atoi(digits) // a few digits always fit
	return number
}

func (r *reader) name(count int, nameOf func(int) string) int {
	for i := range count {
		if name := nameOf(i); r.accept(name) || r.accept(name[:3]) {
			return i
		}
	}
	r.failed = true
	return 0
}

// offset reads Z, UTC, GMT, +01, +0100 or +01:00. Names such as CST mean several zones, so they fail.
func (r *reader) offset() {
	named := r.accept("Z") || r.accept("UTC") || r.accept("GMT")
	sign := 1
	if r.accept("-") {
		sign = -1
	} else if !r.accept("+") {
		r.zone, r.failed = time.UTC, r.failed || !named
		return
	}
	hours := r.number(2, 2)
	r.accept(":")
	minutes := r.number(0, 2)
	r.zone = time.FixedZone("", sign*(hours*3600+minutes*60))
	r.failed = r.failed || hours > 18 || minutes > 59
}

func (r *reader) time() (time.Time, bool) {
	// time.Date would turn 30 February into March.
	_, month, day := time.Date(r.year, time.Month(r.month), r.day, 0, 0, 0, 0, time.UTC).Date()
	valid := int(month) == r.month && day == r.day && r.hour < 24 && r.minute < 60 && r.second <= 60
	return time.Date(r.year, month, day, r.hour, r.minute, r.second, r.nanos, r.zone), valid && !r.failed && r.rest == ""
}
