package elastic

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
)

// Rehearse returns what the engine finds invalid in the definitions that Open, or the first write to a
// name from a template, would send. It changes nothing, and leaves other troubles to other checks.
func (s *Sink) Rehearse(ctx context.Context) (mistakes []error) {
	c := s.catalog
	note := func(action string, err error) {
		if isInvalid(err) {
			mistakes = append(mistakes, wait(action, err).Cause)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.config.LifecyclePolicies)) {
		path, needs := policyAPI(c.config.LifecyclePolicies[name])
		if _, err := c.client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: path + url.PathEscape(name)}); hasStatus(err, http.StatusBadRequest) {
			mistakes = append(mistakes, wait(fmt.Sprintf("install lifecycle policy %s, which needs %s", name, needs), err).Cause)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.config.IndexTemplates)) {
		if _, err := c.client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: templateAPI + url.PathEscape(name)}); hasStatus(err, http.StatusNotFound) {
			note("install index template "+name, c.simulate(ctx, name, c.completeTemplate(string(c.config.IndexTemplates[name]))))
		}
	}
	for _, definition := range c.master {
		name, _ := indexname.Parse(definition.Name) // MasterList has checked it
		ix := &index{name: strings.ReplaceAll(name.Pattern(), "*", "0"), definition: definition}
		if hasStatus(c.describe(ctx, ix), http.StatusNotFound) {
			note("create "+name.Pattern(), c.withSettingsTaken(func() error { return c.rehearseCreate(ctx, ix) }))
		}
	}
	return mistakes
}

func (c *catalog) rehearseCreate(ctx context.Context, ix *index) error {
	name := ix.name
	switch {
	case !lists(c.config.DataStreams, ix.definition.Name):
	case ix.isDefined() && c.config.templateFor(ix.name) == "":
		return c.simulate(ctx, ownTemplateName(ix), c.ownTemplate(ix, ix.name, dataStreamMember))
	default:
		return nil
	}
	if lists(c.config.WriteAliases, ix.definition.Name) {
		name += firstSuffix
	}
	// The engine checks aliases last, so a forbidden one stops it after all else is found valid.
	const forbidden = "_kebridge-rehearsal"
	err := c.createIndex(ctx, name, c.definitionOf(ix, `"aliases":{"`+forbidden+`":{}},`))
	if reasonHas(err, forbidden) || reasonHas(err, "already exists") || reasonHas(err, engine.StreamsOnly) && c.mayBeStream(ix) {
		return nil
	}
	return err
}

func (c *catalog) simulate(ctx context.Context, name, template string) error {
	_, err := c.client.Call(ctx, engine.Raw{Method: http.MethodPost, Path: templateAPI + "_simulate/" + url.PathEscape(name), Body: []byte(template)})
	return err
}
