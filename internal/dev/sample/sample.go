// Package sample makes realistic JSON audit events, the same ones for the same seed.
package sample

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Event returns audit event number seq, which it carries in the field "seq". Its length is size
// bytes, for any size from 200 up. Larger events have more fields and a longer list of changes,
// so that all are dense JSON. Each field keeps one type, and any engine maps them as they are.
func Event(seed uint64, seq, size int) []byte {
	r := rand.New(rand.NewPCG(seed, uint64(seq)))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	at := time.Date(2026, time.March, 2, 8, 0, 0, 0, time.UTC).Add(time.Duration(seq) * 37 * time.Millisecond)

	event := fmt.Appendf(make([]byte, 0, size), `{"seq":%d,"@timestamp":%q,"action":%q,"outcome":%q,"user":{"id":%d,"role":%q}`,
		seq, at.Format("2006-01-02T15:04:05.000Z"),
		pick("order.create", "order.cancel", "invoice.pay", "invoice.refund", "user.login", "report.export"),
		pick("success", "success", "success", "denied"), 1000+r.IntN(9000), pick("admin", "clerk", "auditor", "service"))

	const opening, closing = `,"message":"`, `"}`
	// add appends text if that leaves room for a short message.
	add := func(text string) bool {
		const shortMessage = 16
		fits := len(event)+len(text)+len(opening)+shortMessage+len(closing) <= size
		if fits {
			event = append(event, text...)
		}
		return fits
	}
	add(fmt.Sprintf(`,"ip":"192.0.2.%d"`, 1+r.IntN(254)))
	add(fmt.Sprintf(`,"traceId":"%016x%016x"`, r.Uint64(), r.Uint64()))
	add(fmt.Sprintf(`,"http":{"method":%q,"path":"/api/v2/%s/%d","durationMs":%.2f,"cached":%t}`,
		pick("GET", "POST", "PUT"), pick("orders", "invoices", "reports"), r.IntN(1e6), r.ExpFloat64()*40, r.IntN(4) == 0))
	add(fmt.Sprintf(`,"office":%q,"tags":[%q,%q]`,
		pick("Zürich", "São Paulo", "Dublin", "Toronto"), pick("web", "mobile", "batch"), pick("retail", "wholesale")))

	words := strings.Fields("payment address approved pending customer delivery limit review account shipped credit note overdue updated")
	change := func() string {
		return fmt.Sprintf(`{"field":%q,"from":%q,"to":%q,"revision":%d}`,
			pick("status", "owner", "billing.terms", "comment"), pick(words...)+" "+pick(words...),
			pick(words...)+" "+pick(words...)+pick("", "", "", ` "urgent"`, "\nsee ticket"), 1+r.IntN(500))
	}
	if add(`,"changes":[` + change()) {
		for more := true; more; {
			more = add("," + change())
		}
		event = append(event, ']')
	}

	event = append(event, opening...)
	end := max(len(event), size-len(closing))
	for len(event) < end {
		event = append(append(event, pick(words...)...), ' ')
	}
	return append(event[:end], closing...)
}
