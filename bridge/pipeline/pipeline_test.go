package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
)

// picky is a Sink that rejects the record at one offset. It asks for every other item a second time.
type picky struct {
	rejects int64

	mu     sync.Mutex
	opened int
	stored []string
}

func (p *picky) Open(context.Context) error {
	p.opened++
	return nil
}

func (p *picky) Write(_ context.Context, items []*pipeline.Item) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, item := range items {
		switch {
		case item.Failure != nil:
			p.stored, item.Result.Verdict = append(p.stored, fmt.Sprint(item.Record.Offset, " ", item.Failure.Reason)), pipeline.Stored
		case item.Memo == nil:
			item.Memo, item.Result = "seen", pipeline.Result{Verdict: pipeline.Resend, Cause: &pipeline.Cause{Reason: "once more"}}
		case item.Record.Offset == p.rejects:
			item.Result = pipeline.Result{Verdict: pipeline.Rejected, Cause: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "unwanted"}}
		default:
			p.stored, item.Result.Verdict = append(p.stored, fmt.Sprint(item.Record.Offset)), pipeline.Stored
		}
	}
	slices.Sort(p.stored)
}

func run(t *testing.T, onReject string, source pipeline.Source, sink pipeline.Sink) error {
	t.Helper()
	config, err := bridge.ParseConfig(fmt.Appendf(nil, `{"sinkConfig": {"defaultIndex": "i", "onReject": %q}}`, onReject))
	if err != nil {
		t.Fatal(err)
	}
	b, err := bridge.New(config, bridge.WithSource(source), bridge.WithSink(sink), bridge.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	return b.Run(t.Context())
}

func TestASourceResumesAtTheRecordThatHaltedIt(t *testing.T) {
	source := &journal{entries: slices.Repeat([]string{"{}"}, 4)}
	halt, ok := errors.AsType[*pipeline.HaltError](run(t, "halt", source, &picky{rejects: 2}))
	if !ok || halt.Position.Offset != 2 || source.place != 2 {
		t.Fatalf("halted with %v, and saved the place %d", halt, source.place)
	}

	sink := &picky{rejects: 2}
	if err := run(t, "deadLetter", source, sink); err != nil || source.place != 4 {
		t.Fatalf("ended with %v, and saved the place %d", err, source.place)
	}
	if want := []string{"2 unwanted", "3"}; !slices.Equal(sink.stored, want) || sink.opened != 1 {
		t.Errorf("the sink was opened %d times and has %q, want once and %q", sink.opened, sink.stored, want)
	}
}
