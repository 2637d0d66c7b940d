package recovery_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/replay"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/verify"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/lettertopic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// memoryIndex is a Sink, and an engine that finds what that has stored.
type memoryIndex struct {
	mu      sync.Mutex
	sources map[string]string
	// refuses is a text for which a document is rejected, and writes counts the others.
	refuses string
	writes  int
}

func (*memoryIndex) Open(context.Context) error { return nil }

func (x *memoryIndex) Write(_ context.Context, items []*flow.Item) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, it := range items {
		if x.refuses != "" && strings.Contains(it.Body, x.refuses) {
			it.Result = flow.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "it has " + x.refuses}}
			continue
		}
		if x.sources[it.ID] = it.Body; it.Action == transform.ActionDelete {
			delete(x.sources, it.ID)
		}
		it.Result, x.writes = flow.Result{Verdict: pipeline.Stored}, x.writes+1
	}
}

func (x *memoryIndex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	var hits []string
	for _, id := range gjson.GetBytes(body, "query.ids.values").Array() {
		if source, found := x.sources[id.Str]; found {
			hits = append(hits, fmt.Sprintf(`{"_index":"main","_id":%s,"_source":%s}`, id.Raw, source))
		}
	}
	if strings.HasSuffix(r.URL.Path, "/_search") {
		fmt.Fprintf(w, `{"hits":{"hits":[%s]}}`, strings.Join(hits, ","))
	} else {
		fmt.Fprint(w, "{}") // an index with no special settings, or its refresh
	}
}

// with lets change work on the index, and forgets the writes so far.
func (x *memoryIndex) with(change func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	change()
	x.writes = 0
}

func (x *memoryIndex) lose(text string) {
	x.with(func() {
		maps.DeleteFunc(x.sources, func(_, source string) bool { return strings.Contains(source, text) })
	})
}

const group = "g"

// scene is a bridge between a Kafka and an index that are both in memory. Its dead letters go to a topic.
type scene struct {
	t      *testing.T
	topic  *stacktest.Topic
	index  *memoryIndex
	bridge *recovery.Bridge
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newScene takes members of sinkConfig.
func newScene(t *testing.T, rules string) *scene {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	address, observer := cluster.ListenAddrs()[0], observe.New(slog.New(slog.DiscardHandler))
	s := &scene{t: t, topic: stacktest.CreateTopic(t, address, "orders", 1, nil), index: &memoryIndex{sources: make(map[string]string)}}
	for _, name := range []string{group, group + "-replay"} {
		s.commit(name, 0) // unlike Kafka, the fake refuses a question about a group that it does not know
	}
	properties := broker.Properties{"bootstrap.servers": []byte(strconv.Quote(address)), "group.id": []byte(strconv.Quote(group))}
	reader, err := kafkaread.New(kafkaread.Options{Properties: properties, Reads: func(name string) bool { return name == "orders" }, Logger: observer.Logger})
	must(t, err)
	t.Cleanup(reader.Close)
	letters := lettertopic.New(properties, "letters", observer)
	t.Cleanup(letters.Close)

	server := httptest.NewServer(s.index)
	t.Cleanup(server.Close)
	var connection engine.Connection
	must(t, conf.Decode(fmt.Appendf(nil, `{"node":%q}`, server.URL), &connection))
	client, err := engine.NewClient(connection)
	must(t, err)
	t.Cleanup(client.Close)

	routing := route.Options{
		Config: route.Config{DefaultIndex: "main"}, Indices: []transform.Index{{Name: "main"}}, Filters: new(filter.Chain),
		OneTopic: true, MaxMessageBytes: 1 << 20, Logger: observer.Logger,
	}
	must(t, conf.Decode([]byte("{"+rules+"}"), &routing.Config))
	routing.Decoder, err = decode.New(decode.Config{}, nil)
	must(t, err)
	router, err := route.New(routing)
	must(t, err)
	s.bridge = &recovery.Bridge{
		Reader: reader, Store: stored.New(client, observer.Logger), Letters: setaside.InTopic(reader, "letters", group, observer.Logger), Progress: io.Discard,
		Pipeline: flow.Options{
			Transformer: router, Sink: s.index, DeadLetters: letters, Observer: observer,
			BufferBytes: 1 << 20, RequestBytes: 1 << 16, Concurrency: 1, DrainTimeout: time.Minute,
		},
	}
	return s
}

// run produces records, written as "key value" or as a key alone for a tombstone, and stores and commits them as a bridge would.
func (s *scene) run(records ...string) {
	s.t.Helper()
	from := s.topic.EndOffsets()[0]
	for _, text := range records {
		record := new(kgo.Record)
		record.Key, record.Value, _ = bytes.Cut([]byte(text), []byte(" "))
		s.topic.Produce(record)
	}
	read := offsets.Range{ID: offsets.ID{Topic: "orders"}, From: from, To: from + int64(len(records))}
	must(s.t, s.bridge.Send(s.t.Context(), recovery.Delivery{
		Source: &kafkaread.Source{Reader: s.bridge.Reader, Ranges: []offsets.Range{read}}, Transformer: s.bridge.Pipeline.Transformer,
		OnFailure: func(*flow.Item) bool { return true },
	}))
	s.commit(group, read.To)
	s.index.with(func() {})
}

func (s *scene) commit(group string, offset int64) {
	commit := kadm.Offsets{}
	commit.Add(kadm.Offset{Topic: "orders", At: offset, LeaderEpoch: -1, Metadata: commitnote.Note{}.String()})
	must(s.t, s.topic.Client.Admin.CommitAllOffsets(s.t.Context(), group, commit))
}

// wantIndex checks the documents, in any order, and the writes since the last check or change.
func (s *scene) wantIndex(writes int, sources ...string) {
	s.t.Helper()
	s.index.with(func() {
		if got := slices.Sorted(maps.Values(s.index.sources)); !slices.Equal(got, slices.Sorted(slices.Values(sources))) || s.index.writes != writes {
			s.t.Errorf("after %d writes the index has %v, want %d and %v", s.index.writes, got, writes, sources)
		}
	})
}

// wantCounts checks the numbers of a report that are not 0.
func (s *scene) wantCounts(report any, err error, want string) {
	s.t.Helper()
	must(s.t, err)
	text, err := json.Marshal(report)
	must(s.t, err)
	var counts []string
	for name, value := range gjson.ParseBytes(text).ForEach {
		if value.Num != 0 {
			counts = append(counts, name.Str+"="+value.Raw)
		}
	}
	if got := strings.Join(counts, " "); got != want {
		s.t.Errorf("got %s, want %s", got, want)
	}
}

func (s *scene) verify(opts verify.Options, want string) verify.Report {
	s.t.Helper()
	report, err := verify.Run(s.t.Context(), s.bridge, opts)
	s.wantCounts(report, err, want)
	return report
}

func (s *scene) replay(opts replay.Options, want string) replay.Report {
	s.t.Helper()
	s.bridge.Letters.Forget()
	report, err := replay.Run(s.t.Context(), replay.Parts{Bridge: s.bridge, Place: s.bridge.Letters, Deletes: true}, opts)
	s.wantCounts(report, err, want)
	return report
}
