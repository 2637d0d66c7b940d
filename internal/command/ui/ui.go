// Package ui serves a read-only page over package inspect. The page is embedded, has no build step
// and loads nothing from elsewhere.
package ui

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

//go:embed static
var static embed.FS

// The page shows no more than this at a time. The commands have no such limits.
const (
	searchLimit = 100
	traceLimit  = 500
	shownBytes  = 256 << 10
	// laidOutDepth keeps indentation from multiplying the size of a deeply nested message.
	laidOutDepth = 32
)

type api struct {
	mu    sync.Mutex
	meter inspect.Meter
}

func routes(all inspect.Pipelines) http.Handler {
	a, mux := &api{meter: inspect.Meter{}}, http.NewServeMux()
	files, _ := fs.Sub(static, "static") // the name is valid
	mux.Handle("GET /", http.FileServerFS(files))
	mux.Handle("GET /api/about", endpoint(all, describe))
	mux.Handle("GET /api/status", endpoint(all, a.status))
	mux.Handle("GET /api/holdings", endpoint(all, holdings))
	mux.Handle("GET /api/histogram", endpoint(all, histogram))
	mux.Handle("GET /api/search", endpoint(all, search))
	mux.Handle("GET /api/trace", endpoint(all, trace))
	mux.Handle("GET /api/fields", endpoint(all, fields))
	mux.Handle("GET /api/matches.jsonl", handler(all, downloadMatches))
	mux.Handle("GET /api/message", handler(all, downloadMessage))
	mux.Handle("GET /api/document", endpoint(all, document))
	return mux
}

// endpoint answers with JSON.
func endpoint[T any](all inspect.Pipelines, answer func(context.Context, inspect.Pipelines, url.Values) (T, error)) http.HandlerFunc {
	return handler(all, func(w http.ResponseWriter, r *http.Request, chosen inspect.Pipelines) error {
		value, err := answer(r.Context(), chosen, r.URL.Query())
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value) // the reader has gone
		}
		return err
	})
}

// handler answers for the pipeline that the parameter "pipeline" names, or for all.
func handler(all inspect.Pipelines, answer func(http.ResponseWriter, *http.Request, inspect.Pipelines) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		chosen := all
		if name := r.URL.Query().Get("pipeline"); name != "" {
			i := slices.IndexFunc(all, func(b *inspect.Bridge) bool { return b.Name == name })
			if i < 0 {
				http.Error(w, "there is no such pipeline; choose another", http.StatusNotFound)
				return
			}
			chosen = all[i : i+1]
		}
		switch err := answer(w, r, chosen); {
		case errors.As(err, new(inspect.UsageError)):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, inspect.ErrNoDocument):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}
}

// about is what the page needs to know before it asks anything.
type about struct {
	Pipelines []string `json:"pipelines"`
	// Check is the next step for an answer that has failed.
	Check inspect.Advice `json:"check"`
}

func describe(_ context.Context, pipelines inspect.Pipelines, _ url.Values) (a about, _ error) {
	for _, p := range pipelines {
		a.Pipelines = append(a.Pipelines, p.Name)
	}
	a.Check = pipelines.CheckServers()
	return a, nil
}

// overview is one pipeline's status, or the holdings of several with the status of each.
type overview struct {
	inspect.Status
	Pipelines []inspect.Status `json:"pipelines,omitempty"`
}

// status asks only the server that "of" names, if any, so that one which hangs does not hold back the other's figures.
func (a *api) status(ctx context.Context, pipelines inspect.Pipelines, params url.Values) (overview, error) {
	from := inspect.Servers{Kafka: params.Get("of") != "engine", Engine: params.Get("of") != "kafka"}
	statuses := pipelines.Statuses(ctx, from)
	a.mu.Lock()
	for i := range statuses {
		a.meter.Measure(&statuses[i])
	}
	a.mu.Unlock()
	if len(statuses) == 1 {
		return overview{Status: statuses[0]}, nil
	}
	sum := overview{inspect.Status{Time: statuses[0].Time}, statuses}
	if slices.ContainsFunc(statuses, func(s inspect.Status) bool { return s.Engine != nil }) {
		if holdings, err := pipelines.Holdings(ctx); err == nil { // each status has the error
			sum.Engine = holdings
		}
	}
	return sum, nil
}

func holdings(ctx context.Context, pipelines inspect.Pipelines, _ url.Values) (*inspect.Holdings, error) {
	return pipelines.Holdings(ctx)
}

func histogram(ctx context.Context, pipelines inspect.Pipelines, params url.Values) (inspect.Histogram, error) {
	const day = 24 * time.Hour
	periods := map[string]time.Duration{"15m": 15 * time.Minute, "1h": time.Hour, "24h": day, "7d": 7 * day, "30d": 30 * day}
	period, known := periods[params.Get("period")]
	if !known {
		return inspect.Histogram{}, inspect.UsageError("the period must be 15m, 1h, 24h, 7d or 30d")
	}
	return pipelines.Histogram(ctx, period)
}

type matches struct {
	inspect.Found
	Documents []inspect.Document `json:"documents"`
}

func fields(ctx context.Context, pipelines inspect.Pipelines, _ url.Values) (inspect.Vocabulary, error) {
	return pipelines.Vocabulary(ctx)
}

func find(ctx context.Context, pipelines inspect.Pipelines, params url.Values, limit int) (_ *inspect.Matches, err error) {
	search := inspect.Search{
		Query: params.Get("q"), Topics: params["topic"], Only: inspect.Outcome(params.Get("only")), Reason: params.Get("reason"), Limit: limit,
	}
	if search.Only != "" && search.Only != inspect.Rescued && search.Only != inspect.DeadLettered {
		return nil, inspect.UsageError("only must be rescued or dead-lettered")
	}
	for name, end := range map[string]*time.Time{"since": &search.Since, "until": &search.Until} {
		if text := params.Get(name); text != "" {
			if *end, err = timeformat.ParseMoment(text, time.Now()); err != nil {
				return nil, inspect.UsageError(err.Error())
			}
		}
	}
	if limit > 0 {
		search.After = params.Get("after")
	}
	return pipelines.Search(ctx, search)
}

func search(ctx context.Context, pipelines inspect.Pipelines, params url.Values) (matches, error) {
	found, err := find(ctx, pipelines, params, searchLimit)
	if err != nil {
		return matches{}, err
	}
	docs := []inspect.Document{}
	err = found.Each(ctx, func(doc inspect.Document) error {
		doc.Body, doc.Headers = nil, nil // fetched when it is opened
		docs = append(docs, doc)
		return nil
	})
	return matches{found.Found, docs}, err
}

// traced has Others for a record that several pipelines read.
type traced struct {
	inspect.Timeline
	Others []inspect.Timeline `json:"others,omitempty"`
}

func trace(ctx context.Context, pipelines inspect.Pipelines, params url.Values) (traced, error) {
	timelines, err := pipelines.Trace(ctx, params.Get("id"), traceLimit)
	if err != nil {
		return traced{}, err
	}
	for _, timeline := range timelines {
		for i := range timeline.Steps {
			if step := &timeline.Steps[i]; len(step.Places) > 0 {
				step.Body, step.Headers = nil, nil
			} else {
				step.Body, step.Cut = forReading(step.Body)
			}
		}
	}
	return traced{timelines[0], timelines[1:]}, nil
}

// opened is a document whose body is laid out. Abridged is set if the page gets only the beginning of what is stored.
type opened struct {
	inspect.Document
	Abridged bool `json:"abridged,omitempty"`
}

func document(ctx context.Context, pipelines inspect.Pipelines, params url.Values) (doc opened, err error) {
	if params.Get("index") == "" || params.Get("id") == "" {
		return doc, inspect.UsageError("name an index and an id")
	}
	doc.Document, err = pipelines.Document(ctx, params.Get("index"), params.Get("id"))
	doc.Body, doc.Abridged = forReading(doc.Body)
	return doc, err
}

// forReading lays a body out, as a JSON string: a browser that parsed it would round long numbers.
func forReading(body json.RawMessage) (_ json.RawMessage, abridged bool) {
	text := cmp.Or(gjson.ParseBytes(body).Str, inspect.Unescaped(string(body)))
	var laidOut bytes.Buffer
	if abridged = len(text) > shownBytes; abridged {
		text = strings.ToValidUTF8(text[:shownBytes], "")
	} else if bytes.HasPrefix(body, []byte("{")) && isShallow(gjson.Parse(text), laidOutDepth) && json.Indent(&laidOut, []byte(text), "", "  ") == nil {
		text = laidOut.String()
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted, abridged
}

func isShallow(value gjson.Result, depth int) bool {
	if value.Type != gjson.JSON {
		return true
	}
	for _, member := range value.ForEach {
		if depth == 0 || !isShallow(member, depth-1) {
			return false
		}
	}
	return true
}
