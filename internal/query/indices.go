package query

import (
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/engine"
)

// Refresh makes all that the indices hold searchable. A login needs the maintenance privilege for it.
func Refresh(ctx context.Context, client *engine.Client, indices ...string) error {
	if len(indices) == 0 {
		return nil
	}
	_, err := call(ctx, client, engine.Raw{Method: http.MethodPost, Path: path(indices, "_refresh"), Query: lenient()}, nil)
	return err
}

// DateField returns the first of the candidates that is a date in every index that has it, or "".
func DateField(ctx context.Context, client *engine.Client, indices []string, candidates ...string) (string, error) {
	if len(indices) == 0 {
		return "", nil
	}
	params := lenient()
	params.Set("fields", strings.Join(candidates, ","))
	answer, err := call(ctx, client, engine.Raw{Method: http.MethodGet, Path: path(indices, "_field_caps"), Query: params}, nil)
	if err != nil {
		return "", err
	}
	for _, field := range candidates {
		types := answer.Get("fields." + gjson.Escape(field)).Map()
		count := len(types)
		delete(types, "date")
		delete(types, "date_nanos")
		if count > 0 && len(types) == 0 {
			return field, nil
		}
	}
	return "", nil
}
