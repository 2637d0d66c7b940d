package cli

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge"
	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

type acceptingSink struct{}

func (acceptingSink) Open(context.Context) error { return nil }

func (acceptingSink) Write(_ context.Context, items []*pipeline.Item) {
	for _, it := range items {
		it.Result.Verdict = pipeline.Stored
	}
}

func TestAnErrorThatQuotesAMessageIsSafeForATerminal(t *testing.T) {
	useConfig(t, `{"sinkConfig":{"defaultIndex":"archive","onReject":"halt"}}`)
	refuse := transform.IndexerFunc(func(context.Context, transform.Message) ([]transform.Document, error) {
		return nil, errors.New("no such city: \x1b[2J\nBern")
	})
	var output strings.Builder
	code := execute(t.Context(), []string{"--log-level=error", "import"}, strings.NewReader(`{"n":1}`), &output, &output,
		[]bridge.Option{bridge.WithIndexer(refuse), bridge.WithSink(acceptingSink{})})
	if got := output.String(); code != exitFailure || !strings.Contains(got, `no such city: \x1b[2J\nBern`) || strings.Contains(got, "\x1b") {
		t.Errorf("exit code %d, %q", code, got)
	}
}
