package elastic

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"
	"github.com/tidwall/match"
	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
)

// This file has the dynamic templates of the indices that the bridge creates. Without them, the
// engine would take a field's type from its first value, and cut later values to fit.

// The mark and the mappings.
const (
	// markPath is where the mappings of an index say that the bridge created it.
	markPath       = "_meta.kebridge"
	mark           = `{"format":1}`
	templatePrefix = "kebridge_"

	// idPattern means the same to Go and to Java.
	idPattern = `(?i:(.*[_-])?ids?)|.*[a-z0-9]I[dD]s?`

	LongMapping     = `{"type":"long","coerce":false}`
	DoubleMapping   = `{"type":"double"}`
	detectedMapping = `{"type":"date",` + misfit.DetectedMark + `}`

	ownTemplates = `{"kebridge_timestamp":{"path_match":"` + timestampField + `","match_mapping_type":"long","mapping":{"type":"date"}}},` +
		`{"kebridge_ids":{"match_pattern":"regex","match":"` + idPattern + `","match_mapping_type":"long","mapping":` + LongMapping + `}},` +
		`{"kebridge_whole_numbers":{"match_mapping_type":"long","mapping":` + DoubleMapping + `}},` +
		`{"kebridge_fractions":{"match_mapping_type":"double","mapping":` + DoubleMapping + `}},` +
		`{"kebridge_dates":{"match_mapping_type":"date","mapping":` + detectedMapping + `}}`
)

var idName = regexp.MustCompile(`^(?:` + idPattern + `)$`)

// NamesID reports whether the last part of a field's path is like id, user_id or orderIds.
func NamesID(path string) bool { return idName.MatchString(path[strings.LastIndexByte(path, '.')+1:]) }

// dynamicTemplates are those of a mapping. Each is an object with one member, its name.
type dynamicTemplates struct {
	theirs []gjson.Result
	// ours is set if the bridge's are there too.
	ours bool
}

func dynamicTemplatesOf(mappings gjson.Result) (d dynamicTemplates) {
	for _, template := range mappings.Get("dynamic_templates").ForEach {
		if template.Get(templatePrefix + "*").Exists() {
			d.ours = true
		} else {
			d.theirs = append(d.theirs, template)
		}
	}
	return d
}

// withOurs puts the bridge's templates last, so that any of the user's wins.
func (d dynamicTemplates) withOurs() string {
	var list []string
	for _, template := range d.theirs {
		list = append(list, template.Raw)
	}
	return "[" + strings.Join(append(list, ownTemplates), ",") + "]"
}

// claim reports whether a template of the user's may map a new field, whose value has one of the given JSON types.
func (d dynamicTemplates) claim(path string, jsonTypes ...string) bool {
	name := path[strings.LastIndexByte(path, '.')+1:]
	return slices.ContainsFunc(d.theirs, func(template gjson.Result) bool {
		rule := template.Get("*").Map()
		has := func(option string, texts ...string) bool {
			return slices.ContainsFunc(rule[option].Array(), func(pattern gjson.Result) bool {
				return slices.ContainsFunc(texts, func(text string) bool {
					if rule["match_pattern"].Str != "regex" || strings.HasSuffix(option, "_type") {
						return match.Match(text, pattern.Str)
					}
					matches, err := regexp.MatchString(`^(?:`+pattern.Str+`)$`, text)
					return matches || err != nil && !strings.Contains(option, "unmatch") // Java reads more than Go
				})
			})
		}
		allows := func(option string, texts ...string) bool { return !rule[option].Exists() || has(option, texts...) }
		return allows("match", name) && allows("path_match", path) && allows("match_mapping_type", jsonTypes...) &&
			!has("unmatch", name) && !has("path_unmatch", path) && !has("unmatch_mapping_type", jsonTypes[0])
	})
}

// marked returns a JSON object whose mappings, at a path, say that they are the bridge's.
func (c *catalog) marked(body, path string) string {
	if c.config.DynamicMapping == dynamicByEngine || !misfit.ParseMapping(gjson.Get(body, path)).LeavesTypesOpen() {
		return body
	}
	return setRaw(body, path+"."+markPath, mark)
}

// completeTemplate gives an index template the kebridge field and the dynamic templates. An index that
// the engine makes from it, as in a rollover, is then right from its first document.
func (c *catalog) completeTemplate(template string) string {
	const path = "template.mappings"
	if template = c.marked(withField(template, path), path); gjson.Get(template, path+"."+markPath).Exists() {
		return setRaw(template, path+".dynamic_templates", dynamicTemplatesOf(gjson.Get(template, path)).withOurs())
	}
	return template
}

// setRaw leaves a malformed body as it is, for the engine to say what is wrong.
func setRaw(body, path, value string) string {
	if with, err := sjson.SetRaw(body, path, value); err == nil {
		return with
	}
	return body
}

// addTemplates gives an index of the bridge's its dynamic templates, before anything is written to it. They
// cannot come with the request that creates it: there they would hide those of a legacy index template.
// The caller holds the index's lock.
func (c *catalog) addTemplates(ctx context.Context, ix *index) *obstacle {
	v := ix.view
	if !v.marked || v.templates.ours || v.frozen || c.config.DynamicMapping == dynamicByEngine || !v.mapping.LeavesTypesOpen() {
		return nil
	}
	body := `{"dynamic_templates":` + v.templates.withOurs() + `}`
	if v.meta != "" {
		body = setRaw(body, "_meta", v.meta)
	}
	if blocked := c.putMapping(ctx, ix, setRaw(body, markPath, mark)); blocked != nil {
		return c.freeze(ix, blocked)
	}
	return nil
}

// putMapping changes the index that takes the writes, and looks at the result. The caller holds the index's lock.
func (c *catalog) putMapping(ctx context.Context, ix *index, body string) *obstacle {
	_, err := c.client.Call(ctx, esapi.IndicesPutMappingRequest{Index: []string{url.PathEscape(ix.name)}, Body: strings.NewReader(body), WriteIndexOnly: new(true)})
	if err == nil {
		err = c.describe(ctx, ix)
	}
	if err != nil {
		return &obstacle{"change the mapping of index " + ix.name, err}
	}
	return nil
}

// freeze leaves the types to the engine for a while, if the mapping cannot be changed. It returns any other obstacle.
func (c *catalog) freeze(ix *index, blocked *obstacle) *obstacle {
	if !blocked.isFinal() {
		return blocked
	}
	ix.view.frozen = true
	c.folded.Warn("cannot choose the types of new fields; status counts the values that suffer from it", ix.name,
		"index", ix.name, "reason", blocked.result().Cause.Reason)
	return nil
}
