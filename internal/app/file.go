package app

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// File is a config.json that has been read. New checks it, since what it needs depends on the options.
type File struct {
	// pipelines has one config with no name if the file lists none.
	pipelines []Config
	// clashes lists the mistakes in the list itself.
	clashes conf.Problems
}

const maxPipelines = 256

// LoadConfig reads a config file; see ParseConfig.
func LoadConfig(path string) (File, error) {
	data, err := readConfig(path)
	if err != nil {
		return File{}, err
	}
	return ParseConfig(data)
}

func readConfig(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, conf.Problems{{Message: fmt.Sprintf("%v; copy config.json.example, or name the file with --config", err)}}
	}
	return data, nil
}

// ParseConfig reads the text of a config. It fails only on a syntax error, with a conf.Problems:
// New reports all other mistakes together.
func ParseConfig(data []byte) (File, error) {
	parsed, err := conf.Parse(data)
	if parsed.JSON == nil {
		return File{}, err
	}
	unfilled, _ := errors.AsType[conf.Problems](err)
	root := gjson.ParseBytes(parsed.JSON)
	list, top := conf.Cut(root, "pipelines")
	if list.Type == gjson.Null {
		return File{pipelines: []Config{newConfig("", "", conf.Overlay{JSON: parsed.JSON}, parsed.Included, unfilled)}}, nil
	}
	var f File
	entries := list.Array()
	if list.Type != gjson.JSON || len(entries) == 0 || len(entries) > maxPipelines {
		f.clashes.Add("pipelines", `must be a list of 1 to %d pipelines, as in [{"name": "orders", "sourceConfig": {...}}]`, maxPipelines)
		return f, nil
	}
	for i, entry := range entries {
		path := "pipelines"
		if list.IsArray() {
			path = fmt.Sprintf("pipelines[%d]", i)
		}
		if !entry.IsObject() {
			f.clashes.Add(path, "must be an object in braces, not %s", conf.Describe(entry))
			continue
		}
		name, parts := conf.Cut(entry, "name")
		f.add(newConfig(strings.TrimSpace(name.String()), path, conf.LayOver(top, parts, path, mergeRule), parsed.Included, unfilled))
	}
	var letterTopics []string
	for _, c := range f.pipelines {
		letterTopics = append(letterTopics, c.file.Sink.DeadLetter.Topic)
	}
	letterTopics = slices.Compact(slices.Sorted(slices.Values(letterTopics)))
	for i := range f.pipelines {
		f.pipelines[i].letterTopics = letterTopics
	}
	return f, nil
}

// newConfig reads the pipeline that was written at path. It leaves out the mistakes of the others.
func newConfig(name, path string, text conf.Overlay, included []conf.Include, unfilled conf.Problems) Config {
	c := Config{name: name, path: path, text: text, file: defaults(), included: included}
	for _, problem := range unfilled {
		if problem.Pipeline = name; c.concerns(problem.Path) {
			c.unread = append(c.unread, problem)
		}
	}
	c.unread.Merge("", c.locate(conf.Decode(text.JSON, &c.file)))
	return c
}

// concerns is false for a place in the file that belongs to another pipeline.
func (c *Config) concerns(setting string) bool {
	setting = strings.ToLower(setting)
	return c.path == "" || !strings.HasPrefix(setting, "pipelines") || strings.HasPrefix(setting, c.path)
}

// includedFiles lists the files that the filters name, and each ${file:path} in a setting for which by is true.
func (c *Config) includedFiles(by func(setting string) bool) []string {
	files := slices.Clone(c.file.Transform.Filters.Files())
	for _, include := range c.included {
		if by(include.Setting) {
			files = append(files, include.File)
		}
	}
	return files
}

var pipelineName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`)

func (f *File) add(c Config) {
	switch {
	case c.name == "":
		f.clashes.Add(c.path+".name", `is missing; name the pipeline, such as "orders"`)
	case !pipelineName.MatchString(c.name):
		f.clashes.Add(c.path+".name", "must be up to 63 letters, digits, dots, dashes and underscores, and begin with a letter or a digit")
		c.name = ""
	case f.find(c.name) >= 0:
		f.clashes.Add(c.path+".name", "%q is the name of %s too; give each pipeline its own", c.name, f.pipelines[f.find(c.name)].path)
	}
	if i := slices.IndexFunc(f.pipelines, func(other Config) bool { return other.group() == c.group() }); i >= 0 && c.group() != "" {
		f.clashes = append(f.clashes, conf.Problem{Pipeline: c.name, Path: c.text.Written("sourceConfig.group.id"), Message: fmt.Sprintf(
			"%q is the group of pipeline %s too; give each pipeline a group.id of its own", c.group(), f.pipelines[i].name)})
	}
	f.pipelines = append(f.pipelines, c)
}

func (f *File) find(name string) int {
	return slices.IndexFunc(f.pipelines, func(c Config) bool { return c.name != "" && strings.EqualFold(c.name, strings.TrimSpace(name)) })
}

// locate gives the mistakes in err their pipeline, and the place where the setting was written.
func (c *Config) locate(err error) error {
	problems, ok := errors.AsType[conf.Problems](err)
	if !ok || c.path == "" {
		return err
	}
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Pipeline, problems[i].Path = c.name, c.text.Written(problems[i].Path)
	}
	return problems
}

// pipelineList is met in decoding only where ParseConfig has not taken it out.
type pipelineList struct{}

func (*pipelineList) UnmarshalJSON([]byte) error {
	return errors.New("belongs at the top of the file, once; put all pipelines in that list")
}

// passedOn matches the objects that go to the engine as they are, whose keys differ by letter case.
var passedOn = regexp.MustCompile(`^sinkconfig/(index(settings|mappings|templates)|lifecyclepolicies)/.+/|^transformconfig/[^/]+/index(settings|mappings)/|/script/params/`)

// mergeRule says how a pipeline's setting meets the top's. Settings that exclude each other, or that are
// halves of one login, share a slot.
func mergeRule(parent, key string) (string, conf.Merge) {
	if passedOn.MatchString(parent) {
		return key, conf.ByKey
	}
	key = strings.ToLower(key)
	if parent == "sourceconfig/" {
		return broker.Slot(key), conf.ByKey
	}
	if strings.HasSuffix(parent, "/tls/") && slices.Contains([]string{"cert", "key", "pfx", "passphrase"}, key) {
		return "cert", conf.Whole
	}
	switch parent + key {
	case "transformconfig/filters":
		return key, conf.After
	case "sinkconfig/auth", "sinkconfig/httpauth", "sinkconfig/aws", "sourceconfig/schemaregistry/auth":
		return "auth", conf.Whole
	case "sinkconfig/node", "sinkconfig/nodes", "sinkconfig/host", "sinkconfig/hosts", "sinkconfig/cloud":
		return "node", conf.Whole
	case "sinkconfig/ssl":
		return "tls", conf.ByKey
	case "sinkconfig/deadletter/topic":
		return "index", conf.Whole
	default:
		return key, conf.ByKey
	}
}
