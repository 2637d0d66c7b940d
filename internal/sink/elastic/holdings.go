package elastic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// This file reads what the indices behind a name hold under the ids of a write.

// The size that a stored document is taken to have at first, and at least.
const guessedBytes, leastStoredBytes = 16 << 10, 512

// address names a document behind a name.
type address struct{ id, routing string }

func addressOf(it *flow.Item) address { return address{it.ID, it.Routing} }

// holding is what an address holds.
type holding struct {
	// indices have a copy each, the one to write to first. The rest describes that one.
	indices []string
	version int64
	// body is empty if it was not asked for, or cannot be had.
	body string
}

// question asks for one address, with its body or without.
type question struct {
	address
	withBody bool
}

// place is a document of a multi-get.
type place struct {
	Index   string `json:"_index"`
	ID      string `json:"_id"`
	Routing string `json:"routing,omitempty"`
	Source  bool   `json:"_source"`
	asked   address
}

// readHoldings asks the indices that may have been written lately for each id, since a search would
// not yet see it there, and the older ones only for the ids that a search finds in them.
func (s *Sink) readHoldings(ctx context.Context, t *target, questions []question) (map[address]*holding, error) {
	older, err := s.searchOlder(ctx, t, questions)
	if err != nil {
		return nil, err
	}
	var places []place
	for _, q := range questions {
		for _, index := range slices.Concat(t.view.recent, older[q.id]) {
			places = append(places, place{index, q.id, cmp.Or(q.routing, t.view.routing), q.withBody, q.address})
		}
	}
	request, err := json.Marshal(map[string][]place{"docs": places})
	if err != nil {
		return nil, err
	}
	// A filter_path would have the engine parse each source, and round its long numbers.
	reply, err := s.client.Call(ctx, esapi.MgetRequest{Body: bytes.NewReader(request)})
	if err != nil {
		return nil, err
	}
	holdings, answered := make(map[address]*holding, len(questions)), 0
	for _, doc := range reply.Get("docs").ForEach {
		if answered++; answered > len(places) {
			break
		}
		if err := noteHolding(holdings, places[answered-1], doc); err != nil {
			return nil, err
		}
	}
	if answered != len(places) {
		return nil, errors.New("the reply to a multi-get has more or fewer documents than were asked for")
	}
	t.index.noteSizes(holdings)
	return holdings, nil
}

// noteSizes lets the estimate rise at once and fall slowly, since too low a one costs memory.
func (ix *index) noteSizes(holdings map[address]*holding) {
	var bytes, bodies int64
	for _, held := range holdings {
		if held.body != "" {
			bytes, bodies = bytes+int64(len(held.body)), bodies+1
		}
	}
	ix.storedBytes.Store(max(bytes/max(bodies, 1), cmp.Or(ix.storedBytes.Load(), guessedBytes)*3/4, leastStoredBytes))
}

func noteHolding(holdings map[address]*holding, at place, doc gjson.Result) error {
	var found, version, source gjson.Result
	for key, value := range doc.ForEach {
		switch key.Str {
		case "found":
			found = value
		case "_version":
			version = value
		case "_source":
			source = value
		case "error":
			// A write that lacks its routing gets the engine's own refusal.
			if failure := engine.ParseError(http.StatusServiceUnavailable, value); failure.Type != "routing_missing_exception" {
				return failure
			}
			return nil
		}
	}
	key := at.asked
	switch {
	case !found.IsBool():
		return errors.New("the reply to a multi-get does not say whether a document was found")
	case !found.Bool():
	case holdings[key] != nil:
		holdings[key].indices = append(holdings[key].indices, at.Index)
	default:
		body, _ := BodyOf(source.Raw)
		holdings[key] = &holding{indices: []string{at.Index}, version: version.Int(), body: body}
	}
	return nil
}

// BodyOf returns the body that a stored document was made from, which is empty if the source cannot be read, and its kebridge field.
func BodyOf(source string) (body, own string) {
	whole, shape, _ := jsonscan.Object(source)
	if !shape.Reserved {
		return whole, ""
	}
	object, own := jsonedit.Parse(whole), gjson.Get(whole, jsonscan.ReservedField).Raw
	object.Remove(jsonedit.NewPath(jsonscan.ReservedField))
	if original, _, err := jsonscan.Object(gjson.Get(whole, ownfield.RescuedOriginal).Str); err == nil {
		return restore(original, object.JSON()), own
	}
	return object.JSON(), own
}

// restore puts back what a rescue took from a value, and keeps what anyone has written to it since.
func restore(original, kept string) string {
	switch {
	case jsonedit.IsObject(original) && jsonedit.IsObject(kept):
		restored := jsonedit.Parse(original)
		restored.Merge(jsonedit.Parse(kept), func(_, original, kept string) string { return restore(original, kept) })
		return restored.JSON()
	case jsonedit.IsArray(original) && jsonedit.IsArray(kept):
		before, after := slices.Collect(jsonedit.Elements(original)), slices.Collect(jsonedit.Elements(kept))
		// A rescue takes members out of an array's objects, and never changes its length or a value.
		if slices.EqualFunc(before, after, func(original, kept string) bool { return restore(original, kept) == original }) {
			return original
		}
	}
	return kept
}

// searchOlder returns, by id, the indices that have it and are not recent, the newest first.
func (s *Sink) searchOlder(ctx context.Context, t *target, questions []question) (map[string][]string, error) {
	const idsPerCall, copiesPerID = 1000, 10
	older := make(map[string][]string)
	if len(t.view.members) <= len(t.view.recent) {
		return older, nil
	}
	for chunk := range slices.Chunk(questions, idsPerCall) {
		ids := make([]string, len(chunk))
		for i, q := range chunk {
			ids[i] = q.id
		}
		body := jsonscan.AppendStrings([]byte(`{"_source":false,"query":{"bool":{"filter":{"ids":{"values":`), ids)
		body = append(jsonscan.AppendStrings(append(body, `}},"must_not":{"terms":{"_index":`...), t.view.recent), `}}}}}`...)
		reply, err := s.client.Call(ctx, esapi.SearchRequest{
			Index: []string{url.PathEscape(t.index.name)}, Body: bytes.NewReader(body), Size: new(copiesPerID * len(chunk)),
			IgnoreUnavailable: new(true), AllowPartialSearchResults: new(false), FilterPath: []string{"hits.hits._index", "hits.hits._id"},
		})
		if err != nil {
			return nil, err
		}
		for _, hit := range reply.Get("hits.hits").ForEach {
			if id, index := hit.Get("_id").Str, hit.Get("_index").Str; !slices.Contains(older[id], index) {
				older[id] = append(older[id], index)
				slices.Sort(older[id])
				slices.Reverse(older[id])
			}
		}
	}
	return older, nil
}

// isDenied reports whether the login lacks a privilege.
func isDenied(err error) bool {
	refused, answered := errors.AsType[*engine.Error](err)
	return answered && (refused.Status == http.StatusForbidden && refused.Type != "cluster_block_exception" ||
		refused.Status != http.StatusUnauthorized && refused.Type == "security_exception")
}
