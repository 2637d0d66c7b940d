package route_test

import (
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/sample"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

func BenchmarkAppendItems(b *testing.B) {
	for _, c := range [][3]string{
		{"plain", ``, ``},
		{"five filters", `"filters":[{"type":"rename","field":"action","target":"event"},{"type":"exclude","fields":["traceId"]},
			{"type":"append","field":"origin","value":"{{ $topic }}-{{ $.office }}"},{"type":"convert","field":"user.id","to":"string"},
			{"type":"mask","fields":["ip"]}]`, ``},
		{"structured key", ``, `"documentId":"key","action":"upsert"`},
		{"extra index", `"denied":{"if":"$.outcome == 'denied'"}`, ``},
		{"templated index", ``, `"defaultIndex":"audit-{{ $.user.role }}-{{ date($timestamp, 'yyyy.MM.dd') }}"`},
	} {
		b.Run(c[0], func(b *testing.B) {
			router, record := newRouter(b, c[1], c[2], nil), newRecord(`{"id":1001}`, string(sample.Event(1, 1, 1000)))
			var items []flow.Item
			b.ReportAllocs()
			for b.Loop() {
				if items = router.AppendItems(b.Context(), items[:0], record); items[0].Result.Cause != nil {
					b.Fatal(items[0].Result.Cause)
				}
			}
		})
	}
}
