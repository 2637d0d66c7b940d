package bench

import (
	"context"
	"os/exec"
)

// MetricsScenarios are their baselines with --listen, so the difference is what it costs to keep metrics.
func MetricsScenarios(small, medium *input) []Scenario {
	listening := func(_ context.Context, t *trial) (*exec.Cmd, error) {
		return t.command(t.Binary, "run", "--listen", "127.0.0.1:0")
	}
	return []Scenario{
		{name: "metrics/200B", baseline: "json/200B", input: small, program: listening},
		{name: "metrics/1KB", baseline: "json/1KB", input: medium, program: listening},
	}
}
