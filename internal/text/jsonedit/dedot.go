package jsonedit

import (
	"errors"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// errKeysCollide means that two keys of one object would be the same.
var errKeysCollide = errors.New("two keys of one object would be the same")

// ReplaceDots replaces the dots in every key of a value, at any depth, in one pass.
func ReplaceDots(value, separator string) (string, error) {
	type openObject struct {
		firstKey int
		renamed  bool
	}
	var (
		edited []byte
		copied int
		keys   = make([]string, 0, 64)
		open   = make([]openObject, 0, 16)
	)
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '{':
			open = append(open, openObject{firstKey: len(keys)})
		case c == '}' && len(open) > 0:
			closed := open[len(open)-1]
			if closed.renamed && hasRepeats(keys[closed.firstKey:]) {
				return "", errKeysCollide
			}
			open, keys = open[:len(open)-1], keys[:closed.firstKey]
		case c == '"':
			end := stringEnd(value, i)
			if len(open) > 0 && strings.Contains(value[end:skipSeparators(value, end)], ":") {
				key := Text(value[i:end])
				if strings.Contains(key, ".") {
					key = strings.ReplaceAll(key, ".", separator)
					edited, copied = jsonscan.AppendString(append(edited, value[copied:i]...), key), end
					open[len(open)-1].renamed = true
				}
				keys = append(keys, key)
			}
			i = end - 1
		}
	}
	if edited == nil {
		return value, nil
	}
	return string(append(edited, value[copied:]...)), nil
}

func hasRepeats(keys []string) bool {
	distinct := make(map[string]struct{}, len(keys))
	for _, key := range keys {
		distinct[key] = struct{}{}
	}
	return len(distinct) < len(keys)
}
