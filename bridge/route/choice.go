package route

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/expression"
)

// The words that documentId and version take in place of a template.
const (
	idFromPosition    = "position"
	idFromKey         = "key"
	idFromEngine      = "engine"
	versionFromOffset = "offset"
)

// choice is one of a few words, or a template.
type choice struct {
	word     string
	template *expression.Template
}

func (c *choice) read(data []byte, words ...string) (err error) {
	text := strings.TrimSpace(gjson.ParseBytes(data).Str)
	if strings.HasPrefix(text, "$") && !strings.Contains(text, "{{") {
		text = "{{ " + text + " }}"
	}
	if strings.Contains(text, "{{") {
		c.template, err = expression.CompileTemplate(text)
		return err
	}
	if c.word = strings.ToLower(text); !slices.Contains(words, c.word) {
		return fmt.Errorf(`must be "%s" or a template such as "{{ $.field }}"`, strings.Join(words, `", "`))
	}
	return nil
}

type idRule struct {
	choice
	// fromIDField is set when the id is read from _id, which the engine refuses inside a body.
	fromIDField bool
}

func (r *idRule) UnmarshalJSON(data []byte) error {
	if err := r.read(data, idFromPosition, idFromKey, idFromEngine); err != nil || r.template == nil {
		return err
	}
	if strings.Join(strings.Fields(r.template.String()), "") == "{{$key}}" {
		r.choice = choice{word: idFromKey}
	} else {
		r.fromIDField = slices.ContainsFunc(r.template.Reads(), func(keys []string) bool { return len(keys) > 0 && keys[0] == "_id" })
	}
	return nil
}

type versionRule struct{ choice }

func (r *versionRule) UnmarshalJSON(data []byte) error { return r.read(data, versionFromOffset) }

// script is written as its source, or as an object with source and params.
type script pipeline.Script

func (s *script) UnmarshalJSON(data []byte) error {
	var long struct {
		Source string      `json:"source"`
		Lang   string      `json:"lang" enum:"painless"`
		Params conf.Object `json:"params"`
	}
	if value := gjson.ParseBytes(data); value.Type == gjson.String {
		long.Source = value.Str
	} else if err := conf.Decode(data, &long); err != nil {
		return err
	}
	if long.Source == "" {
		return errors.New(`has no source; write one such as "ctx._source.count += params.doc.count"`)
	}
	if gjson.GetBytes(long.Params, "doc").Exists() {
		return errors.New("params.doc is where the message goes; give your parameter another name")
	}
	*s = script{Source: long.Source, Params: string(long.Params)}
	return nil
}
