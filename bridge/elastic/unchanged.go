package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// This file carries over the columns that a database change left out. The engine's update cannot
// do that: it would merge the other columns' objects, where they must be replaced whole.

// address names a document in an index.
type address struct {
	ID      string `json:"_id"`
	Routing string `json:"routing,omitempty"`
}

func addressOf(it *pipeline.Item) address { return address{it.ID, it.Routing} }

func needsStored(it *pipeline.Item) bool {
	return len(it.Unchanged) > 0 && it.Ordered && it.Action == transform.ActionIndex
}

// unknownOf returns the columns that an item was stored without.
func unknownOf(it *pipeline.Item) []string {
	switch {
	case !it.Result.Verdict.IsStored() || it.Action == transform.ActionDelete:
		return nil
	case needsStored(it) || it.Action.Merges():
		return it.Unknown
	}
	return slices.Concat(it.Unknown, it.Unchanged)
}

// keepUnchanged completes the items from the documents that they replace. The pipeline has no other
// write to their ids in flight, so that is an earlier item here, or else the stored document.
func (s *ElasticSink) keepUnchanged(ctx context.Context, t *target) *obstacle {
	if !slices.ContainsFunc(t.items, needsStored) {
		return nil
	}
	var unread []address
	latest := make(map[address]string)
	for _, it := range t.items {
		if _, seen := latest[addressOf(it)]; !seen && (needsStored(it) || it.Action.Merges()) {
			unread = append(unread, addressOf(it))
		}
		latest[addressOf(it)] = ""
	}
	if err := s.readStored(ctx, t, unread, latest); err != nil {
		return &obstacle{"read the unchanged columns from index " + t.index.name, err}
	}
	for i, it := range t.items {
		at := addressOf(it)
		if needsStored(it) {
			body, lacking := stored.Complete(it.Body, latest[at], it.Unchanged)
			if m, retried := it.Memo.(*memo); retried && m.rescue.original != body {
				m.rescue = rescue{}
			}
			it = t.rewrite(i, body)
			it.Unknown = append(lacking, it.Unknown...)
		}
		if it.Action.Merges() && latest[at] != "" {
			merged := jsonedit.Parse(latest[at])
			merged.Merge(jsonedit.Parse(it.Body), func(_, _, added string) string { return added })
			latest[at] = merged.JSON()
		} else {
			latest[at] = it.Body
		}
	}
	return nil
}

// readStored puts the bodies that the addresses hold into bodies.
func (s *ElasticSink) readStored(ctx context.Context, t *target, addresses []address, bodies map[address]string) error {
	if len(addresses) == 0 {
		return nil
	}
	request, err := json.Marshal(map[string][]address{"docs": addresses})
	if err != nil {
		return err
	}
	// A filter_path would have the engine parse each source, and round its long numbers.
	reply, err := s.client.Call(ctx, esapi.MgetRequest{Index: url.PathEscape(t.view.current), Body: bytes.NewReader(request)})
	if err != nil {
		return err
	}
	docs := reply.Get("docs").Array()
	if len(docs) != len(addresses) {
		return errors.New("the reply to a multi-get has more or fewer documents than were asked for")
	}
	t.index.storedBytes.Store(int64(len(reply.Raw) / len(docs)))
	for i, doc := range docs {
		if failure := doc.Get("error"); failure.Exists() {
			return engine.ParseError(http.StatusServiceUnavailable, failure)
		}
		source := doc.Get("_source")
		if original := source.Get(ownfield.RescuedOriginal); original.Type == gjson.String {
			source.Raw = original.Str
		}
		bodies[addresses[i]] = source.Raw
	}
	return nil
}
