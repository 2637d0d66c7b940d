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
	mu    sync.Mutex
	meter inspect.Meter
}

func routes(all inspect.Pipelines) http.Handler {
	a, mux := &api{meter: inspect.Meter{}}, http.NewServeMux()
	files, _ := fs.Sub(static, "static") // the name is valid
	mux.Handle("GET /", http.FileServerFS(files))
	mux.Handle("GET /api/pipelines", endpoint(all, names))
	mux.Handle("GET /api/status", endpoint(all, a.status))
	mux.Handle("GET /api/holdings", endpoint(all, holdings))
	mux.Handle("GET /api/histogram", endpoint(all, histogram))
	mux.Handle("GET /api/search", endpoint(all, search))
	mux.Handle("GET /api/trace", endpoint(all, trace))
	mux.Handle("GET /api/document", endpoint(all, document))
	return mux
}

// endpoint answers for the pipeline that the parameter "pipeline" names, or for all.
func endpoint[T any](all inspect.Pipelines, answer func(context.Context, inspect.Pipelines, url.Values) (T, error)) http.HandlerFunc {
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
		value, err := answer(r.Context(), chosen, r.URL.Query())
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

func names(_ context.Context, pipelines inspect.Pipelines, _ url.Values) (names []string, _ error) {
	for _, p := range pipelines {
		names = append(names, p.Name)
	}
	return names, nil
}

// overview is one pipeline's status, or the holdings of several with the status of each.
type overview struct {
	inspect.Status
	Pipelines []inspect.Status `json:"pipelines,omitempty"`
}

func (a *api) status(ctx context.Context, pipelines inspect.Pipelines, _ url.Values) (overview, error) {
	statuses := pipelines.Statuses(ctx)
	a.mu.Lock()
	for i := range statuses {
		a.meter.Measure(&statuses[i])
	}
	a.mu.Unlock()
	if len(statuses) == 1 {
		return overview{Status: statuses[0]}, nil
	}
	sum := overview{inspect.Status{Time: statuses[0].Time}, statuses}
	if holdings, err := pipelines.Holdings(ctx); err == nil { // each status has the error
		sum.Engine = holdings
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

func search(ctx context.Context, pipelines inspect.Pipelines, params url.Values) (matches, error) {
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
	answer.Found, err = pipelines.Search(ctx, search, func(doc inspect.Document) error {
		doc.Body, doc.Headers = nil, nil // fetched when it is opened
		answer.Documents = append(answer.Documents, doc)
		return nil
	})
	return answer, err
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
				step.Body = forReading(step.Body)
			}
		}
	}
	return traced{timelines[0], timelines[1:]}, nil
}

func document(ctx context.Context, pipelines inspect.Pipelines, params url.Values) (inspect.Document, error) {
	if params.Get("index") == "" || params.Get("id") == "" {
		return inspect.Document{}, inspect.UsageError("name an index and an id")
	}
	doc, err := pipelines.Document(ctx, params.Get("index"), params.Get("id"))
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
