package timeformat

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// The reasons for which Parse refuses a text.
var (
	ErrNoFit = errors.New("the text is not a date in this format")
	ErrZone  = errors.New("the zone's name is unknown, or may mean more than one offset")
)

// CanParse says why a format that Text can write does not name one instant.
func (f Format) CanParse() error {
	switch {
	case f.style != pattern:
		return nil
	case f.has("wx"):
		return errors.New("a week can be written but not read; use yyyy, MM and dd")
	case !f.has("M"):
		return errors.New("the pattern has no month; MM is the month, and mm the minute")
	case f.has("h") && !f.has("a"):
		return errors.New("hh counts to 12, and needs an a for AM or PM; use HH for a 24-hour clock")
	case f.has("S") && !f.has("s"):
		return errors.New("the pattern has a fraction but no seconds; ss is the second, and SSS its fraction")
	case f.has("s") && !f.has("m"):
		return errors.New("the pattern has seconds but no minutes; MM is the month, and mm the minute")
	default:
		return nil
	}
}

// Parse reads a time of the years 0 to 9999. A text that names no offset or zone is in zone, and one
// without a year takes the latest that puts it less than a month after near.
func (f Format) Parse(text string, zone *time.Location, near time.Time) (time.Time, error) {
	r := reader{rest: strings.TrimSpace(text), zone: zone, zones: f.zones}
	var t time.Time
	var err error
	switch f.style {
	case iso:
		r.readISO()
		t, err = r.time()
	case epoch:
		t, err = f.parseEpoch(r.rest)
	default:
		r.readPattern(f.parts)
		t, err = r.timeNear(near)
	}
	if t = t.UTC(); err == nil && (t.Year() < 0 || t.Year() > 9999) {
		err = ErrNoFit
	}
	return t, err
}

// field is a part of a time that a text may leave out.
type field struct {
	value int
	known bool
}

// reader consumes a text and collects the parts of a time.
type reader struct {
	rest   string
	failed bool

	year, month, day, weekday                       field
	hour, clockHour, halfDay, minute, second, nanos field
	// offset, in seconds, outranks zoneName, which outranks zone.
	offset   field
	zoneName string
	// abbreviated is set where zoneName may be an abbreviation, such as CEST.
	abbreviated bool
	zone        *time.Location
	zones       *zoneCache
}

// set fails if the text has already given the field another value.
func (r *reader) set(f *field, value int) {
	r.failed = r.failed || f.known && f.value != value
	*f = field{value, true}
}

func (r *reader) readISO() {
	r.set(&r.year, r.number(4, 4))
	r.expect("-")
	r.set(&r.month, r.number(2, 2))
	r.expect("-")
	r.set(&r.day, r.number(2, 2))
	if !r.accept("T") && !r.accept(" ") {
		return
	}
	r.set(&r.hour, r.number(1, 2))
	r.accept(":")
	r.set(&r.minute, r.number(2, 2))
	if r.accept(":") {
		r.set(&r.second, r.number(2, 2))
		if r.accept(".") || r.accept(",") {
			r.set(&r.nanos, nanoseconds(r.digits(1, 18)))
		}
	}
	if r.rest != "" && r.rest[0] != '[' {
		r.accept(" ")
		r.readZone(true)
	}
	if r.accept("[") {
		r.readZone(false)
		r.expect("]")
	}
}

func (r *reader) readPattern(parts []part) {
	for len(parts) > 0 {
		numbers := 0
		for numbers < len(parts) && parts[numbers].isNumber() {
			numbers++
		}
		if numbers > 1 {
			r.readAdjacent(parts[:numbers])
		} else {
			r.read(parts[0])
		}
		parts = parts[max(1, numbers):]
	}
}

func (p part) isNumber() bool { return p.isOneOf("ydHhmsS") || p.letter == 'M' && p.width <= 2 }

// fullWidth is the count of digits that a number takes with its leading zeros.
func (p part) fullWidth() int {
	switch {
	case p.letter == 'S':
		return p.width
	case p.letter == 'y' && p.width != 2:
		return 4
	default:
		return 2
	}
}

// readAdjacent reads numbers with nothing between them, as in yyyyMMdd or Hmm. Only their widths tell
// them apart, so a digit may be missing only if just one of them, such as H, can do without it.
func (r *reader) readAdjacent(parts []part) {
	canShrink := func(p part) bool { return p.width == 1 && p.fullWidth() == 2 }
	full, shrinkable := 0, 0
	for _, p := range parts {
		if full += p.fullWidth(); canShrink(p) {
			shrinkable++
		}
	}
	if parts[0].letter == 'd' {
		r.accept(" ")
	}
	short := shrinkable == 1 && r.countDigits(full) < full
	for i, p := range parts {
		switch {
		case short && canShrink(p):
			r.store(p, r.digits(1, 1))
		case p.letter == 'S' && i == len(parts)-1 && shrinkable == 0:
			r.read(p)
		default:
			r.store(p, r.digits(p.fullWidth(), p.fullWidth()))
		}
	}
}

func (r *reader) read(p part) {
	switch {
	case p.letter == 'y':
		r.store(p, r.digits(p.fullWidth(), p.fullWidth()))
	case p.letter == 'S':
		r.store(p, r.digits(1, 9))
	case p.isNumber():
		if p.letter == 'd' {
			r.accept(" ") // syslog pads the day with a space
		}
		r.store(p, r.digits(1, 2))
	case p.letter == 'M':
		r.set(&r.month, 1+r.name(12, func(i int) string { return time.Month(i + 1).String() }))
	case p.letter == 'E':
		r.set(&r.weekday, r.name(7, func(i int) string { return time.Weekday(i).String() }))
	case p.letter == 'a' && r.accept("PM"):
		r.set(&r.halfDay, 1)
	case p.letter == 'a':
		r.expect("AM")
		r.set(&r.halfDay, 0)
	case p.letter != 0:
		r.readZone(p.letter != 'V')
	default:
		r.expect(p.text)
	}
}

func (r *reader) store(p part, digits string) {
	number := atoi(digits)
	switch p.letter {
	case 'y':
		if p.width == 2 {
			number += 2000
		}
		r.set(&r.year, number)
	case 'M':
		r.set(&r.month, number)
	case 'd':
		r.set(&r.day, number)
	case 'H':
		r.set(&r.hour, number)
	case 'h':
		r.failed = r.failed || number > 12
		r.set(&r.clockHour, number%12)
	case 'm':
		r.set(&r.minute, number)
	case 's':
		r.set(&r.second, number)
	case 'S':
		r.set(&r.nanos, nanoseconds(digits))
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

// countDigits counts the digits that come next, up to most.
func (r *reader) countDigits(most int) int {
	n := 0
	for n < most && n < len(r.rest) && r.rest[n]-'0' <= 9 {
		n++
	}
	return n
}

func (r *reader) digits(least, most int) string {
	n := r.countDigits(most)
	digits := r.rest[:n]
	r.rest, r.failed = r.rest[n:], r.failed || n < least
	return digits
}

func (r *reader) number(least, most int) int { return atoi(r.digits(least, most)) }

func atoi(digits string) int {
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

// timeNear is time for a text that may have no year.
func (r *reader) timeNear(near time.Time) (time.Time, error) {
	if r.year.known {
		return r.time()
	}
	if near.IsZero() {
		return time.Time{}, ErrNoFit
	}
	latest, reason := near.UTC().AddDate(0, 1, 0), ErrNoFit
	for r.year.value = latest.Year(); r.year.value >= latest.Year()-1; r.year.value-- {
		t, err := r.time()
		if err == nil && t.Before(latest) {
			return t, nil
		}
		if errors.Is(err, ErrZone) {
			reason = err
		}
	}
	return time.Time{}, reason
}

func (r *reader) time() (time.Time, error) {
	clock, ok := r.clock()
	if !ok || r.failed || r.rest != "" {
		return time.Time{}, ErrNoFit
	}
	t, err := r.instant(clock)
	if err == nil && r.second.value == 60 && (t.Hour() != 23 || t.Minute() != 59) {
		err = ErrNoFit // A leap second ends a day in UTC.
	}
	return t, err
}

// clock returns what the text shows of the calendar and the clock, as if it were in UTC. As in
// java.time, 24:00 is the next midnight, and a leap second repeats the second before it.
func (r *reader) clock() (clock time.Time, ok bool) {
	day := 1
	if r.day.known {
		day = r.day.value
	}
	date := time.Date(r.year.value, time.Month(r.month.value), day, 0, 0, 0, 0, time.UTC)
	// time.Date turns 30 February into March.
	if _, month, actual := date.Date(); int(month) != r.month.value || actual != day {
		return clock, false
	}
	if r.clockHour.known {
		r.set(&r.hour, r.clockHour.value+12*r.halfDay.value)
	} else if r.hour.known {
		r.set(&r.halfDay, r.hour.value%24/12)
	}
	sinceMidnight := time.Duration(r.hour.value)*time.Hour + time.Duration(r.minute.value)*time.Minute +
		time.Duration(min(r.second.value, 59))*time.Second + time.Duration(r.nanos.value)
	weekdayFits := !r.weekday.known || !r.day.known || r.weekday.value == int(date.Weekday())
	return date.Add(sinceMidnight), weekdayFits && r.minute.value < 60 && r.second.value <= 60 && sinceMidnight <= 24*time.Hour
}
