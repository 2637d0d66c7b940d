package filter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// filter is one type of filter. Its exported fields are its options.
type filter interface {
	settings() *common
	// prepare checks the options and compiles them.
	prepare(problems *conf.Problems)
	// apply edits the run's document. After an error, the document may be half edited.
	apply(r *run) error
	effect() effect
}

// filterTypes returns each type's options, with their defaults.
func filterTypes() map[string]filter {
	lenient := optional{IgnoreMissing: true}
	message := jsonedit.NewPath("message")
	parser := extraction{optional: lenient, Source: message, Overwrite: overwriting{all: true}}
	rewriter := rewriting{derivation: derivation{optional: lenient}}
	return map[string]filter{
		"append":    &appendFilter{},
		"block":     &blockFilter{},
		"convert":   &convertFilter{optional: lenient},
		"csv":       &csvFilter{extraction: parser, Separator: ",", Quote: `"`},
		"date":      &dateFilter{derivation: derivation{optional: lenient}, Formats: []string{"ISO8601"}, OutputFormat: "ISO8601", Timezone: "UTC"},
		"debezium":  &debeziumFilter{},
		"dedot":     &dedotFilter{Separator: "_"},
		"dissect":   &dissectFilter{extraction: parser},
		"drop":      &dropFilter{},
		"exclude":   &excludeFilter{},
		"explode":   &explodeFilter{optional: lenient, Source: message},
		"fail":      &failFilter{Message: "the message matches the filter's condition"},
		"grok":      &grokFilter{extraction: extraction{Source: message}, NamedCapturesOnly: true, BreakOnFirstPattern: true},
		"json":      &jsonFilter{optional: lenient, Source: message},
		"keep":      &keepFilter{},
		"kv":        &kvFilter{extraction: parser, FieldSplit: " ", ValueSplit: "=", IncludeBrackets: true},
		"mask":      &maskFilter{},
		"rename":    &renameFilter{optional: lenient},
		"replace":   &replaceFilter{rewriting: rewriter},
		"split":     &splitFilter{derivation: derivation{optional: lenient}},
		"syslog":    &syslogFilter{extraction: parser, Timezone: "UTC"},
		"translate": &translateFilter{rewriting: rewriter},
		"urldecode": &urldecodeFilter{rewriting: rewriter},
	}
}

// common holds the options that every filter has.
type common struct {
	Type          string          `json:"type"`
	Name          string          `json:"name"`
	If            *string         `json:"if"`
	Invert        bool            `json:"invert"`
	IgnoreFailure bool            `json:"ignoreFailure"`
	WithOnFailure json.RawMessage `json:"withOnFailure"`
	Resume        bool            `json:"resume"`
	Secret        *bool           `json:"secret"`

	site
	condition *expression.Condition
	onFailure []filter
	// does is the filter's effect in its chain.
	does effect
}

// site is where a filter, or a list of them, stands in the config.
type site struct {
	path string
	// handlers counts the withOnFailure chains around it.
	handlers int
	// block is the one that it is a member of, if any, and inElse tells the branch.
	block  *common
	inElse bool
}

func (s site) scope() expression.Scope { return expression.Scope{Failure: s.handlers > 0} }

func (c *common) settings() *common { return c }

// tidies reports whether what the filter removes is no secret.
func (c *common) tidies() bool { return c.Secret != nil && !*c.Secret }

func hides(f filter) bool { return len(f.effect().secrets) > 0 && !f.settings().tidies() }

// catcher returns the filter, or else the nearest block around it, that says what follows a failure.
func (c *common) catcher() *common {
	if c == nil || c.IgnoreFailure || len(c.onFailure) > 0 {
		return c
	}
	return c.block.catcher()
}

// optional is for the filters that have nothing to do when their field is missing.
type optional struct {
	IgnoreMissing bool `json:"ignoreMissing"`
}

func (o optional) missing(field jsonedit.Path) error {
	if o.IgnoreMissing {
		return nil
	}
	return fmt.Errorf("field %q is missing", field)
}

// compileList compiles the filters at a site, and puts each block's members after it. The paths of
// its problems are relative to the site.
func compileList(data []byte, at site, problems *conf.Problems) []filter {
	list := gjson.ParseBytes(data)
	if list.Type != gjson.JSON && list.Type != gjson.Null {
		problems.Add("", `must be a list of filters, each written out as in [{"type": "drop"}]`)
		return nil
	}
	var filters []filter
	for i, options := range list.Array() {
		index, own := fmt.Sprintf("[%d]", i), at
		own.path += index
		f, err := compileFilter(options, own)
		if problems.Merge(index, err); f != nil {
			filters = append(filters, f)
		}
		if block, ok := f.(*blockFilter); ok {
			filters = append(filters, block.members...)
		}
	}
	return filters
}

func compileFilter(options gjson.Result, at site) (filter, error) {
	f, typeName, err := newFilter(options)
	if err != nil {
		return nil, err
	}
	var problems, later, nested conf.Problems
	problems.Merge("", conf.Decode([]byte(options.Raw), f))
	c := f.settings()
	c.Type, c.Name, c.site = typeName, cmp.Or(c.Name, typeName), at
	if c.If != nil {
		c.condition, err = c.scope().Condition(*c.If)
		later.Merge("if", err)
	} else if c.Invert {
		later.Add("invert", "has no condition to invert; add an if, or remove it")
	}
	f.prepare(&later)
	if c.Secret != nil && len(problems)+len(later) == 0 && len(f.effect().secrets) == 0 {
		later.Add("secret", "is only for the filters that hide values: mask, exclude, keep, and append with overwrite")
	}
	c.onFailure = compileList(c.WithOnFailure, site{path: at.path + ".withOnFailure", handlers: at.handlers + 1}, &nested)
	if later.Merge("withOnFailure", nested.Err()); c.Resume && len(c.onFailure)+len(nested) == 0 {
		later.Add("resume", "goes on after withOnFailure, and there is none; add one, or set ignoreFailure")
	}
	problems.Merge("", later.Err())
	return f, problems.Err()
}

func newFilter(options gjson.Result) (f filter, typeName string, err error) {
	if !options.IsObject() {
		return nil, "", fmt.Errorf(`must be a filter written out as in {"type": "drop"}, not %s`, conf.Describe(options))
	}
	var written string
	for key, value := range options.ForEach {
		if strings.EqualFold(key.Str, "type") {
			written = value.String()
		}
	}
	// FilePulse names a filter by its class, such as io.streamthoughts.kafka.connect.filepulse.filter.GrokFilter.
	typeName = strings.ToLower(strings.TrimSpace(written[strings.LastIndex(written, ".")+1:]))
	typeName = strings.TrimSuffix(typeName, "filter")
	types := filterTypes()
	if f, ok := types[typeName]; ok {
		return f, typeName, nil
	}
	var problems conf.Problems
	if names := slices.Sorted(maps.Keys(types)); written == "" {
		problems.Add("type", "is missing; use one of %s", strings.Join(names, ", "))
	} else {
		problems.Add("type", "unknown filter %q; %s", written, conf.Suggest(typeName, names))
	}
	return nil, "", problems
}

// fieldList is a list of fields, which FilePulse writes as one text with commas.
type fieldList []jsonedit.Path

func (l *fieldList) UnmarshalJSON(data []byte) error {
	var (
		entries  []string
		problems conf.Problems
	)
	problems.Merge("", conf.Decode(data, &entries))
	for i, entry := range entries {
		if len(problems) > 0 && entry == "" {
			continue
		}
		for _, name := range splitOutsideBrackets(entry) {
			path, err := jsonedit.ParsePath(name)
			problems.Merge(fmt.Sprintf("[%d]", i), err)
			*l = append(*l, path)
		}
	}
	return problems.Err()
}

func splitOutsideBrackets(text string) []string {
	inBrackets := false
	names := strings.FieldsFunc(text, func(r rune) bool {
		inBrackets = r == '[' || inBrackets && r != ']'
		return r == ',' && !inBrackets
	})
	if len(names) == 0 {
		return []string{text}
	}
	return names
}

func (l fieldList) has(field jsonedit.Path) bool { return slices.ContainsFunc(l, field.Equal) }

// requireFields checks a list that must not be empty.
func requireFields(problems *conf.Problems, fields fieldList) {
	if len(fields) == 0 {
		problems.Add("fields", `is missing; list the fields, as in ["user.ssn"]`)
	}
}

// requireField checks an option that must name exactly one field.
func requireField(problems *conf.Problems, option string, field jsonedit.Path) {
	if field.IsRoot() {
		problems.Add(option, `is missing; name a field, such as "user.name"`)
	}
	refuseWildcard(problems, option, field)
}

func refuseWildcard(problems *conf.Problems, option string, field jsonedit.Path) {
	if field.HasWildcard() {
		problems.Add(option, "must name one field, so it cannot hold a *")
	}
}
