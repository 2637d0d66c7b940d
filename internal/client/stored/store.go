// Package stored finds out what the engine holds for the writes that a record makes.
package stored

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
)

// The default refresh intervals of an engine and of Amazon OpenSearch Serverless, and the time that a refresh may take.
const (
	engineInterval     = time.Second
	serverlessInterval = 10 * time.Second
	refreshMargin      = 500 * time.Millisecond
)

// firstSourceBytes keeps the first search small, since a delete or a merge tells nothing of its document's size.
const firstSourceBytes = 16 << 10

// Store reads an engine. It is for use by one goroutine.
type Store struct {
	client *engine.Client
	log    *slog.Logger
	// fresh holds the names that were refreshed since the moment since.
	fresh map[string]traits
	since time.Time
	// sourceBytes is the text that the latest search for whole documents brought for each write.
	sourceBytes int

	// warned is set once the login has been refused a refresh.
	reached, warned bool
}

// traits are what a name does to the documents written to it.
type traits struct {
	// derivesIDs is set where the engine derives each id, and appendOnly where the first write to an id stays.
	derivesIDs, appendOnly bool
	// reworks is set where a document's source is not what was sent.
	reworks bool
}

// New returns a Store whose searches see all that was written before now.
func New(client *engine.Client, log *slog.Logger) *Store {
	return &Store{client: client, log: log, fresh: make(map[string]traits), since: time.Now(), sourceBytes: firstSourceBytes}
}

// Forget has later searches see all that was written before now.
func (s *Store) Forget() {
	clear(s.fresh)
	s.since = time.Now()
}

// Scan calls visit for each hit, until it returns false. A partial answer is an error.
func (s *Store) Scan(ctx context.Context, request query.Request, visit func(query.Hit) bool) error {
	for _, name := range request.Indices {
		if _, err := s.prepare(ctx, name); err != nil {
			return err
		}
	}
	var midway error
	err := engine.Retry(ctx, func() error {
		begun := false
		for hit, err := range query.Scan(ctx, s.client, request) {
			if err != nil && !begun {
				return err
			}
			if midway, begun = err, true; err != nil || !visit(hit) {
				break
			}
		}
		return nil
	})
	if err = cmp.Or(err, midway); err != nil {
		return fmt.Errorf("cannot search %s: %w", strings.Join(request.Indices, ", "), err)
	}
	return nil
}

// prepare refreshes a name. A closed index is an error, where a search would find it empty.
func (s *Store) prepare(ctx context.Context, name string) (traits, error) {
	t, known := s.fresh[name]
	if known {
		return t, nil
	}
	indices, err := s.refresh(ctx, name)
	if err != nil && s.reached { // an engine that was never there fails the command at once
		err = engine.Retry(ctx, func() (err error) {
			indices, err = s.refresh(ctx, name)
			return err
		})
	}
	if err != nil && !isNoIndex(err) {
		return t, fmt.Errorf("cannot read index %s: %w", name, err)
	}
	for _, index := range indices.ForEach {
		settings := index.Get("settings.index")
		mode := settings.Get("mode").Str
		t.derivesIDs = t.derivesIDs || mode == "time_series"
		t.appendOnly = t.appendOnly || index.Get("data_stream").Exists()
		t.reworks = t.reworks || mode == "logsdb" || index.Get("mappings._source").Exists() || settings.Get("mapping.source").Exists() ||
			IsPipeline(settings.Get("default_pipeline").Str) || IsPipeline(settings.Get("final_pipeline").Str)
	}
	s.fresh[name], s.reached = t, true
	return t, nil
}

// refresh returns what bears on the traits of each index behind the name.
func (s *Store) refresh(ctx context.Context, name string) (gjson.Result, error) {
	escaped := []string{url.PathEscape(name)}
	indices, err := s.client.Call(ctx, esapi.IndicesGetRequest{Index: escaped, FilterPath: []string{
		"*.data_stream", "*.mappings._source", "*.settings.index.mode", "*.settings.index.*_pipeline", "*.settings.index.mapping.source",
		"*.settings.index.refresh_interval",
	}})
	if err != nil {
		return indices, err
	}
	_, err = s.client.Call(ctx, esapi.IndicesRefreshRequest{Index: escaped})
	switch status := engine.StatusOf(err); {
	case status == http.StatusForbidden:
		if !s.warned {
			s.warned = true
			s.log.Warn("this login may not refresh an index, so the latest documents of one with a long refresh_interval are not seen",
				"remedy", "grant it the maintenance privilege")
		}
		err = s.await(ctx, engineInterval)
	case status == http.StatusNotFound && !isNoIndex(err): // the service has no such call
		interval := engineInterval
		for _, index := range indices.ForEach {
			given, _ := time.ParseDuration(index.Get("settings.index.refresh_interval").Str)
			interval = max(interval, cmp.Or(given, serverlessInterval))
		}
		if len(indices.Map()) == 0 {
			interval = serverlessInterval
		}
		err = s.await(ctx, interval+interval/5)
	}
	return indices, err
}

func isNoIndex(err error) bool {
	refused, ok := errors.AsType[*engine.Error](err)
	return ok && refused.Type == "index_not_found_exception"
}

// Vacant reports whether a name is known to have no document, and whether it exists. A login that may not look knows nothing.
func (s *Store) Vacant(ctx context.Context, name string) (vacant, exists bool, err error) {
	var page query.Page
	if _, err = s.prepare(ctx, name); err == nil {
		page, err = query.Search(ctx, s.client, query.Request{Indices: []string{name}})
	}
	if engine.StatusOf(err) == http.StatusForbidden {
		return false, true, nil
	}
	exists = page.Shards > 0
	return page.Total == 0 && page.Partial == nil && (!exists || !s.warned), exists, err
}

// AppendOnly reports whether a name is a data stream or one of its indices.
func (s *Store) AppendOnly(ctx context.Context, name string) (bool, error) {
	t, err := s.prepare(ctx, name)
	return t.appendOnly, err
}

// IsPipeline is false for the names that stand for no ingest pipeline.
func IsPipeline(name string) bool { return name != "" && name != "_none" }

// await waits until the engine has refreshed by itself.
func (s *Store) await(ctx context.Context, interval time.Duration) error {
	return backoff.Sleep(ctx, time.Until(s.since.Add(interval+refreshMargin)))
}
