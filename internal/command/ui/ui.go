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
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

//go:embed static
var static embed.FS

// The page shows no more than this. The commands have no such limits.
const (
	searchLimit = 100
	traceLimit  = 500
	shownBytes  = 256 << 10
	// laidOutDepth keeps indentation from multiplying the size of a deeply nested message.
	laidOutDepth = 32
)

type api struct {
	bridge *inspect.Bridge

	mu    sync.Mutex
	meter inspect.Meter
}

func routes(bridge *inspect.Bridge) http.Handler {
	a, mux := &api{bridge: bridge}, http.NewServeMux()
	files, _ := fs.Sub(static, "static") // the name is valid
	mux.Handle("GET /", http.FileServerFS(files))
	mux.Handle("GET /api/status", endpoint(a.status))
	mux.Handle("GET /api/holdings", endpoint(func(ctx context.Context, _ url.Values) (*inspect.Holdings, error) { return bridge.Holdings(ctx) }))
	mux.Handle("GET /api/histogram", endpoint(a.histogram))
	mux.Handle("GET /api/search", endpoint(a.search))
	mux.Handle("GET /api/trace", endpoint(a.trace))
	mux.Handle("GET /api/document", endpoint(a.document))
	return mux
}

func endpoint[T any](answer func(context.Context, url.Values) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := answer(r.Context(), r.URL.Query())
		switch {
		case errors.As(err, new(inspect.UsageError)):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, inspect.ErrNoDocument):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadGateway)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value) // the reader has gone
		}
	}
}

func (a *api) status(ctx context.Context, _ url.Values) (inspect.Status, error) {
	status := a.bridge.Status(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.meter.Measure(&status)
	return status, nil
}

func (a *api) histogram(ctx context.Context, params url.Values) (inspect.Histogram, error) {
	const day = 24 * time.Hour
	periods := map[string]time.Duration{"15m": 15 * time.Minute, "1h": time.Hour, "24h": day, "7d": 7 * day, "30d": 30 * day}
	period, known := periods[params.Get("period")]
	if !known {
		return inspect.Histogram{}, inspect.UsageError("the period must be 15m, 1h, 24h, 7d or 30d")
	}
	return a.bridge.Histogram(ctx, period)
}

type matches struct {
	inspect.Found
	Documents []inspect.Document `json:"documents"`
}

func (a *api) search(ctx context.Context, params url.Values) (matches, error) {
	search := inspect.Search{Query: params.Get("q"), Topics: params["topic"], Only: inspect.Outcome(params.Get("only")), Reason: params.Get("reason"), Limit: searchLimit}
	if search.Only != "" && search.Only != inspect.Rescued && search.Only != inspect.DeadLettered {
		return matches{}, inspect.UsageError("only must be rescued or dead-lettered")
	}
	var err error
	if since := params.Get("since"); since != "" {
		if search.Since, err = timeformat.ParseMoment(since, time.Now()); err != nil {
			return matches{}, inspect.UsageError(err.Error())
		}
	}
	answer := matches{Documents: []inspect.Document{}}
	answer.Found, err = a.bridge.Search(ctx, search, func(doc inspect.Document) error {
		doc.Body, doc.Headers = nil, nil // fetched when it is opened
		answer.Documents = append(answer.Documents, doc)
		return nil
	})
	return answer, err
}

func (a *api) trace(ctx context.Context, params url.Values) (inspect.Timeline, error) {
	timeline, err := a.bridge.Trace(ctx, params.Get("id"), traceLimit)
	for i := range timeline.Steps {
		if step := &timeline.Steps[i]; len(step.Places) > 0 {
			step.Body, step.Headers = nil, nil
		} else {
			step.Body = forReading(step.Body)
		}
	}
	return timeline, err
}

func (a *api) document(ctx context.Context, params url.Values) (inspect.Document, error) {
	if params.Get("index") == "" || params.Get("id") == "" {
		return inspect.Document{}, inspect.UsageError("name an index and an id")
	}
	doc, err := a.bridge.Document(ctx, params.Get("index"), params.Get("id"))
	doc.Body = forReading(doc.Body)
	return doc, err
}

// forReading lays a body out, as a JSON string: a browser that parsed it would round long numbers.
func forReading(body json.RawMessage) json.RawMessage {
	text := cmp.Or(gjson.ParseBytes(body).Str, string(body))
	var laidOut bytes.Buffer
	if bytes.HasPrefix(body, []byte("{")) && len(body) <= shownBytes && isShallow(gjson.Parse(text), laidOutDepth) && json.Indent(&laidOut, body, "", "  ") == nil {
		text = laidOut.String()
	} else if len(text) > shownBytes {
		text = text[:shownBytes] + "\n… (kebridge search --json prints the whole message)"
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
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
