package stored

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unique"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
)

const documentsPerCall = 1000

// Same reports whether two hits are one document, in whatever state.
func Same(a, b query.Hit) bool { return a.Index == b.Index && a.ID == b.ID && a.Routing == b.Routing }

// Unchanged reports whether two hits are one document in one state.
func Unchanged(a, b query.Hit) bool {
	return Same(a, b) && a.SeqNo == b.SeqNo && a.PrimaryTerm == b.PrimaryTerm
}

// Detached returns a hit without its source. The strings of a hit keep the engine's whole answer in memory, and these do not.
func Detached(hit query.Hit) query.Hit {
	return query.Hit{Index: Shared(hit.Index), ID: strings.Clone(hit.ID), Routing: strings.Clone(hit.Routing), SeqNo: hit.SeqNo, PrimaryTerm: hit.PrimaryTerm}
}

// Shared returns a copy of a text that recurs, such as a name.
func Shared(text string) string { return unique.Make(text).Value() }

// address names a document in the engine's multi-get and bulk APIs.
type address struct {
	Index       string `json:"_index"`
	ID          string `json:"_id"`
	Routing     string `json:"routing,omitempty"`
	SeqNo       *int64 `json:"if_seq_no,omitempty"`
	PrimaryTerm *int64 `json:"if_primary_term,omitempty"`
}

// versions returns each document's version, which is 0 for one that is gone.
func (s *Store) versions(ctx context.Context, docs []query.Hit) ([]int64, error) {
	var versions []int64
	for chunk := range slices.Chunk(docs, documentsPerCall) {
		var addresses []address
		for _, doc := range chunk {
			addresses = append(addresses, address{Index: doc.Index, ID: doc.ID, Routing: doc.Routing})
		}
		body, err := json.Marshal(map[string][]address{"docs": addresses})
		if err != nil {
			return nil, err
		}
		var reply gjson.Result
		err = engine.Retry(ctx, func() (err error) {
			reply, err = s.client.Call(ctx, esapi.MgetRequest{Body: bytes.NewReader(body), Source: []string{"false"}})
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("cannot read the documents' versions: %w", err)
		}
		for _, doc := range reply.Get("docs").Array() {
			if failure := doc.Get("error"); failure.Exists() {
				return nil, fmt.Errorf("cannot read a document's version: %s", engine.ParseError(0, failure).Reason)
			}
			versions = append(versions, doc.Get("_version").Int())
		}
	}
	if len(versions) != len(docs) {
		return nil, errors.New("the engine's answer lacks some documents' versions")
	}
	return versions, nil
}

// Remove deletes each document that has not been written since it was found.
func (s *Store) Remove(ctx context.Context, docs []query.Hit) error {
	for chunk := range slices.Chunk(docs, documentsPerCall) {
		if err := engine.Retry(ctx, func() error { return s.remove(ctx, chunk) }); err != nil {
			return fmt.Errorf("cannot delete from %s: %w", chunk[0].Index, err)
		}
	}
	return nil
}

func (s *Store) remove(ctx context.Context, docs []query.Hit) error {
	var body bytes.Buffer
	lines := json.NewEncoder(&body)
	for _, doc := range docs {
		if err := lines.Encode(map[string]address{"delete": {doc.Index, doc.ID, doc.Routing, &doc.SeqNo, &doc.PrimaryTerm}}); err != nil {
			return err
		}
	}
	reply, err := s.client.Call(ctx, esapi.BulkRequest{Body: &body, FilterPath: []string{"items.*.status", "items.*.error"}})
	if err != nil {
		return err
	}
	results := reply.Get("items.#.delete").Array()
	if len(results) != len(docs) {
		return fmt.Errorf("the engine answered for %d of %d documents", len(results), len(docs))
	}
	for _, result := range results {
		status := int(result.Get("status").Int())
		if failure := result.Get("error"); failure.Exists() && status != http.StatusConflict && status != http.StatusNotFound {
			return engine.ParseError(status, failure)
		}
	}
	return nil
}
