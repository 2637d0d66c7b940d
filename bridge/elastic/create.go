package elastic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
)

// streamTemplatePriority is above that of the templates that Elasticsearch and its integrations ship.
const streamTemplatePriority = 250

// create makes a missing name as configured. Another instance getting there first is a success.
func (c *catalog) create(ctx context.Context, ix *index) *obstacle {
	if err := c.mayCreate(ix); err != nil {
		return &obstacle{err: err}
	}
	if blocked := c.install(ctx); blocked != nil {
		return blocked
	}
	var err error
	kind := "index"
	switch {
	case lists(c.config.DataStreams, ix.definition.Name):
		kind, err = "data stream", c.createDataStream(ctx, ix)
	case lists(c.config.WriteAliases, ix.definition.Name):
		kind, err = "write alias", c.createWriteAlias(ctx, ix)
	default:
		if err = c.createIndex(ctx, ix.name, definitionOf(ix, "")); reasonHas(err, "creates data streams only") {
			kind, err = "data stream", c.createDataStream(ctx, ix)
		}
	}
	if err == nil {
		c.log.Info("created a missing "+kind, "name", ix.name)
	} else if !reasonHas(err, "already exists") {
		return &obstacle{"create " + kind + " " + ix.name, err}
	}
	return nil
}

func reasonHas(err error, words string) bool {
	refused, ok := errors.AsType[*engine.Error](err)
	return ok && strings.Contains(refused.Reason, words)
}

// definitionOf returns an object with the index's settings and mappings, after any further members.
func definitionOf(ix *index, members string) string {
	return fmt.Sprintf(`{%s"settings":%s,"mappings":%s}`, members,
		cmp.Or(string(ix.definition.Settings), "{}"), cmp.Or(string(ix.definition.Mappings), "{}"))
}

func (c *catalog) createIndex(ctx context.Context, name, definition string) error {
	put := func(body string) error {
		_, err := c.call(ctx, esapi.IndicesCreateRequest{Index: url.PathEscape(name), Body: strings.NewReader(body)})
		return err
	}
	err := put(withField(definition, "mappings"))
	if isInvalid(err) && !reasonHas(err, "already exists") {
		return put(definition) // the definition may leave no room for the bridge's field
	}
	return err
}

// createDataStream gives the stream a template of its own if it has a definition, or if none matches.
func (c *catalog) createDataStream(ctx context.Context, ix *index) error {
	put := esapi.IndicesCreateDataStreamRequest{Name: url.PathEscape(ix.name)}
	if ix.definition.Settings == nil && ix.definition.Mappings == nil {
		if _, err := c.call(ctx, put); !reasonHas(err, "no matching index template") {
			return err
		}
	}
	template := fmt.Sprintf(`{"index_patterns":[%s],"data_stream":{},"priority":%d,"template":%s}`,
		jsonscan.AppendString(nil, ix.name), streamTemplatePriority, definitionOf(ix, ""))
	if err := c.installTemplate(ctx, "kebridge-"+ix.name, template); err != nil {
		return err
	}
	_, err := c.call(ctx, put)
	return err
}

var rolloverSuffix = regexp.MustCompile(`^-\d{6}$`)

// createWriteAlias points the alias at the latest index of its series, or at a new first one.
func (c *catalog) createWriteAlias(ctx context.Context, ix *index) error {
	series, err := c.call(ctx, esapi.IndicesGetSettingsRequest{Index: []string{url.PathEscape(ix.name) + "-*"}, Name: []string{"index.uuid"}})
	if err != nil {
		return err
	}
	var members []string
	for name := range series.Map() {
		if rolloverSuffix.MatchString(strings.TrimPrefix(name, ix.name)) {
			members = append(members, name)
		}
	}
	alias := jsonscan.AppendString(nil, ix.name)
	if len(members) == 0 {
		return c.createIndex(ctx, ix.name+"-000001", definitionOf(ix, fmt.Sprintf(`"aliases":{%s:{"is_write_index":true}},`, alias)))
	}
	var actions []string
	for latest, i := slices.Max(members), 0; i < len(members); i++ {
		actions = append(actions, fmt.Sprintf(`{"add":{"index":%s,"alias":%s,"is_write_index":%t}}`, jsonscan.AppendString(nil, members[i]), alias, members[i] == latest))
	}
	_, err = c.call(ctx, esapi.IndicesUpdateAliasesRequest{Body: strings.NewReader(`{"actions":[` + strings.Join(actions, ",") + `]}`)})
	return err
}

// install puts the declared policies and templates that are missing. It replaces none.
func (c *catalog) install(ctx context.Context) *obstacle {
	for _, name := range slices.Sorted(maps.Keys(c.config.LifecyclePolicies)) {
		policy := c.config.LifecyclePolicies[name]
		if err := c.putIfMissing(ctx, "lifecycle policy", name, policyPath(name, policy), string(policy)); err != nil {
			return &obstacle{"install lifecycle policy " + name, err}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.config.IndexTemplates)) {
		if err := c.installTemplate(ctx, name, string(c.config.IndexTemplates[name])); err != nil {
			return &obstacle{"install index template " + name, err}
		}
	}
	return nil
}

func (c *catalog) installTemplate(ctx context.Context, name, template string) error {
	return c.putIfMissing(ctx, "index template", name, "/_index_template/"+url.PathEscape(name), withField(template, "template.mappings"))
}

func (c *catalog) putIfMissing(ctx context.Context, kind, name, path, body string) error {
	if _, err := c.call(ctx, engine.Raw{Method: http.MethodGet, Path: path}); !hasStatus(err, http.StatusNotFound) {
		return err
	}
	_, err := c.call(ctx, engine.Raw{Method: http.MethodPut, Path: path, Body: []byte(body)})
	if hasStatus(err, http.StatusConflict) {
		return nil
	}
	if err == nil {
		c.log.Info("installed a missing "+kind, "name", name)
	}
	return err
}

// policyPath returns the API path of a policy by its shape, ILM's or ISM's, or "" for neither.
func policyPath(name string, policy []byte) string {
	switch {
	case gjson.GetBytes(policy, "policy.phases").Exists():
		return "/_ilm/policy/" + url.PathEscape(name)
	case gjson.GetBytes(policy, "policy.states").Exists():
		return "/_plugins/_ism/policies/" + url.PathEscape(name)
	default:
		return ""
	}
}

// mayCreate counts a new index against the daily limit, unless a person wrote down its name.
func (c *catalog) mayCreate(ix *index) error {
	if ix.definition.Name != "" && !indexname.IsTemplate(ix.definition.Name) {
		return nil
	}
	limit := defaultMaxNewIndices
	if c.config.MaxNewIndices != nil {
		limit = *c.config.MaxNewIndices
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.day) > 24*time.Hour {
		c.day, c.created = time.Now(), 0
	}
	if ix.counted {
		return nil
	}
	if c.created >= limit {
		return &pipeline.Cause{
			Stage:  pipeline.StageIndex,
			Reason: fmt.Sprintf("its index is missing, and %d have been created in a day", limit),
			Remedy: "check the index name's template, or raise sinkConfig.maxNewIndices; then run kebridge replay",
		}
	}
	c.created, ix.counted = c.created+1, true
	return nil
}
