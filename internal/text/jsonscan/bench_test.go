package jsonscan

import (
	"fmt"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/sample"
)

func BenchmarkObject(b *testing.B) {
	for _, size := range []int{200, 1000, 10_000} {
		// Enough different events that the processor cannot learn their branches.
		events := make([]string, 2_000_000/size)
		for i := range events {
			events[i] = string(sample.Event(1, i, size))
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var sc Scanner
			b.SetBytes(int64(size))
			for i := 0; b.Loop(); i++ {
				if _, _, err := sc.Object(events[i%len(events)], "", Shape{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
