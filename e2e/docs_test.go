package e2e

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/testca"
)

var (
	configPart  = regexp.MustCompile(`(?m)(?:^\s*|")(?:source|transform|sink)Config"?\s*:`)
	fencedBlock = regexp.MustCompile("(?ms)^[ \t]*```(jsonc?|ya?ml)\\b[^\n]*\n(.*?)^[ \t]*```")
	// outsideValue finds what a config takes from its machine: a variable without a default, or a file.
	outsideValue = regexp.MustCompile(`\$?\$\{(?:file:[^}]+|\w+)\}|"[^"\s$]+\.(?:pem|crt|key|avsc|proto)"\s*:?`)
	opensObject  = regexp.MustCompile(`^(?:\s|//.*)*\{`)
)

// shownConfig is a config that the project shows its users.
type shownConfig struct {
	where, text string
	// partial is set where the text may leave out what every config has.
	partial bool
}

func TestEveryConfigInTheDocsIsValid(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../*.md")
	paths = append(paths, "../config.json.example")
	for _, folder := range []string{"../docs", "../examples", "../deploy"} {
		if err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, path)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	supply, checked := supplier(t), 0
	for _, path := range paths {
		for _, config := range configsIn(t, path) {
			checked++
			if err := config.validate(supply); err != nil {
				t.Errorf("%s:\n%v", config.where, err)
			}
		}
	}
	if checked < len(configExamples()) {
		t.Errorf("only %d configs were found", checked)
	}
	t.Logf("%d configs", checked)
}

func TestTheDocsCheckFindsAMistake(t *testing.T) {
	t.Parallel()
	page := filepath.Join(t.TempDir(), "page.md")
	text := "```jsonc\n\"sinkConfig\": { \"defaultIndx\": \"${NAME}\" }\n```\n```yaml\nconfig:\n  sinkConfig:\n    defaultIndx: a\n```\n"
	if err := os.WriteFile(page, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	configs := configsIn(t, page)
	if len(configs) != 2 {
		t.Fatalf("found %v", configs)
	}
	for _, config := range configs {
		if err := config.validate(supplier(t)); err == nil || !strings.Contains(err.Error(), "defaultIndx") {
			t.Errorf("%s: got %v", config.where, err)
		}
	}
}

func configsIn(t *testing.T, path string) (configs []shownConfig) {
	t.Helper()
	text := textOfFile(t, path)
	switch extension := filepath.Ext(path); {
	case !configPart.MatchString(text):
	case extension == ".json" || extension == ".example":
		return []shownConfig{{where: path, text: text}}
	case extension == ".yaml" && filepath.Base(filepath.Dir(path)) != "templates":
		return configsInYAML(t, path, text)
	case extension == ".md":
		for _, at := range fencedBlock.FindAllStringSubmatchIndex(text, -1) {
			where, block := path+":"+strconv.Itoa(1+strings.Count(text[:at[0]], "\n")), text[at[4]:at[5]]
			switch {
			case !configPart.MatchString(block):
			case text[at[2]] == 'y':
				configs = append(configs, configsInYAML(t, where, block)...)
			case opensObject.MatchString(block):
				configs = append(configs, shownConfig{where, block, true})
			default:
				configs = append(configs, shownConfig{where, "{" + block + "}", true})
			}
		}
	}
	return configs
}

// configsInYAML finds the configs that are written as YAML, and those held as text.
func configsInYAML(t *testing.T, where, text string) (configs []shownConfig) {
	t.Helper()
	var search func(gjson.Result)
	search = func(value gjson.Result) {
		switch {
		case value.Type == gjson.String && configPart.MatchString(value.Str):
			configs = append(configs, shownConfig{where: where, text: value.Str})
		case value.Get("sourceConfig").Exists() || value.Get("transformConfig").Exists() || value.Get("sinkConfig").Exists():
			configs = append(configs, shownConfig{where, value.Raw, true})
		case value.Type == gjson.JSON:
			for _, inner := range value.ForEach {
				search(inner)
			}
		}
	}
	for document := range strings.SplitSeq(text, "\n---") {
		converted, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatalf("%s: %v", where, err)
		}
		search(gjson.ParseBytes(converted))
	}
	return configs
}

// supplier returns a function that gives a fitting value for a match of outsideValue.
func supplier(t *testing.T) func(string) string {
	t.Helper()
	identity := testca.New(t, "docs")
	schemas := filepath.Join("..", "internal", "stage", "decode", "testdata")
	return func(found string) string {
		name := strings.ToLower(strings.Trim(found, "${}\" \t\r\n"))
		has := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(name) }
		value := "a-value-long-enough-for-any-secret"
		switch {
		case strings.HasPrefix(found, "$$") || strings.HasSuffix(found, ":"):
			return found
		case has(`\.key$|key\.pem$`):
			value = identity.KeyFile
		case has(`\.(pem|crt)$|(^|_)ca(_|$)`):
			value = identity.CertFile
		case has(`\.avsc$`):
			value = filepath.Join(schemas, "sale-v1.avsc")
		case has(`\.proto$`):
			value = filepath.Join(schemas, "common", "party.proto")
		case has(`cloud_id$`):
			value = "docs:" + base64.StdEncoding.EncodeToString([]byte("localhost$engine$kibana"))
		case has(`(url|node)s?$`):
			value = "https://localhost:9200"
		case has(`(brokers?|servers)$`):
			value = "localhost:9092"
		}
		if found[0] == '"' {
			return strconv.Quote(value)
		}
		return value
	}
}

func (c shownConfig) validate(supply func(string) string) (err error) {
	text := []byte(outsideValue.ReplaceAllStringFunc(c.text, supply))
	if c.partial {
		if text, err = overMinimalConfig(text); err != nil {
			return err
		}
	}
	config, err := app.ParseConfig(text)
	if err == nil {
		_, err = app.New(config, app.Options{}, app.Topics)
	}
	return err
}

// overMinimalConfig adds the required settings that a config has under none of their names.
func overMinimalConfig(text []byte) ([]byte, error) {
	// Parsing would undo the escape of a literal ${, which the second parse needs too.
	file, err := conf.Parse([]byte(strings.ReplaceAll(string(text), "$${", "$$${")))
	if err != nil {
		return nil, err
	}
	if gjson.GetBytes(file.JSON, "pipelines").Exists() { // such a config is shown whole
		return text, nil
	}
	var parts map[string]map[string]json.RawMessage
	if err := json.Unmarshal(file.JSON, &parts); err != nil {
		return nil, err
	}
	for _, required := range []struct{ part, names, value string }{
		{"sourceConfig", "bootstrap.servers metadata.broker.list", `"localhost:9092"`},
		{"sourceConfig", "group.id", `"kebridge"`},
		{"sourceConfig", "topics", `["orders"]`},
		{"sinkConfig", "node nodes host hosts cloud", `"https://localhost:9200"`},
		{"sinkConfig", "defaultIndex", `"messages"`},
	} {
		if parts[required.part] == nil {
			parts[required.part] = make(map[string]json.RawMessage)
		}
		names, part := strings.Fields(required.names), parts[required.part]
		if !slices.ContainsFunc(names, func(name string) bool { return part[name] != nil }) {
			part[names[0]] = json.RawMessage(required.value)
		}
	}
	return json.Marshal(parts)
}
