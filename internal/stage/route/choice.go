package route

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/tidwall/gjson"
)

// The words that documentId and version take in place of a template.
const (
	idFromPosition    = "position"
	idFromKey         = "key"
	idFromKeyText     = "keyText"
	idFromKeyNumber   = "keyNumber"
	idFromEngine      = "engine"
	versionFromOffset = "offset"
	versionNone       = "none"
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
	i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
	if i < 0 {
		return fmt.Errorf(`must be "%s" or a template such as "{{ $.field }}"`, strings.Join(words, `", "`))
	}
	c.word = words[i]
	return nil
}

type idRule struct {
	choice
	// fromIDField is set when the id is read from _id, which the engine refuses inside a body.
	fromIDField bool
	// passes is set when each record has an id of its own.
	passes bool
}

func (r *idRule) readsKey() bool {
	return r.word == idFromKey || r.word == idFromKeyText || r.word == idFromKeyNumber
}

// fromKey returns the id for a key, as Kafka has it and decoded, or "" for an empty one.
func (r *idRule) fromKey(raw, decoded []byte) (string, error) {
	switch r.word {
	case idFromKeyText:
		return docid.Fit(string(raw)), nil
	case idFromKeyNumber:
		return docid.FromNumber(raw)
	default:
		return docid.FromKey(decoded), nil
	}
}

func (r *idRule) equal(other *idRule) bool {
	return r != nil && other != nil && r.word == other.word && (r.template == nil || r.template.String() == other.template.String())
}

// uses reports whether a template, which may be nil, names a variable.
func uses(template *expression.Template, variable string) bool {
	return template != nil && template.Uses(variable)
}

// passes reports whether a template, which may be nil, differs from record to record.
func passes(template *expression.Template) bool {
	return uses(template, "$offset") || uses(template, "$timestamp")
}

func (r *idRule) UnmarshalJSON(data []byte) error {
	if err := r.read(data, idFromPosition, idFromKey, idFromKeyText, idFromKeyNumber, idFromEngine); err != nil || r.template == nil {
		return err
	}
	if strings.Join(strings.Fields(r.template.String()), "") == "{{$key}}" {
		r.choice = choice{word: idFromKey}
	} else {
		// After ??, the position only stands in for a missing id.
		r.passes = passes(r.template) && !strings.Contains(r.template.String(), "??")
		r.fromIDField = slices.ContainsFunc(r.template.Reads(), func(keys []string) bool { return len(keys) > 0 && keys[0] == "_id" })
	}
	return nil
}

type versionRule struct{ choice }

func (r *versionRule) UnmarshalJSON(data []byte) error {
	return r.read(data, versionFromOffset, versionNone)
}

func (r *versionRule) isNone() bool { return r != nil && r.word == versionNone }

// givesVersions is false for no rule, which leaves the versions to the sink.
func (r *versionRule) givesVersions() bool { return r != nil && !r.isNone() }

// script is written as its source, or as an object with source and params.
type script struct {
	pipeline.Script
	setsOp bool
}

// opVariable is how a script deletes its document, or has nothing written.
var opVariable = regexp.MustCompile(`ctx\s*(\.\s*op\b|\[\s*['"]op['"])`)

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
	*s = script{pipeline.Script{Source: long.Source, Params: string(long.Params)}, opVariable.MatchString(long.Source)}
	return nil
}
