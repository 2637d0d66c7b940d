package elastic

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
)

// compare warns, once, where an index is not as configured.
func (c *catalog) compare(ctx context.Context, ix *index) {
	if ix.compared {
		return
	}
	ix.compared = true
	var found []string
	if ix.definition.Mappings != nil {
		found = ix.view.mapping.Differences(misfit.ParseMapping(gjson.ParseBytes(ix.definition.Mappings)))
	}
	if ix.definition.Settings != nil {
		reply, err := c.client.Call(ctx, esapi.IndicesGetRequest{Index: []string{url.PathEscape(ix.view.current)}, FilterPath: []string{"*.settings"}})
		if err == nil {
			found = append(found, settingDifferences(reply.Get("*.settings"), gjson.ParseBytes(ix.definition.Settings))...)
		}
	}
	if len(found) > 0 {
		const most = 10
		c.log.Warn("an existing index is mapped otherwise than configured, and is left as it is", "index", ix.name,
			"differences", strings.Join(found[:min(len(found), most)], "; "), "remedy", "run kebridge rebuild --index "+ix.name)
	}
}

// settingDifferences names the wanted settings that an index has otherwise. It quotes none, as one may be long.
func settingDifferences(has, wanted gjson.Result) (found []string) {
	actual, configured := make(map[string]string), make(map[string]string)
	flatten(actual, "", has)
	flatten(configured, "", wanted)
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		if actual[name] != configured[name] {
			found = append(found, fmt.Sprintf("the setting index.%s differs", name))
		}
	}
	return found
}

func flatten(into map[string]string, path string, settings gjson.Result) {
	eachSetting(path, settings, func(name string, value gjson.Result) {
		var texts []string
		for _, element := range value.Array() {
			texts = append(texts, element.String())
		}
		into[name] = strings.Join(texts, ",")
	})
}

// eachSetting visits settings by their names without "index.", however they are nested.
func eachSetting(path string, value gjson.Result, visit func(name string, value gjson.Result)) {
	if !value.IsObject() {
		if value.Exists() {
			visit(strings.TrimSuffix(strings.TrimPrefix(path, "index."), "."), value)
		}
		return
	}
	for key, member := range value.ForEach {
		eachSetting(path+key.Str+".", member, visit)
	}
}
