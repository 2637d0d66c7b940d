package transform

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// SetField returns body, a JSON object, with the field at a dotted path set to value. It creates the
// objects on the way, and every other field keeps its place and its digits. The value is a
// gjson.Result, or anything that encoding/json can write.
//
// Adding a field at the top level costs one copy, and body is then not checked.
func SetField(body, path string, value any) (string, error) {
	text, err := jsonOf(value)
	if err != nil {
		return "", fmt.Errorf("set field %q: %w", path, err)
	}
	if canAppend(body, path) {
		return body[:len(body)-1] + `,"` + path + `":` + text + "}", nil
	}

	keys := strings.Split(path, ".")
	if slices.Contains(keys, "") || strings.Contains(path, "*") {
		return "", fmt.Errorf("set field %q: a path is names with dots between them, and no *", path)
	}
	if body, _, err = jsonscan.Object(body); err != nil {
		return "", fmt.Errorf("set field %q: the body is %w", path, err)
	}
	object := jsonedit.Parse(body)
	if err := object.Replace(jsonedit.NewPath(keys...), text); err != nil {
		return "", fmt.Errorf("set %w", err)
	}
	return object.JSON(), nil
}

func jsonOf(value any) (string, error) {
	switch value := value.(type) {
	case string:
		return jsonedit.Quote(value), nil
	case gjson.Result:
		if value.Raw == "" {
			return jsonOf(value.Value())
		}
		// gjson.Parse checks nothing, so what follows a value in its text could become a field of the body.
		text, _, err := jsonscan.Value(value.Raw)
		if err != nil {
			return "", fmt.Errorf("the value is %w", err)
		}
		return text, nil
	}
	text, err := json.Marshal(value)
	return string(text), err
}

// canAppend reports whether name needs no escape, and body has members of which none can be that name.
func canAppend(body, name string) bool {
	unusual := func(r rune) bool { return r < '-' || r > 'z' || r == '.' || r == '/' || r == '\\' }
	return name != "" && !strings.ContainsFunc(name, unusual) &&
		strings.HasPrefix(body, `{"`) && strings.HasSuffix(body, "}") &&
		!strings.Contains(body, `"`+name) && !strings.Contains(body, `\u00`)
}
