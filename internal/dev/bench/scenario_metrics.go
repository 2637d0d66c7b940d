package bench

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
)

// scrapeInterval is far shorter than a real one, so that a short run has scrapes in it.
const scrapeInterval = time.Second

// metricsScenarios measure what metrics cost.
func metricsScenarios(small *input) []Scenario {
	return []Scenario{
		{name: "metrics/200B", baseline: plainSmall, input: small, measure: drainScraped},
	}
}

// drainScraped asks for the metrics throughout, and fails unless they are served at the end.
func drainScraped(ctx context.Context, t *trial) (figures, error) {
	addr, err := stack.FreeAddr()
	if err != nil {
		return figures{}, err
	}
	t.program = func(context.Context, *trial) (*exec.Cmd, error) { return t.command(t.Binary, "run", "--listen", addr) }
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	scrape := func() error {
		_, err := call(ctx, http.MethodGet, "http://"+addr+"/metrics", "")
		return err
	}
	go func() {
		for time.Sleep(scrapeInterval); ctx.Err() == nil; time.Sleep(scrapeInterval) {
			_ = scrape() // The listener may not be up yet.
		}
	}()
	result, err := drain(ctx, t)
	return result, errors.Join(err, scrape())
}
