package timeformat

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Moment is a flag's value. It is zero when the flag is not given.
type Moment struct{ time.Time }

// UnmarshalText is ParseMoment at the present moment.
func (t *Moment) UnmarshalText(text []byte) (err error) {
	t.Time, err = ParseMoment(string(text), time.Now())
	return err
}

var agePart = regexp.MustCompile(`(\d+(?:\.\d+)?)(ms|[smhdw])`)

// ParseMoment reads RFC 3339, a date with or without a time of day, "now", or an age such as 15m, 2d or
// 1d12h. A time without a zone is in UTC.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	trimmed := strings.TrimSpace(text)
	if strings.EqualFold(trimmed, "now") {
		return now, nil
	}
	if age, ok := parseAge(trimmed); ok {
		return now.Add(-age), nil
	}
	stamp := strings.Replace(strings.ToUpper(trimmed), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if parsed, err := time.Parse(layout, stamp); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write 2026-03-01T14:30:00Z, a date such as 2026-03-01, or an age such as 15m or 2d", text)
}

func parseAge(text string) (age time.Duration, ok bool) {
	const longest = 100 * 365 * 24 * time.Hour
	// An upper-case M is left to fail, since some mean months by it.
	text = strings.NewReplacer("S", "s", "H", "h", "D", "d", "W", "w").Replace(text)
	if text == "" || agePart.ReplaceAllString(text, "") != "" {
		return 0, false
	}
	for _, part := range agePart.FindAllStringSubmatch(text, -1) {
		unit, times := part[2], int64(1)
		switch unit {
		case "d":
			unit, times = "h", 24
		case "w":
			unit, times = "h", 7*24
		}
		length, err := time.ParseDuration(part[1] + unit)
		if err != nil || int64(length) > int64(longest-age)/times {
			return 0, false
		}
		age += time.Duration(int64(length) * times)
	}
	return age, true
}
