package route

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// tracedIDs routes a record, and returns each item's ids, with | between items.
func tracedIDs(t *testing.T, trace, filters string, record flow.Record) string {
	t.Helper()
	opts := Options{Indices: []transform.Index{{Name: "x"}}, MaxMessageBytes: 1 << 20, Filters: new(filter.Chain), Logger: slog.New(slog.DiscardHandler)}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(conf.Decode([]byte(`{"trace":`+trace+`}`), &opts.Config))
	must(conf.Decode([]byte("["+filters+"]"), opts.Filters))
	var err error
	opts.Decoder, err = decode.New(decode.Config{}, nil)
	must(err)
	router, err := New(opts)
	must(err)
	var ids []string
	for _, it := range router.AppendItems(t.Context(), nil, &record) {
		ids = append(ids, strings.Join(it.Trace, " "))
	}
	return strings.Join(ids, "|")
}

func TestTraceIDsFromHeaders(t *testing.T) {
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	for header, want := range map[string]string{
		"traceparent=00-" + id + "-00f067aa0ba902b7-01":              id,
		`TraceParent="00-` + strings.ToUpper(id) + `-00f067aa-01"`:   id,
		"traceparent=00-" + strings.Repeat("0", 32) + "-00f067aa-01": "",
		"traceparent=nonsense":                                       "",
		"b3=" + id[:16] + "-e457b5a2e4d86bd1-1":                      id[:16],
		"b3=1":                                                       "",
		"X-B3-TraceId=" + id:                                         id,
		"uber-trace-id=" + id[1:] + "%3Aab%3A0%3A1":                  id[1:],
		"x-request-id= r-1\n":                                        "r-1",
		"x-request-id=\xff":                                          "~base64~_w",
		"authorization=Bearer x":                                     "",
	} {
		key, value, _ := strings.Cut(header, "=")
		record := flow.Record{Value: []byte("{}"), Headers: []transform.Header{{Key: key, Value: []byte(value)}}}
		if got := tracedIDs(t, "true", "", record); got != want {
			t.Errorf("%q gives %q, want %q", header, got, want)
		}
	}
}

func TestTraceIDs(t *testing.T) {
	const (
		hide = `{"type":"exclude","fields":["id"]}`
		fail = `{"type":"fail","if":"true","message":"no"}`
	)
	for _, c := range []struct{ trace, filters, value, want string }{
		{`false`, ``, `{}`, ``},
		{`"true"`, ``, `{}`, `k`},
		{`{"headers":"Flow","key":false}`, ``, `{}`, `f`},
		{`{"fields":["a.b","$.c","x-y","none"]}`, ``, `{"a":{"b":9007199254740993},"c":["p","k",null],"x-y":"z"}`, `k 9007199254740993 p z`},
		{`{"fields":"$.none ?? $headers.authorization"}`, ``, `{}`, `k`},
		{`{"if":"$.kind == 'order'"}`, ``, `{"kind":"ping"}`, ``},
		{`{"if":"$.kind == 'order'"}`, ``, `not JSON`, `k`},
		{`{"if":"$topic == 'other'"}`, ``, `not JSON`, ``},
		{`{"fields":"n"}`, `{"type":"explode","source":"n"}`, `{"n":[1,2]}`, `k 1|k 2`},
		{`{"fields":"id"}`, fail, `{"id":"seen"}`, `k seen`},
		{`{"fields":"id"}`, hide, `{"id":"secret"}`, ``},
		{`{"fields":"id","key":true}`, fail + "," + hide, `{"id":"secret"}`, `k`},
	} {
		record := flow.Record{Key: []byte(`"k"`), Value: []byte(c.value), Headers: []transform.Header{
			{Key: "flow", Value: []byte("f")}, {Key: "authorization", Value: []byte("secret")},
		}}
		if got := tracedIDs(t, c.trace, c.filters, record); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}

func TestTraceIDsAreBounded(t *testing.T) {
	var list []string
	for i := range 500 {
		list = append(list, `"`+strings.Repeat("x", 500+i)+`"`)
	}
	ids := strings.Fields(tracedIDs(t, `{"fields":"n"}`, "", flow.Record{Value: []byte(`{"n":[` + strings.Join(list, ",") + `]}`)}))
	if len(ids) != maxTraceIDs || !strings.HasPrefix(ids[len(ids)-1], "~sha256~") {
		t.Fatalf("%d ids: %.2000q", len(ids), ids)
	}
}

func TestTraceConfigMistakes(t *testing.T) {
	for trace, want := range map[string]string{
		`"orders"`:                       "trace: must be true, false or an object",
		`{"headers":["Authorization"]}`:  "trace.headers[0]: \"Authorization\" is named like a header that carries credentials",
		`{"fields":["$headers.cookie"]}`: "trace.fields[0]: must name a field",
		`{"field":"id"}`:                 "trace.field: unknown setting",
		`{"headers":[],"key":false}`:     "trace: takes ids from nowhere",
	} {
		if err := conf.Decode([]byte(`{"trace":`+trace+`}`), new(Config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", trace, err, want)
		}
	}
}
