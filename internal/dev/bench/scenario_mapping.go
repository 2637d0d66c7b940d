package bench

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

// mappingScenarios set the mapping that kebridge suggests beside the one that an index gets by itself.
func mappingScenarios(events *input) []Scenario {
	return []Scenario{
		{name: "mapping/dynamic", input: events, engine: true, measure: drainAndWeigh},
		{name: "mapping/suggested", baseline: "mapping/dynamic", input: events, engine: true, measure: drainIntoSuggested},
	}
}

func drainIntoSuggested(ctx context.Context, t *trial) (figures, error) {
	// With --engine, no request goes through the link before the clock starts.
	distribution := map[string]string{"es": "elasticsearch", "os": "opensearch"}[t.Engine[:2]]
	cmd, err := t.command(t.Binary, "mapping", "--last", "1000", "--engine", distribution, "--json")
	if err != nil {
		return figures{}, err
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	report, err := cmd.Output()
	if err != nil {
		return figures{}, fmt.Errorf("kebridge mapping: %w: %s", err, &stderr)
	}
	t.config.Sink = fmt.Sprintf(`"indexMappings": {%q: %s}`, t.config.Index, gjson.GetBytes(report, "indices.0.mappings").Raw)
	return drainAndWeigh(ctx, t)
}

// drainAndWeigh merges the index before it takes its size, which would otherwise depend on the merges under way.
func drainAndWeigh(ctx context.Context, t *trial) (figures, error) {
	result, err := drain(ctx, t)
	url := t.realEngine + "/" + t.config.Index
	for _, step := range []string{"/_forcemerge?max_num_segments=1", "/_refresh"} {
		if err == nil {
			_, err = call(ctx, http.MethodPost, url+step, "")
		}
	}
	if err != nil {
		return result, err
	}
	stats, err := call(ctx, http.MethodGet, url+"/_stats/store", "")
	result.diskBytes = stats.Get("_all.primaries.store.size_in_bytes").Float() / float64(t.messages)
	return result, err
}
