package filter

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

type translateFilter struct {
	common
	rewriting
	Dictionary     conf.Object     `json:"dictionary"`
	DictionaryPath string          `json:"dictionaryPath"`
	Regex          bool            `json:"regex"`
	Fallback       json.RawMessage `json:"fallback"`

	values map[string]string
	// patterns are the keys in their order, if they are regular expressions.
	patterns []*regexp.Regexp
	fallback string
}

// entry is a key of a dictionary, and its value as JSON.
type entry struct{ key, value string }

func (f *translateFilter) prepare(problems *conf.Problems) {
	f.check(problems)
	var (
		option  = "dictionary"
		entries []entry
		err     error
	)
	switch {
	case (f.Dictionary == nil) == (f.DictionaryPath == ""):
		err = errors.New(`give either a dictionary, such as {"404": "Not Found"}, or a dictionaryPath`)
	case f.Dictionary != nil:
		entries, err = jsonEntries(f.Dictionary)
	default:
		option = "dictionaryPath"
		entries, err = readDictionary(f.DictionaryPath)
	}
	problems.Merge(option, err)
	f.values = make(map[string]string, len(entries))
	for _, e := range entries {
		if f.values[e.key] = e.value; f.Regex {
			pattern, err := regexp.Compile(e.key)
			problems.Merge(option, err)
			f.patterns = append(f.patterns, pattern)
		}
	}
	if f.Fallback != nil {
		f.fallback = jsonOption(problems, "fallback", f.Fallback)
	}
}

func (f *translateFilter) files() []string {
	if f.DictionaryPath == "" {
		return nil
	}
	return []string{f.DictionaryPath}
}

func readDictionary(path string) (entries []entry, err error) {
	readers := map[string]func([]byte) ([]entry, error){".json": jsonEntries, ".csv": csvEntries, ".yaml": yamlEntries, ".yml": yamlEntries}
	read, known := readers[strings.ToLower(filepath.Ext(path))]
	if !known {
		return nil, errors.New("must end in .json, .csv, .yaml or .yml, which tells the file's format")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if entries, err = read(bytes.TrimPrefix(data, []byte("\uFEFF"))); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return entries, nil
}

func jsonEntries(data []byte) (entries []entry, err error) {
	object, _, err := jsonscan.Value(string(data))
	if err != nil {
		return nil, err
	}
	if !jsonedit.IsObject(object) {
		return nil, fmt.Errorf("must be an object, not %s", conf.Describe(gjson.Parse(object)))
	}
	for key, value := range jsonedit.Parse(object).Members {
		entries = append(entries, entry{key, value})
	}
	return entries, nil
}

func csvEntries(data []byte) (entries []entry, err error) {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.FieldsPerRecord = 2
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%w; each row must be a key and a value", err)
	}
	for _, row := range rows {
		entries = append(entries, entry{row[0], jsonedit.Quote(row[1])})
	}
	return entries, nil
}

func yamlEntries(data []byte) (entries []entry, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("must hold lines of key: value")
	}
	for nodes := document.Content[0].Content; len(nodes) > 1; nodes = nodes[2:] {
		value, err := yamlAsJSON(nodes[1])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", nodes[1].Line, err)
		}
		entries = append(entries, entry{nodes[0].Value, value})
	}
	return entries, nil
}

// yamlAsJSON keeps a plain value as it is written, so that 007 does not become 7.
func yamlAsJSON(node *yaml.Node) (string, error) {
	if node.Kind == yaml.ScalarNode {
		if node.Tag != "!!str" && gjson.Valid(node.Value) {
			return node.Value, nil
		}
		return jsonedit.Quote(node.Value), nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return "", err
	}
	text, err := json.Marshal(value)
	return string(text), err
}

func (f *translateFilter) apply(r *run) error {
	return f.derive(&r.doc, func(value string) (string, error) {
		return jsonedit.MapLeaves(value, func(leaf string) string {
			translated := cmp.Or(f.lookUp(jsonedit.Text(leaf)), f.fallback)
			if translated == "" && (f.Target.IsRoot() || f.Target.Equal(f.Field)) {
				return leaf
			}
			return translated
		}), nil
	})
}

func (f *translateFilter) lookUp(text string) string {
	if !f.Regex {
		return f.values[text]
	}
	for _, pattern := range f.patterns {
		if pattern.MatchString(text) {
			return f.values[pattern.String()]
		}
	}
	return ""
}
