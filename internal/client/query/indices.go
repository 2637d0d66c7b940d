package query

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
)

// Unsearchable lists the concrete indices in which a search cannot see the field.
func Unsearchable(ctx context.Context, client *engine.Client, indices []string, field string) (names []string, err error) {
	if len(indices) == 0 {
		return nil, nil
	}
	answer, err := capabilities(ctx, client, indices, field)
	types := answer.Get("fields." + gjson.Escape(field)).Map()
	for _, index := range answer.Get("indices").Array() {
		in := func(list gjson.Result) bool {
			return slices.ContainsFunc(list.Array(), func(name gjson.Result) bool { return name.Str == index.Str })
		}
		searchable := false
		for _, kind := range types {
			excepted := kind.Get("non_searchable_indices")
			searchable = searchable || (!kind.Get("indices").Exists() || in(kind.Get("indices"))) && (kind.Get("searchable").Bool() || excepted.Exists() && !in(excepted))
		}
		if !searchable {
			names = append(names, index.Str)
		}
	}
	return names, err
}

func capabilities(ctx context.Context, client *engine.Client, indices []string, fields ...string) (gjson.Result, error) {
	params := lenient()
	params.Set("fields", strings.Join(fields, ","))
	params.Set("include_unmapped", "true")
	return call(ctx, client, engine.Raw{Method: http.MethodGet, Path: path(indices, "_field_caps"), Query: params}, nil)
}

// DateField returns the first of the candidates that is a date in every index that has it, or "".
func DateField(ctx context.Context, client *engine.Client, indices []string, candidates ...string) (string, error) {
	if len(indices) == 0 {
		return "", nil
	}
	answer, err := capabilities(ctx, client, indices, candidates...)
	if err != nil {
		return "", err
	}
	for _, field := range candidates {
		types := answer.Get("fields." + gjson.Escape(field)).Map()
		delete(types, "unmapped")
		count := len(types)
		delete(types, "date")
		delete(types, "date_nanos")
		if count > 0 && len(types) == 0 {
			return field, nil
		}
	}
	return "", nil
}
