package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/chaos"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// TestChaos is `make chaos` with few messages, on one broker and one engine node.
func TestChaos(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	options := chaos.Options{
		Seed: 3, Rate: 100, Rounds: 1, Single: true, Spell: 300 * time.Millisecond,
		Skip:   "rebuilds", // beside the other tests, an index changes faster than a rebuild can copy it, and that gives up
		Engine: "es8", Binary: stacktest.Build(t, stack.MainPackage), LogDir: t.ArtifactDir(), Progress: t.Output(),
	}
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	reports, err := chaos.Run(ctx, options)
	if err != nil {
		t.Errorf("%v\nrun it with -artifacts to keep the instances' logs", err)
	}
	if err := chaos.Print(t.Output(), reports); err != nil {
		t.Error(err)
	}
}
