package mapping

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
)

// Compare sets Live and Differences. Of the indices behind a name, it takes the one whose own name comes last.
func (ix *Index) Compare(ctx context.Context, client *engine.Client) error {
	name, err := indexname.Parse(ix.latest) // a template, if there was no message to fill it in
	if err != nil {
		return err
	}
	reply, err := client.Call(ctx, esapi.IndicesGetMappingRequest{Index: []string{url.PathEscape(name.Pattern())}, IgnoreUnavailable: new(true)})
	if err != nil {
		return err
	}
	for member, info := range reply.ForEach {
		if member.Str > ix.Live {
			ix.Live = member.Str
			ix.Differences = misfit.ParseMapping(info.Get("mappings")).Differences(misfit.ParseMapping(gjson.ParseBytes(ix.Mappings)))
		}
	}
	// A field that is only missing would be added by its first value, so the others matter more.
	isMissing := func(difference string) int { return strings.Count(difference, " is not mapped") }
	slices.SortStableFunc(ix.Differences, func(a, b string) int { return isMissing(a) - isMissing(b) })
	return nil
}
