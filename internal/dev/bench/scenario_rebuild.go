package bench

import "context"

// rebuildScenarios set a rebuild beside the drain that filled its index. It has the same mapping, so that the engine's work is the same.
func rebuildScenarios(clean *input) []Scenario {
	return []Scenario{{name: "engine/rebuild", baseline: "engine/1KB", input: clean, engine: true, configure: mapEvents, measure: rebuild}}
}

func rebuild(ctx context.Context, t *trial) (figures, error) {
	if err := t.fill(ctx, t.config.Index); err != nil {
		return figures{}, err
	}
	engineBefore, err := t.engineTime()
	if err != nil {
		return figures{}, err
	}
	result, err := t.complete(ctx, "documents", "rebuild")
	if err != nil {
		return result, err
	}
	engineAfter, err := t.engineTime()
	if result.engineMicros = t.perMessage(engineAfter - engineBefore); err != nil {
		return result, err
	}
	return result, t.checkCount(ctx, t.config.Index+"-v2")
}
