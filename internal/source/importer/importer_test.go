package importer_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
)

// store makes one document of each record and keeps it, but rejects those that say "bad".
type store struct {
	mu sync.Mutex
	// seen has each document's body, and each dead letter's remedy.
	seen []string
}

func (*store) AppendItems(_ context.Context, items []flow.Item, record *flow.Record) []flow.Item {
	return append(items, flow.Item{Record: record, Document: transform.Document{Index: "i", Action: transform.ActionIndex, Body: string(record.Value)}})
}

func (*store) Open(context.Context) error { return nil }

func (s *store) Write(_ context.Context, items []*flow.Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, it := range items {
		switch it.Result = (flow.Result{Verdict: pipeline.Stored}); {
		case it.Failure != nil:
			s.seen = append(s.seen, filepath.Base(it.Failure.Remedy))
		case strings.Contains(it.Body, "bad"):
			it.Result = flow.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "bad"}}
		default:
			s.seen = append(s.seen, it.Body)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderWith takes names and contents in turn.
func folderWith(t *testing.T, files ...string) string {
	folder := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		must(t, os.WriteFile(filepath.Join(folder, file[0]), []byte(file[1]), 0o600))
	}
	return folder
}

// run imports, and checks what reached the sink, in any order.
func run(t *testing.T, opts importer.Options, want ...string) []importer.Result {
	t.Helper()
	opts.Reading = filerecords.Options{Format: filerecords.JSON, MaxBytes: 100}
	files, sink := importer.New(opts), new(store)
	parts := flow.Options{
		Source: files, Transformer: sink, Sink: sink, DeadLetters: sink, Observer: observe.New(slog.New(slog.DiscardHandler)),
		BufferBytes: 1 << 20, RequestBytes: 1 << 16, Concurrency: 1, DrainTimeout: time.Minute,
	}
	files.Adapt(&parts)
	must(t, flow.New(parts).Run(t.Context()))
	if slices.Sort(sink.seen); !slices.Equal(sink.seen, slices.Sorted(slices.Values(want))) {
		t.Errorf("the sink saw %q, want %q", sink.seen, want)
	}
	return files.Results()
}

func TestEachFileHasItsResultAndEachLetterItsLine(t *testing.T) {
	folder := folderWith(t, "a.jsonl", "\ufeff{\"n\":1}\r\n\r\n{\"bad\":2}\r\n", "b.jsonl", `{"n":3}`)
	request := importer.Request{Paths: []string{folder, filepath.Join(folder, "missing")}}
	results := run(t, importer.Options{Request: request}, `{"n":1}`, "a.jsonl:3", `{"n":3}`)
	if len(results) != 3 || results[0].Counts != (importer.Counts{Stored: 1, DeadLettered: 1}) || !results[1].Finished() || results[2].Finished() {
		t.Errorf("results: %+v", results)
	}
}

func TestCleanupLosesNoRecord(t *testing.T) {
	folder := folderWith(t, "a.jsonl", `{"n":1}`, "b.jsonl", `{"n":"`+strings.Repeat("x", 200)+`"}`)
	const letter = "b.jsonl:1; correct the file or sinkConfig.bulk.maxMessageBytes, and import it again"
	request := importer.Request{Paths: []string{folder}, Cleanup: importer.Cleanup{Delete: true}}
	results := run(t, importer.Options{Request: request}, `{"n":1}`, letter)
	if results[0].State != filestatus.Cleaned || !strings.Contains(results[1].Error, "the only copy") {
		t.Errorf("results: %+v", results)
	}

	request.Cleanup = importer.Cleanup{MoveTo: folderWith(t, "b.jsonl", "earlier")}
	run(t, importer.Options{Request: request}, letter)
	left, _ := os.ReadDir(folder)
	if moved, _ := os.ReadDir(request.Cleanup.MoveTo); len(left) != 0 || len(moved) != 2 {
		t.Errorf("%v are left, and %v moved", left, moved)
	}
}

func TestAStatusTopicSparesWhatIsStored(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "status"))
	must(t, err)
	defer cluster.Close()
	// Unlike Kafka, the fake refuses a question about a group that it does not know.
	commit := kadm.Offsets{}
	commit.AddOffset("status", 0, 0, -1)
	must(t, stacktest.Client(t, cluster.ListenAddrs()[0]).Admin.CommitAllOffsets(t.Context(), "g", commit))
	folder := folderWith(t, "a.jsonl", "{\"n\":1}\n")
	opts := importer.Options{Request: importer.Request{Paths: []string{folder}}, Status: &filestatus.Options{
		Properties: broker.Properties{"bootstrap.servers": []byte(strconv.Quote(cluster.ListenAddrs()[0])), "group.id": []byte(`"g"`)},
		Topic:      "status", Logger: slog.New(slog.DiscardHandler),
	}}
	rewrite := func(content string) { must(t, os.WriteFile(filepath.Join(folder, "a.jsonl"), []byte(content), 0o600)) }
	run(t, opts, `{"n":1}`)
	if got := run(t, opts)[0]; !got.Skipped {
		t.Errorf("an unchanged file: %+v", got)
	}
	rewrite("{\"n\":1}\n{\"bad\":2}\n")
	if got := run(t, opts, "a.jsonl:2")[0]; !got.Resumed {
		t.Errorf("a file that has grown: %+v", got)
	}
	rewrite("{\"n\":7}\n{\"bad\":2}\n")
	run(t, opts, `{"n":7}`, "a.jsonl:2")
	opts.Target = "another index"
	run(t, opts, `{"n":7}`, "a.jsonl:2")
}
