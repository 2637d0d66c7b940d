package ui

import (
	"encoding/json"
	"net/http"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
)

// attach makes the browser save the answer, whatever it holds.
func attach(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}

// downloadMatches writes all matches as kebridge search --json does. The file's name says if they are partial.
func downloadMatches(w http.ResponseWriter, r *http.Request, pipelines inspect.Pipelines) error {
	found, err := find(r.Context(), pipelines, r.URL.Query(), 0)
	if err != nil {
		return err
	}
	known, name := found.Partial, "matches.jsonl"
	if known != "" {
		name = "matches-partial.jsonl"
	}
	attach(w, name)
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	if err := found.Each(r.Context(), func(doc inspect.Document) error { return lines.Encode(doc) }); err != nil || found.Partial != known {
		panic(http.ErrAbortHandler) // a download that fails, in place of a short file that looks whole
	}
	return nil
}

// downloadMessage writes the whole of a document's message or, without an index, of the record whose position is the id.
func downloadMessage(w http.ResponseWriter, r *http.Request, pipelines inspect.Pipelines) error {
	var whole []byte
	if index, id := r.URL.Query().Get("index"), r.URL.Query().Get("id"); index != "" {
		doc, err := pipelines.Document(r.Context(), index, id)
		if err != nil {
			return err
		}
		if whole, err = pipelines.Whole(r.Context(), doc); err != nil {
			return err
		}
	} else {
		timelines, err := pipelines.Trace(r.Context(), id, 1)
		if err != nil {
			return err
		} else if len(timelines[0].Steps) == 0 {
			return inspect.ErrNoDocument
		}
		whole = timelines[0].Steps[0].Body
	}
	name := "message.txt"
	if json.Valid(whole) {
		name = "message.json"
	}
	attach(w, name)
	_, _ = w.Write(whole) // the reader has gone
	return nil
}
