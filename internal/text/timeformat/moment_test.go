package timeformat

import (
	"testing"
	"time"
)

func TestParseMoment(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"now":                          "2026-03-10T12:00:00Z",
		" 15m ":                        "2026-03-10T11:45:00Z",
		"2D":                           "2026-03-08T12:00:00Z",
		"1d12h":                        "2026-03-09T00:00:00Z",
		"0.5w":                         "2026-03-07T00:00:00Z",
		"2026-03-01":                   "2026-03-01T00:00:00Z",
		"2026-03-01 14:30":             "2026-03-01T14:30:00Z",
		"2026-03-01t14:30:05.25+01:00": "2026-03-01T13:30:05.25Z",
	} {
		if got, err := ParseMoment(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "15", "1M", "-5m", "99999999w", "2026-13-01", "01/03/2026", "5m ago"} {
		if got, err := ParseMoment(text, now); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}
