package elastic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// create makes a missing name as configured. Another instance getting there first is a success.
func (c *catalog) create(ctx context.Context, ix *index) *obstacle {
	// An index under the name would keep whoever manages the alias from putting it back.
	if ix.view.alias && !lists(c.config.WriteAliases, ix.definition.Name) {
		return &obstacle{err: fmt.Errorf("the alias %s is gone; put it back, list it in sinkConfig.writeAliases, or restart the bridge to get a plain index", ix.name)}
	}
	if err := c.mayCreate(ix); err != nil {
		return &obstacle{err: err}
	}
	if blocked := c.install(ctx); blocked != nil {
		return blocked
	}
	var kind string
	err := c.withSettingsTaken(func() (err error) {
		kind, err = c.createAsListed(ctx, ix)
		return err
	})
	switch {
	case err == nil:
		ix.created.Store(true)
		c.log.Info("created a missing "+kind, "name", ix.name)
	case reasonHas(err, "already exists"):
	case reasonHas(err, "Invalid index name") && !ix.isWrittenDown():
		return &obstacle{err: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: "the engine refuses the name of its index", Err: err}}
	default:
		return &obstacle{"create " + kind + " " + ix.name, err}
	}
	return nil
}

func (c *catalog) createAsListed(ctx context.Context, ix *index) (kind string, err error) {
	switch {
	case lists(c.config.DataStreams, ix.definition.Name):
		return "data stream", c.createDataStream(ctx, ix)
	case lists(c.config.WriteAliases, ix.definition.Name):
		return "write alias", c.createWriteAlias(ctx, ix)
	}
	if err = c.createIndex(ctx, ix.name, c.definitionOf(ix, "")); reasonHas(err, engine.StreamsOnly) && c.mayBeStream(ix) {
		return "data stream", c.putDataStream(ctx, ix)
	}
	return "index", err
}

// mayBeStream is false where a data stream would ignore the name's definition, or later messages of an id.
func (c *catalog) mayBeStream(ix *index) bool {
	return !ix.isDefined() && !slices.Contains(c.keyed, ix.definition.Name)
}

// The settings that the bridge adds. A serverless engine refuses them, and needs none.
const (
	shardsSetting   = "number_of_shards"
	replicasSetting = "auto_expand_replicas"
	deletesSetting  = "gc_deletes"
)

// withSettingsTaken tries a step again without the bridge's own settings, if the engine refuses one.
func (c *catalog) withSettingsTaken(step func() error) error {
	err := step()
	if isInvalid(err) && (reasonHas(err, shardsSetting) || reasonHas(err, replicasSetting) || reasonHas(err, deletesSetting)) {
		c.bare.Store(true)
		return step()
	}
	return err
}

func (c *catalog) ownSettings(ix *index) map[string]string {
	switch {
	case c.bare.Load():
	case ix.holdsLetters: // a single node is spared a replica that it cannot place
		return map[string]string{shardsSetting: "1", replicasSetting: "0-1"}
	case c.indexer || slices.Contains(c.keyed, ix.definition.Name) || lists(c.config.WriteAliases, ix.definition.Name):
		return map[string]string{deletesSetting: fmt.Sprintf("%.0fm", deleteMemory.Minutes())}
	}
	return nil
}

func reasonHas(err error, words string) bool {
	refused, ok := errors.AsType[*engine.Error](err)
	return ok && strings.Contains(refused.Reason, words)
}

// definitionOf returns an object with the index's settings and mappings, after any further members.
func (c *catalog) definitionOf(ix *index, members string) string {
	settings, given := cmp.Or(string(ix.definition.Settings), "{}"), make(map[string]string)
	flatten(given, "", gjson.Parse(settings))
	for name, value := range c.ownSettings(ix) {
		if given[name] == "" {
			settings = setRaw(settings, `index\.`+name, `"`+value+`"`)
		}
	}
	return fmt.Sprintf(`{%s"settings":%s,"mappings":%s}`, members, settings, cmp.Or(string(ix.definition.Mappings), "{}"))
}

func (c *catalog) createIndex(ctx context.Context, name, definition string) error {
	put := func(body string) error {
		_, err := c.client.Call(ctx, esapi.IndicesCreateRequest{Index: url.PathEscape(name), Body: strings.NewReader(body)})
		return err
	}
	definition = c.marked(definition, "mappings")
	err := put(withField(definition, "mappings"))
	if isInvalid(err) && !reasonHas(err, "already exists") {
		return put(definition) // the definition may leave no room for the bridge's field
	}
	return err
}

func (ix *index) isDefined() bool {
	return ix.definition.Settings != nil || ix.definition.Mappings != nil
}

// isWrittenDown reports whether a person, and not a message, chose the name.
func (ix *index) isWrittenDown() bool {
	return ix.definition.Name != "" && !indexname.IsTemplate(ix.definition.Name)
}

// createDataStream gives the stream a template of its own if none matches, or if it has a definition
// and sinkConfig declares no template for it.
func (c *catalog) createDataStream(ctx context.Context, ix *index) error {
	if !ix.isDefined() || c.config.templateFor(ix.name) != "" {
		if err := c.putDataStream(ctx, ix); !reasonHas(err, "no matching index template") {
			return err
		}
	}
	if err := c.putOwnTemplate(ctx, ix, ix.name, dataStreamMember); err != nil {
		return err
	}
	return c.putDataStream(ctx, ix)
}

func (c *catalog) putDataStream(ctx context.Context, ix *index) error {
	_, err := c.client.Call(ctx, esapi.IndicesCreateDataStreamRequest{Name: url.PathEscape(ix.name)})
	return err
}

const (
	firstSuffix      = "-000001"
	dataStreamMember = `"data_stream":{},`
)

var rolloverSuffix = regexp.MustCompile(`^-\d{6}$`)

// createWriteAlias points the alias at the latest index of its series, or at a new first one.
func (c *catalog) createWriteAlias(ctx context.Context, ix *index) error {
	series, err := c.client.Call(ctx, esapi.IndicesGetSettingsRequest{Index: []string{url.PathEscape(ix.name) + "-*"}, Name: []string{"index.uuid"}})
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
		// With no definition to pass on, the login need not manage templates.
		if err := c.defineSeries(ctx, ix); err != nil && (ix.isDefined() || !hasStatus(err, http.StatusForbidden)) {
			return err
		}
		return c.createIndex(ctx, ix.name+firstSuffix, c.definitionOf(ix, fmt.Sprintf(`"aliases":{%s:{"is_write_index":true}},`, alias)))
	}
	var actions []string
	for latest, i := slices.Max(members), 0; i < len(members); i++ {
		actions = append(actions, fmt.Sprintf(`{"add":{"index":%s,"alias":%s,"is_write_index":%t}}`, jsonscan.AppendString(nil, members[i]), alias, members[i] == latest))
	}
	_, err = c.client.Call(ctx, esapi.IndicesUpdateAliasesRequest{Body: strings.NewReader(`{"actions":[` + strings.Join(actions, ",") + `]}`)})
	return err
}

// mayCreate counts a new index against the daily limit, unless a person wrote down its name.
func (c *catalog) mayCreate(ix *index) error {
	if ix.isWrittenDown() {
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
