package docid

import (
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func origin(topic string, partition int32, offset, millis int64, ordinal int) Origin {
	return Origin{Position: transform.Position{Topic: topic, Partition: partition, Offset: offset}, Timestamp: time.UnixMilli(millis), Ordinal: ordinal}
}

// Users have stored these ids. They must never change.
func TestGoldenPositionIDs(t *testing.T) {
	for want, got := range map[string]string{
		"orders:3:d1842:loyw3v28:e3069283":   origin("orders", 3, 1842, 1_700_000_000_000, 0).ID([]byte("1234"), []byte("56789")),
		"orders:3:d1842:loyw3v28:e3069283:2": origin("orders", 3, 1842, 1_700_000_000_000, 2).ID(nil, []byte("123456789")),
		"a.b:0:a0::0":                        Origin{Position: transform.Position{Topic: "a.b"}}.ID(nil, nil),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzPositionID(f *testing.F) {
	f.Add(int32(3), int64(9), int64(10), int64(1_700_000_000_000), uint16(0), []byte("{}"), "orders:3:d1842:x:1")
	f.Add(int32(0), int64(1<<63-1), int64(0), int64(-5), uint16(7), []byte(nil), ":::::")
	f.Fuzz(func(t *testing.T, partition int32, offset, other, millis int64, ordinal uint16, value []byte, foreign string) {
		Parse(foreign)
		a, b := origin("t", partition, offset, millis, int(ordinal)), origin("t", partition, other, 0, 0)
		if offset < 0 || other < 0 || a.Timestamp.IsZero() {
			return
		}
		id := a.ID(nil, value)
		if back, ok := Parse(id); !ok || back != a {
			t.Errorf("%s reads back as %+v", id, back)
		}
		if offset != other && (id < b.ID(nil, nil)) != (offset < other) {
			t.Errorf("%s and %s do not sort by offset", id, b.ID(nil, nil))
		}
	})
}
