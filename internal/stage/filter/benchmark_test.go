package filter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
)

const fiveFilters = `
	{"type":"rename","field":"action","target":"event"},
	{"type":"exclude","fields":["debug"]},
	{"type":"append","field":"origin","value":"{{ $topic }}-{{ $.region }}"},
	{"type":"convert","field":"status","to":"integer"},
	{"type":"mask","fields":["user.email"]}`

// auditEvent returns a message of at least the given size, made of short fields.
func auditEvent(size int) string {
	var body strings.Builder
	body.WriteString(`{"time":"2024-10-04T12:00:00Z","action":"login","region":"eu","status":"200","debug":{"trace":[1,2,3]},` +
		`"user":{"id":9007199254740993,"email":"ann@example.com","roles":["admin","dev"]}`)
	for i := 0; body.Len() < size; i++ {
		fmt.Fprintf(&body, `,"field%d":"some value %[1]d","count%[1]d":%d`, i, i*37)
	}
	return body.String() + "}"
}

func benchmark(b *testing.B, filters, body string) {
	b.Helper()
	chain, msg := compile(b, filters), message(b, body)
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	var out []filter.Result
	for b.Loop() {
		var err error
		if out, err = chain.Apply(msg, filter.Watcher{}, out[:0]); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFiveFilters(b *testing.B) {
	for _, size := range []int{200, 1000, 10_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) { benchmark(b, fiveFilters, auditEvent(size)) })
	}
}

func BenchmarkGrok(b *testing.B) {
	line := func(words int) string {
		return `{"message":"2024-10-04 12:00:01,250 INFO` + strings.Repeat(" some words", words) + `"}`
	}
	b.Run("log4j/100", func(b *testing.B) { benchmark(b, log4j, line(5)) })
	b.Run("log4j/1000", func(b *testing.B) { benchmark(b, log4j, line(90)) })
	b.Run("log4j/10000", func(b *testing.B) { benchmark(b, log4j, line(900)) })
	b.Run("log4j/miss", func(b *testing.B) { benchmark(b, log4j, `{"message":"`+strings.Repeat("no date ", 12)+`"}`) })
	b.Run("apache", func(b *testing.B) {
		benchmark(b, `{"type":"grok","pattern":"%{COMBINEDAPACHELOG}"}`,
			`{"message":"10.0.0.1 - ann [04/Oct/2024:12:00:00 +0000] \"GET /shop/basket?id=7 HTTP/1.1\" 200 512 \"https://example.com/\" \"curl/8.5\""}`)
	})
}

// BenchmarkAwkwardShapes shows growth: each rate should be about the same at both sizes.
func BenchmarkAwkwardShapes(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		for _, c := range [][3]string{
			{"repeated keys", `{"type":"exclude","fields":"a.b"}`, `{` + strings.Repeat(`"a":{"b":1},"a.b":2,`, n) + `"z":0}`},
			{"deep arrays", `{"type":"mask","fields":"a.b"}`, `{"a":` + strings.Repeat("[", 500) + strings.Repeat(`{"b":1},`, n) + "0" + strings.Repeat("]", 500) + "}"},
			{"dotted rename", `{"type":"rename","field":"a","target":"b"}`, `{` + strings.Repeat(`"a.b":2,`, n) + `"z":0}`},
			{"dedot", `{"type":"dedot"}`, strings.ReplaceAll(auditEvent(20*n), "field", "f.")},
			{"merge", `{"type":"json","merge":true}`, fmt.Sprintf(`{"message":%q,%s`, auditEvent(10*n), auditEvent(10 * n)[1:])},
			{"keep", `{"type":"keep","fields":"user.id,count*"}`, auditEvent(20 * n)},
		} {
			b.Run(fmt.Sprintf("%s/%d", c[0], n), func(b *testing.B) { benchmark(b, c[1], c[2]) })
		}
	}
}
