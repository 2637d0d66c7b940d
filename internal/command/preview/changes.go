package preview

import (
	"encoding/json"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
)

// Step is the effect of one filter.
type Step struct {
	Filter string `json:"filter"`
	Path   string `json:"path"`
	// Effect is changed, unchanged, skipped, dropped or failed.
	Effect  string   `json:"effect"`
	Error   string   `json:"error,omitempty"`
	Changes []Change `json:"changes,omitempty"`
}

// Change is a field that differs between two documents. Before or After is empty where it is missing.
type Change struct {
	Field  string          `json:"field"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

func describe(step filter.Step) Step {
	s := Step{Filter: step.Filter, Path: step.Path, Effect: "changed"}
	switch {
	case step.Err != nil:
		s.Effect, s.Error = "failed", step.Err.Err.Error()
	case step.Skipped:
		s.Effect = "skipped"
	case step.Dropped:
		s.Effect = "dropped"
	default:
		if s.Changes = appendChanges(nil, "", gjson.Parse(step.Before), gjson.Parse(step.After)); s.Changes == nil {
			s.Effect = "unchanged"
		}
	}
	return s
}

// appendChanges compares two values. Layout, escapes and the order of keys do not count, but every digit does.
func appendChanges(changes []Change, field string, before, after gjson.Result) []Change {
	switch {
	case before.Raw == after.Raw, before.Type == gjson.String && after.Type == gjson.String && before.Str == after.Str:
		return changes
	case before.IsObject() && after.IsObject():
		return appendMemberChanges(changes, field, before, after)
	case before.IsArray() && after.IsArray():
		if old, current := before.Array(), after.Array(); len(old) == len(current) {
			for i := range old {
				changes = appendChanges(changes, field+"["+strconv.Itoa(i)+"]", old[i], current[i])
			}
			return changes
		}
	}
	return append(changes, Change{field, json.RawMessage(before.Raw), json.RawMessage(after.Raw)})
}

func appendMemberChanges(changes []Change, field string, before, after gjson.Result) []Change {
	if field != "" {
		field += "."
	}
	old, current := before.Map(), after.Map()
	for _, object := range []gjson.Result{before, after} {
		for key := range object.ForEach {
			changes = appendChanges(changes, field+key.Str, old[key.Str], current[key.Str])
			delete(old, key.Str)
			delete(current, key.Str)
		}
	}
	return changes
}
