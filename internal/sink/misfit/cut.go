package misfit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/tidwall/gjson"
)

// Cut returns a valid object without its misfits, every other byte as it was, and the text of each
// misfit for searching.
func Cut(body string, misfits []Misfit) (kept string, texts []string) {
	rest, from := make([]byte, 0, len(body)), 0
	for _, m := range misfits {
		rest = append(rest, body[from:m.start]...)
		after := strings.TrimLeft(body[m.end:], space)
		if from = len(body) - len(after); after[0] == ',' {
			from++
		} else {
			rest = bytes.TrimSuffix(bytes.TrimRight(rest, space), []byte(","))
		}
		texts = append(texts, jsonscan.Words(body[m.start:m.end]))
	}
	return string(append(rest, body[from:]...)), texts
}

const space = " \t\r\n"

// Values lists what the misfits hold as path=value, up to a number of entries and a length of each.
func Values(body string, misfits []Misfit, most, maxBytes int) (pairs []string) {
	var add func(path string, value gjson.Result, depth int)
	add = func(path string, value gjson.Result, depth int) {
		if value.Type == gjson.JSON && depth < defaultDepth && len(path) < maxBytes {
			for key, member := range value.ForEach {
				switch {
				case len(pairs) == most:
					return
				case key.Type == gjson.String:
					add(path+"."+key.Str, member, depth+1)
				default:
					add(path, member, depth+1)
				}
			}
		} else if text := jsonedit.Text(value.Raw); value.Type != gjson.JSON && value.Type != gjson.Null && len(path)+len(text) < maxBytes {
			if pair := path + "=" + text; len(pairs) < most && !slices.Contains(pairs, pair) {
				pairs = append(pairs, pair)
			}
		}
	}
	for _, m := range misfits {
		for _, value := range gjson.Parse("{" + body[m.start:m.end] + "}").ForEach {
			add(m.Path, value, 0)
			break // Path is only that of the first in a run
		}
	}
	return pairs
}
