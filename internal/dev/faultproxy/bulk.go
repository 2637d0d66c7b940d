package faultproxy

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// Item is one operation of a bulk request.
type Item struct {
	Action string // index, create, update or delete
	Index  string
	ID     string
	Meta   string // the whole action line
	Source string // empty for a delete
}

// Bulk is a bulk request as the client sent it.
type Bulk struct {
	// Number counts the proxy's bulk requests from 1.
	Number int
	// Size is the length of the uncompressed body.
	Size   int
	Header http.Header
	Items  []Item
}

func readBulk(r *http.Request) (Bulk, error) {
	reader := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		var err error
		if reader, err = gzip.NewReader(reader); err != nil {
			return Bulk{}, err
		}
	}
	body, err := io.ReadAll(reader)
	if err != nil {
		return Bulk{}, err
	}
	items, err := parseItems(string(body), strings.Trim(path.Dir(r.URL.Path), "/"))
	return Bulk{Size: len(body), Header: r.Header.Clone(), Items: items}, err
}

func parseItems(body, defaultIndex string) ([]Item, error) {
	if !strings.HasSuffix(body, "\n") {
		return nil, errors.New("the bulk request does not end with a newline")
	}
	var items []Item
	for body != "" {
		var item Item
		item.Meta, body, _ = strings.Cut(body, "\n")
		for action, meta := range gjson.Parse(item.Meta).ForEach {
			item.Action, item.Index, item.ID = action.Str, cmp.Or(meta.Get("_index").Str, defaultIndex), meta.Get("_id").String()
		}
		switch item.Action {
		case "index", "create", "update":
			item.Source, body, _ = strings.Cut(body, "\n")
		case "delete":
		default:
			return nil, fmt.Errorf("item %d has a malformed action line", len(items)+1)
		}
		items = append(items, item)
	}
	return items, nil
}

func encodeItems(items []Item) []byte {
	var body bytes.Buffer
	for _, item := range items {
		body.WriteString(item.Meta + "\n")
		if item.Action != "delete" {
			body.WriteString(item.Source + "\n")
		}
	}
	return body.Bytes()
}

// mergeRefusals returns the engine's reply with the refused items put back in their places.
func mergeRefusals(engineReply string, items []Item, refused map[int]Refusal) string {
	answers := gjson.Get(engineReply, "items").Array()
	merged := make([]string, 0, len(items))
	for i, item := range items {
		if refusal, ok := refused[i]; ok {
			merged = append(merged, fmt.Sprintf(`{%q:{"_index":%s,"_id":%s,"status":%d,"error":%s}}`, item.Action,
				gjson.AppendJSONString(nil, item.Index), gjson.AppendJSONString(nil, item.ID), refusal.Status, refusal.json()))
		} else if len(answers) > 0 {
			merged, answers = append(merged, answers[0].Raw), answers[1:]
		}
	}
	return `{"errors":true,"items":[` + strings.Join(merged, ",") + `]}`
}
