package timeformat_test

import (
	"errors"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := timeformat.Zone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestLocalTimes(t *testing.T) {
	const named, abbreviated = "yyyy-MM-dd HH:mm VV", "yyyy-MM-dd HH:mm z"
	for _, c := range []struct{ format, text, zone, want string }{
		// Skipped, west and east of Greenwich, by half an hour, and by a whole day.
		{"ISO8601", "2027-03-14 02:30", "America/New_York", "2027-03-14T07:30Z"},
		{"ISO8601", "2027-03-28 02:30", "Europe/Paris", "2027-03-28T01:30Z"},
		{"ISO8601", "2018-11-04", "America/Sao_Paulo", "2018-11-04T03:00Z"},
		{"ISO8601", "2027-10-03 02:15", "Australia/Lord_Howe", "2027-10-02T15:45Z"},
		{"ISO8601", "2011-12-30 12:00", "Pacific/Apia", "2011-12-30T22:00Z"},
		// Shown twice.
		{"ISO8601", "2027-11-07 01:30", "America/New_York", "2027-11-07T05:30Z"},
		{"ISO8601", "2027-10-31 02:30", "Europe/Paris", "2027-10-31T00:30Z"},
		{"ISO8601", "2027-10-31T02:30+01:00[Europe/Paris]", "UTC", "2027-10-31T01:30Z"},
		{named, "2027-10-31 02:30 CET", "UTC", "2027-10-31T00:30Z"},
		{abbreviated, "2027-10-31 02:30 CEST", "UTC", "2027-10-31T00:30Z"},
		{abbreviated, "2027-10-31 02:30 CET", "UTC", "2027-10-31T01:30Z"},

		{"ISO8601", "2027-07-01T12:00[Europe/Paris]", "Asia/Tokyo", "2027-07-01T10:00Z"},
		{"ISO8601", "2027-07-01T12:00Z[UTC]", "Asia/Tokyo", "2027-07-01T12:00Z"},
		{"ISO8601", "2027-07-01 12:00 Etc/GMT+5", "UTC", "2027-07-01T17:00Z"},
		{named, "2027-07-01 12:00 America/Port-au-Prince", "UTC", "2027-07-01T16:00Z"},
		{abbreviated, "2027-07-01 12:00 Europe/Paris", "UTC", "2027-07-01T10:00Z"},
		{abbreviated, "2027-07-01 12:00 GMT+05:30", "UTC", "2027-07-01T06:30Z"},
		{abbreviated, "2027-07-01 12:00 CET", "UTC", "2027-07-01T10:00Z"},
		{abbreviated, "2027-07-01 12:00 CET", "Africa/Algiers", "2027-07-01T11:00Z"},
		{abbreviated, "2012-07-01 12:00 MSK", "UTC", "2012-07-01T08:00Z"},
		{abbreviated, "2027-01-01 12:00 CST", "America/Chicago", "2027-01-01T18:00Z"},
		{abbreviated, "2027-01-01 12:00 CST", "Asia/Shanghai", "2027-01-01T04:00Z"},
		{"yyyy-MM-dd HH:mm Z z", "2027-01-01 12:00 +0530 IST", "UTC", "2027-01-01T06:30Z"},
	} {
		got, err := compile(t, c.format).Parse(c.text, zone(t, c.zone), time.Time{})
		if err != nil || got.Format("2006-01-02T15:04Z07") != c.want {
			t.Errorf("%s of %q in %s: got %v, %v; want %s", c.format, c.text, c.zone, got, err, c.want)
		}
	}
}

func TestAnUnclearZoneIsNotGuessed(t *testing.T) {
	for _, name := range []string{"CST", "IST", "BST", "PST", "EST", "MST", "AEDT", "Mars/Olympus", "Local", "localtime", "Europe//Paris"} {
		if got, err := timeformat.ISO().Parse("2027-07-01 12:00 "+name, zone(t, "Europe/Paris"), time.Time{}); !errors.Is(err, timeformat.ErrZone) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestTextInAZone(t *testing.T) {
	moment := time.Date(1971, 12, 31, 23, 30, 0, 0, time.UTC)
	for _, c := range [][3]string{
		{"yyyy.MM.dd z VV", "Europe/Paris", "1972.01.01 CET Europe/Paris"},
		{"X XX XXX Z ZZZZ ZZZZZ", "Europe/Paris", "+01 +0100 +01:00 +0100 GMT+01:00 +01:00"},
		{"X XX XXX Z ZZZZ ZZZZZ", "UTC", "Z Z Z +0000 GMT Z"},
		{"X VV", "-03:30", "-0330 -03:30"},
		{"ISO8601", "Africa/Monrovia", "1971-12-31T22:45:30.000-00:44:30"},
	} {
		if got := compile(t, c[0]).TextIn(moment, zone(t, c[1])); got != c[2] {
			t.Errorf("%s in %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
