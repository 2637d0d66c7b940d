package timeformat

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the container has no zone files
)

const (
	maxOffset   = 18 * time.Hour
	letters     = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	nameSymbols = letters + "0123456789/_+-"
)

// Zone returns the zone of a name in the tz database, such as Europe/Paris, or of an offset, such as +02:00.
func Zone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return time.UTC, nil
	}
	r := reader{rest: name}
	if r.readZone(false); r.offset.known && !r.failed && r.rest == "" {
		return time.FixedZone(name, r.offset.value), nil
	}
	if zone := load(name); zone != nil {
		return zone, nil
	}
	return nil, fmt.Errorf("unknown zone %q; write a name such as Europe/Paris, or an offset such as +02:00", name)
}

// databaseName leaves out the other files of a machine's zone folder, and other paths to a zone's file.
var databaseName = regexp.MustCompile(`^[A-Z][\w+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}$`)

// load returns nil for a name that is not in the tz database.
func load(name string) *time.Location {
	if name == "Local" || !databaseName.MatchString(name) {
		return nil
	}
	zone, _ := time.LoadLocation(name)
	return zone
}

// zoneCache saves reading a zone's file for each text. It holds only zones that exist, so it stays small.
type zoneCache struct{ byName sync.Map }

func (c *zoneCache) load(name string) *time.Location {
	if c == nil {
		return load(name)
	}
	if zone, ok := c.byName.Load(name); ok {
		return zone.(*time.Location)
	}
	name = strings.Clone(name) // It is part of a message, which the cache must not keep.
	zone := load(name)
	if zone != nil {
		c.byName.Store(name, zone)
	}
	return zone
}

// readZone reads Z, UTC, GMT, +01, +0100, +01:00, GMT+01:00, or a zone's name.
func (r *reader) readZone(abbreviated bool) {
	word := r.rest[:len(r.rest)-len(strings.TrimLeft(r.rest, letters))]
	switch strings.ToUpper(word) {
	case "", "Z", "UT", "UTC", "GMT":
		r.rest = r.rest[len(word):]
	default:
		rest := strings.TrimLeft(r.rest, nameSymbols)
		r.zoneName, r.rest, r.abbreviated = r.rest[:len(r.rest)-len(rest)], rest, abbreviated
		return
	}
	switch {
	case r.accept("+"):
		r.set(&r.offset, r.offsetSeconds())
	case r.accept("-"):
		r.set(&r.offset, -r.offsetSeconds())
	case word == "GMT" && r.accept("0"):
		r.set(&r.offset, 0)
	default:
		r.failed = r.failed || word == ""
		r.set(&r.offset, 0)
	}
}

func (r *reader) offsetSeconds() int {
	seconds, separator := 3600*r.number(2, 2), ""
	if strings.HasPrefix(r.rest, ":") {
		separator = ":"
	}
	for _, unit := range [...]int{60, 1} {
		ahead := reader{rest: r.rest}
		if !ahead.accept(separator) || ahead.countDigits(2) < 2 {
			break
		}
		count := ahead.number(2, 2)
		seconds, r.rest, r.failed = seconds+count*unit, ahead.rest, r.failed || count > 59
	}
	r.failed = r.failed || time.Duration(seconds)*time.Second > maxOffset
	return seconds
}

// instant returns the time, in UTC, at which the text's zone showed clock.
func (r *reader) instant(clock time.Time) (time.Time, error) {
	if r.offset.known {
		return clock.Add(-time.Duration(r.offset.value) * time.Second), nil
	}
	if r.zoneName == "" {
		return resolve(clock, r.zone), nil
	}
	if r.abbreviated {
		if t, ok := resolveAs(r.zoneName, clock, r.zone); ok {
			return t, nil
		}
		if home, ok := homes[r.zoneName]; ok {
			if t, ok := resolveAs(r.zoneName, clock, r.zones.load(home)); ok {
				return t, nil
			}
		}
		// In summer, the tz database keeps these two on winter time, and java.time does not.
		if r.zoneName == "EST" || r.zoneName == "MST" {
			return time.Time{}, ErrZone
		}
	}
	if zone := r.zones.load(r.zoneName); zone != nil {
		return resolve(clock, zone), nil
	}
	return time.Time{}, ErrZone
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// candidates returns what clock means by the zone's offsets before and after any change near it.
// No zone has changed twice within that span.
func candidates(clock time.Time, zone *time.Location) [2]time.Time {
	return [2]time.Time{clock.Add(-offsetAt(clock.Add(-maxOffset), zone)), clock.Add(-offsetAt(clock.Add(maxOffset), zone))}
}

// resolve follows java.time, where time.Date promises nothing: a clock that the zone skipped, or
// showed twice, has the offset from before the change.
func resolve(clock time.Time, zone *time.Location) time.Time {
	both := candidates(clock, zone)
	for _, t := range both {
		if clock.Sub(t) == offsetAt(t, zone) {
			return t
		}
	}
	return both[0]
}

// resolveAs finds the time at which the zone showed clock and went by the abbreviation.
func resolveAs(abbreviation string, clock time.Time, zone *time.Location) (time.Time, bool) {
	for _, t := range candidates(clock, zone) {
		if name, _ := t.In(zone).Zone(); name == abbreviation && clock.Sub(t) == offsetAt(t, zone) {
			return t, true
		}
	}
	return time.Time{}, false
}

// homes has a zone for each abbreviation that means the same wherever it is used. So it lacks AST
// (Atlantic, Arabia), BST (Britain, Bangladesh), CST and CDT (Chicago, China, Cuba), IST (India,
// Ireland, Israel), PST (Pacific, Philippines) and SST (Samoa, Singapore).
var homes = map[string]string{
	"WET": "Europe/Lisbon", "WEST": "Europe/Lisbon", "CET": "Europe/Paris", "CEST": "Europe/Paris",
	"EET": "Europe/Bucharest", "EEST": "Europe/Bucharest", "MSK": "Europe/Moscow",
	"WAT": "Africa/Lagos", "CAT": "Africa/Maputo", "EAT": "Africa/Nairobi", "SAST": "Africa/Johannesburg",
	"IDT": "Asia/Jerusalem", "PKT": "Asia/Karachi", "HKT": "Asia/Hong_Kong", "JST": "Asia/Tokyo", "KST": "Asia/Seoul",
	"WIB": "Asia/Jakarta", "WITA": "Asia/Makassar", "WIT": "Asia/Jayapura",
	"AWST": "Australia/Perth", "ACST": "Australia/Darwin", "ACDT": "Australia/Adelaide",
	"AEST": "Australia/Brisbane", "AEDT": "Australia/Sydney", "NZST": "Pacific/Auckland", "NZDT": "Pacific/Auckland",
	"HST": "Pacific/Honolulu", "AKST": "America/Anchorage", "AKDT": "America/Anchorage", "PDT": "America/Los_Angeles",
	"MST": "America/Denver", "MDT": "America/Denver", "EST": "America/New_York", "EDT": "America/New_York",
	"ADT": "America/Halifax", "NST": "America/St_Johns", "NDT": "America/St_Johns",
}
