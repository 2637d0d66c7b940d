package timeformat_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

func compile(t *testing.T, pattern string) timeformat.Format {
	t.Helper()
	format, err := timeformat.Compile(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return format
}

func TestText(t *testing.T) {
	moment := time.Date(2024, 12, 30, 1, 4, 5, 6_000_000, time.FixedZone("", 3600))
	for pattern, want := range map[string]string{
		"yyyy.MM.dd": "2024.12.30", "YYYY.MM.dd": "2024.12.30", "yyyy-'w'ww": "2025-w01", "xxxx.ww": "2025.01",
		"yyyy-MM-dd 'w'ww": "2024-12-30 w01", "HH:mmxxx": "00:04+00:00",
		"yyMMdd'T'HHmmss.SSSXXX": "241230T000405.006Z", "EEE, d MMMM h:mm a Z": "Mon, 30 December 12:04 AM +0000",
		"'Jan 2''s' yyyy": "Jan 2's 2024", "ISO8601": "2024-12-30T00:04:05.006Z", "UNIX": "1735517045", "unix_ns": "1735517045006000000",
	} {
		if got := compile(t, pattern).Text(moment); got != want {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	zone, near := time.FixedZone("", 2*3600), time.Date(2025, 1, 1, 0, 0, 5, 0, time.UTC)
	for _, c := range [][3]string{
		{"ISO8601", "2024-10-04 12:00:01,250", "2024-10-04T10:00:01.25Z"},
		{"ISO8601", "2024-10-04T12:00:01-0330", "2024-10-04T15:30:01Z"},
		{"ISO8601", "2024-10-04", "2024-10-03T22:00:00Z"},
		{"ISO8601", "2024-02-30", ""},
		{"ISO8601", "2024-12-31T24:00:00Z", "2025-01-01T00:00:00Z"},
		{"ISO8601", "2024-10-04T24:00:01Z", ""},
		{"ISO8601", "2017-01-01T01:59:60.5", "2016-12-31T23:59:59.5Z"},
		{"ISO8601", "2024-10-04T12:00:60Z", ""},
		{"ISO8601", "2024-10-04T12:30.5Z", ""},
		{"ISO8601", "2024-10-04T12:00:00+01:3", ""},
		{"ISO8601", "2024-10-04T12:00:00+18:30", ""},
		{"ISO8601", "1900-01-01T00:09:21+00:09:21", "1900-01-01T00:00:00Z"},
		{"yyyyMMdd", "2024112", ""},
		{"yyyyMdd", "2024112", "2024-01-11T22:00:00Z"},
		{"yyyy-MM-dd HHmm", "2024-10-04 130", ""},
		{"yyyy-MM-dd Hmm", "2024-10-04 130", "2024-10-03T23:30:00Z"},
		{"yyyy-MM-dd Hm", "2024-10-04 130", ""},
		{"yyyy-MM-dd HH:MM", "2024-10-04 12:05", ""},
		{"yyyy-MM-dd HH:mm a", "2024-10-04 03:00 PM", ""},
		{"EEE yyyy-MM-dd", "Mon 2024-10-04", ""},
		{"yyyy-MM-dd HH:mmxxx", "2024-10-04 12:00+05:30", "2024-10-04T06:30:00Z"},
		{"MMM d HH:mm", "Feb 29 02:00", "2024-02-29T00:00:00Z"},
		{"UNIX", "-0.25", "1969-12-31T23:59:59.75Z"},
		{"ISO8601", "2024-10-04T12:00:00 CST", ""},
		{"dd/MMM/yyyy:HH:mm:ss Z", "04/oct/2024:12:00:00 +0000", "2024-10-04T12:00:00Z"},
		{"MMM d HH:mm:ss", "Dec 31 23:59:59", "2024-12-31T21:59:59Z"},
		{"MMM d HH:mm:ss", "Jan  1 02:00:09", "2025-01-01T00:00:09Z"},
		{"M/d/yy h:mm a", "1/2/24 12:30 am", "2024-01-01T22:30:00Z"},
		{"yyyy年MM月dd日", "2024年10月04日", "2024-10-03T22:00:00Z"},
		{"yyyy年MM月dd日", "2024年04日10月", ""},
		{"yyyy-MM-dd", "2024-10-04 and more", ""},
		{"UNIX", "1728043200.123456789", "2024-10-04T12:00:00.123456789Z"},
		{"UNIX", "1728043200000", ""},
		{"UNIX_MS", "-1500", "1969-12-31T23:59:58.5Z"},
		{"UNIX_US", "1.7280432e15", "2024-10-04T12:00:00Z"},
		{"UNIX_MS", "soon", ""},
	} {
		got, err := compile(t, c[0]).Parse(c[1], zone, near)
		if (err == nil) != (c[2] != "") || err == nil && got.Format(time.RFC3339Nano) != c[2] {
			t.Errorf("%s of %q: got %v, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, pattern := range []string{"ISO8601", "UNIX_MS", "UNIX_NS", "yyyyMMddHHmmssSSS", "EEEE d MMM yyyy h:m:s.SSSSSS a z"} {
		format := compile(t, pattern)
		for range 2000 {
			want := time.UnixMilli(random.Int64N(3e14) - 5e13)
			if got, err := format.Parse(format.Text(want), time.UTC, time.Time{}); err != nil || !got.Equal(want) {
				t.Fatalf("%s: %s reads as %v, %v", pattern, format.Text(want), got, err)
			}
		}
	}
}

func TestPatternsThatWouldMislead(t *testing.T) {
	for _, pattern := range []string{"", "%Y-%m-%d", "2006-01-02", "YYYY-MM-DD", "yyyy 'at", "yyyy-mm-dd", "yyyy-MM-dd hh:mm", "yyyy.ww",
		"yyyy-MM-dd HH:mm:SS", "yyyy-MM-dd HH:MM:ss"} {
		if format, err := timeformat.Compile(pattern); err == nil && format.CanParse() == nil {
			t.Errorf("%q is accepted for reading", pattern)
		}
	}
}
