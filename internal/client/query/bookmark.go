package query

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
)

// Bookmark is a place among sorted hits, which stays right while documents come and go. The zero value is the start.
type Bookmark struct {
	// Sort has the last hit's sort values, and Ties counts the hits so far that have the same.
	Sort json.RawMessage `json:"s,omitempty"`
	Ties int             `json:"t,omitempty"`
}

// After returns the bookmark that follows the next hit.
func (b Bookmark) After(hit Hit) Bookmark {
	if string(b.Sort) == hit.sort.Raw {
		return Bookmark{b.Sort, b.Ties + 1}
	}
	return Bookmark{json.RawMessage(hit.sort.Raw), 1}
}

// Resume asks once, for the Limit hits after a bookmark. Of hits that sort alike, the last written comes first.
func Resume(ctx context.Context, client *engine.Client, request Request, mark Bookmark) (Page, error) {
	request.Sort = append(slices.Clip(request.Sort), Clause{"_seq_no": "desc"})
	body := Clause{"size": request.Limit + mark.Ties, "track_total_hits": false}
	if values := gjson.ParseBytes(mark.Sort).Array(); len(values) > 0 {
		// Each shard counts its own sequence numbers, so this starts just before the ties.
		after, last := make([]json.RawMessage, len(values)), len(values)-1
		for i, value := range values {
			after[i] = json.RawMessage(value.Raw)
		}
		after[last] = strconv.AppendInt(nil, values[last].Int()+1, 10)
		body["search_after"] = after
	}
	page, err := request.first(ctx, client, body, "")
	for range mark.Ties {
		if len(page.Hits) > 0 && page.Hits[0].sort.Raw == string(mark.Sort) {
			page.Hits = page.Hits[1:]
		}
	}
	return page, err
}
