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
	answer, err := call(ctx, client, engine.Raw{Method: http.MethodGet, Path: path(indices, "_field_caps"), Query: params}, nil)
	// Elasticsearch 7 does not pass over a closed index here, as it does in a search. Its fields are then not known.
	if engine.StatusOf(err) == http.StatusForbidden && strings.Contains(err.Error(), "index closed") {
		return gjson.Result{}, nil
	}
	return answer, err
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

// Types returns the types that the indices give each field. It leaves out the engine's own fields.
func Types(ctx context.Context, client *engine.Client, indices []string) (map[string][]string, error) {
	fields := map[string][]string{}
	if len(indices) == 0 {
		return fields, nil
	}
	answer, err := capabilities(ctx, client, indices, "*")
	for name, types := range answer.Get("fields").ForEach {
		for kind := range types.ForEach {
			if kind.Str != "unmapped" && !strings.HasPrefix(kind.Str, "_") && !strings.HasPrefix(name.Str, "_") {
				fields[name.Str] = append(fields[name.Str], kind.Str)
			}
		}
	}
	return fields, err
}

// Closed lists the closed indices, which a search passes over in silence. It lists none if the engine does not tell this login.
func Closed(ctx context.Context, client *engine.Client, indices []string) (names []string) {
	if len(indices) == 0 {
		return nil
	}
	const setting = "index.verified_before_close"
	params := lenient()
	params.Set("expand_wildcards", "open,closed")
	answer, _ := call(ctx, client, engine.Raw{Method: http.MethodGet, Path: path(indices, "_settings/"+setting), Query: params}, nil)
	for name, index := range answer.ForEach {
		if index.Get("settings." + setting).Bool() {
			names = append(names, name.Str)
		}
	}
	slices.Sort(names)
	return names
}
