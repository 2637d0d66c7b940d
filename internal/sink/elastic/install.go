package elastic

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

const (
	templateAPI = "/_index_template/"
	// ownTemplatePriority is above that of the templates that Elasticsearch and its integrations ship.
	ownTemplatePriority = 250
)

// install puts the declared policies and templates that are missing. It replaces none.
func (c *catalog) install(ctx context.Context) *obstacle {
	for _, name := range slices.Sorted(maps.Keys(c.config.LifecyclePolicies)) {
		policy := c.config.LifecyclePolicies[name]
		path, needs := policyAPI(policy)
		if err := c.putIfMissing(ctx, "lifecycle policy", name, path+url.PathEscape(name), string(policy)); err != nil {
			return &obstacle{fmt.Sprintf("install lifecycle policy %s, which needs %s", name, needs), err}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.config.IndexTemplates)) {
		template := c.completeTemplate(string(c.config.IndexTemplates[name]))
		if err := c.putIfMissing(ctx, "index template", name, templateAPI+url.PathEscape(name), template); err != nil {
			return &obstacle{"install index template " + name, err}
		}
	}
	return nil
}

func (c *catalog) putIfMissing(ctx context.Context, kind, name, path, body string) error {
	if _, err := c.client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: path}); !hasStatus(err, http.StatusNotFound) {
		return err
	}
	_, err := c.client.Call(ctx, engine.Raw{Method: http.MethodPut, Path: path, Body: []byte(body)})
	if hasStatus(err, http.StatusConflict) {
		return nil
	}
	if err == nil {
		c.log.Info("installed a missing "+kind, "name", name)
	}
	return err
}

// policyAPI tells by a policy's shape where it goes and what takes it. Both are "" for an unknown shape.
func policyAPI(policy []byte) (path, needs string) {
	switch {
	case gjson.GetBytes(policy, "policy.phases").Exists():
		return "/_ilm/policy/", "Elasticsearch with ILM"
	case gjson.GetBytes(policy, "policy.states").Exists():
		return "/_plugins/_ism/policies/", "OpenSearch with the ISM plugin"
	default:
		return "", ""
	}
}

// putOwnTemplate makes a template of the name's definition, with any further members. It replaces
// the one from an earlier config.
func (c *catalog) putOwnTemplate(ctx context.Context, ix *index, pattern, members string) error {
	_, err := c.client.Call(ctx, engine.Raw{
		Method: http.MethodPut, Path: templateAPI + url.PathEscape(ownTemplateName(ix)), Body: []byte(c.ownTemplate(ix, pattern, members)),
	})
	return err
}

func (c *catalog) ownTemplate(ix *index, pattern, members string) string {
	return c.completeTemplate(fmt.Sprintf(`{%s"index_patterns":[%s],"priority":%d,"template":%s}`,
		members, jsonscan.AppendString(nil, pattern), ownTemplatePriority, c.definitionOf(ix, "")))
}

func ownTemplateName(ix *index) string { return "kebridge-" + ix.name }

// defineSeries has the indices that an alias rolls over to get its definition too. It leaves a series
// alone that someone else's template covers, since only one template applies to an index.
func (c *catalog) defineSeries(ctx context.Context, ix *index) error {
	if !ix.isDefined() && c.config.DynamicMapping == dynamicByEngine {
		return nil
	}
	composable, err := c.client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: "/_index_template"})
	if err != nil {
		return err
	}
	legacy, err := c.client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: "/_template"})
	if err != nil && !hasStatus(err, http.StatusGone) && !hasStatus(err, http.StatusNotFound) { // a serverless engine has none
		return err
	}
	first := ix.name + firstSuffix
	for _, entry := range composable.Get("index_templates").ForEach {
		if entry.Get("name").Str != ownTemplateName(ix) && applies(entry.Get("index_template"), first) {
			return nil
		}
	}
	for _, template := range legacy.ForEach {
		if applies(template, first) {
			return nil
		}
	}
	return c.putOwnTemplate(ctx, ix, ix.name+"-0*", "")
}

func applies(template gjson.Result, index string) bool {
	return slices.ContainsFunc(template.Get("index_patterns").Array(), func(pattern gjson.Result) bool { return match.Match(index, pattern.Str) })
}
