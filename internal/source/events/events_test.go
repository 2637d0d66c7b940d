package events

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

func TestFormatIsPinned(t *testing.T) {
	encode, _ := newEncoder(t.Context(), nil, "events")
	const start = `"IGRAFX_PROJECT":"p1","EVENT_DATE":1700000000000,"EVENT_SEQUENCE_ID":"d0afbf63-eae4-3554-a0dd-2cb42612a3e9",` +
		`"PAYLOAD":"{\"filename\":\"orders_3_from_10_to_19_kebridge\",\"date\":1700000000000,`
	for failure, want := range map[string]string{
		"":         `{"EVENT_TYPE":"pushFile",` + start + `\"lineNumber\":0}"}`,
		"HTTP 503": `{"EVENT_TYPE":"issuePushFile",` + start + `\"exceptionType\":\"HTTP 503\"}"}`,
	} {
		r, _ := Event{Topic: "orders", Partition: 3, First: 10, Last: 19, Failure: failure}.row("kebridge", "p1", time.UnixMilli(1700000000000))
		if got, err := encode(r); string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

// A registry refuses a second record name under a subject, as it does when a ksqlDB stream came first.
func TestASchemaThatCameFirstIsUsedIfItFits(t *testing.T) {
	theirs := strings.Replace(avroSchema, "IGrafxKafkaLoggingEventsSchema", "KsqlDataSourceSchema", 1)
	for schema, fits := range map[string]bool{theirs: true, strings.Replace(theirs, "PAYLOAD", "OTHER", 1): false} {
		stand, posts := registrytest.New(), 0
		id := stand.Add("events-value", decode.Schema{Text: schema})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path = strings.Replace(r.URL.Path, "/-1", "/1", 1); r.Method == http.MethodPost {
				if posts++; posts == 1 {
					w.WriteHeader(http.StatusConflict)
					return
				}
			}
			stand.ServeHTTP(w, r)
		}))
		defer server.Close()
		client, _ := registry.New(registry.Config{URL: []conf.Secret{conf.Secret(server.URL)}})
		encode, err := newEncoder(t.Context(), client, "events")
		if !fits {
			if err == nil || !strings.Contains(err.Error(), "incompatible") {
				t.Errorf("a schema without PAYLOAD: %v", err)
			}
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		got, _ := encode(row{Type: "a", Date: 1, SequenceID: "b", Payload: "c"})
		if want := registrytest.Frame(id, []byte("\x02\x02a\x00\x02\x02\x02\x02b\x02\x02c")); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAFailedRangeIsFrozen(t *testing.T) {
	cutter := NewCutter("t", 0, 0, 0)
	for _, step := range []struct {
		progress Progress
		want     string
	}{
		{Progress{Settled: -1}, ""},
		{Progress{Settled: 2, Read: 9, Failure: "down", FailedAt: 4}, "0-1 2-8down"},
		{Progress{Settled: 5, Read: 20, Failure: "still down", FailedAt: 5}, ""},
		{Progress{Settled: 12, Failure: "still down", FailedAt: 5}, "2-8 9-11"},
		{Progress{Settled: 15, Failure: "brief", FailedAt: 13}, "12-14brief 12-14"},
		{Progress{Settled: 15, Failure: "brief", FailedAt: 13}, ""},
	} {
		var got []string
		for _, e := range cutter.Cut(step.progress) {
			got = append(got, fmt.Sprint(e.First, "-", e.Last, e.Failure))
		}
		if strings.Join(got, " ") != step.want {
			t.Errorf("%+v: got %q, want %q", step.progress, got, step.want)
		}
	}
}

func TestRangesTileAndCountWhateverTheOrder(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		const end = 60
		held := random.Perm(end)[:40] // the other offsets are markers, or were compacted away
		cutter, next := NewCutter("t", 0, 0, 0), int64(0)
		for i, offset := range held {
			cutter.Count(int64(offset))
			p := Progress{Settled: int64(slices.Min(append(slices.Clone(held[i+1:]), end))), Read: end}
			if p.Settled < end && random.IntN(9) == 0 {
				p.Failure, p.FailedAt, p.Read = "refused", p.Settled, p.Settled+random.Int64N(end-p.Settled)
			}
			for _, e := range cutter.Cut(p) {
				inRange := slices.DeleteFunc(slices.Clone(held), func(o int) bool { return int64(o) < e.First || int64(o) > e.Last })
				if e.First != next || e.Failure == "" && (e.Records != int64(len(inRange)) || e.Last >= p.Settled) {
					t.Fatalf("seed %d: %+v after offset %d, with %d records", seed, e, next, len(inRange))
				}
				if e.Failure == "" {
					next = e.Last + 1
				}
			}
		}
		if at, _ := cutter.Position(); next != end || at != end {
			t.Fatalf("seed %d: the ranges end at %d, and the commit at %d", seed, next, at)
		}
	}
}
