package transform

import "encoding/json"

// Action is what a write does to the document with its id.
type Action string

// The actions. All but ActionIndex and ActionCreate need an id.
const (
	// ActionIndex stores the document, replacing any with its id.
	ActionIndex Action = "index"
	// ActionCreate stores the document unless its id exists.
	ActionCreate Action = "create"
	// ActionUpdate merges the body into a document that must exist.
	ActionUpdate Action = "update"
	// ActionUpsert merges the body into the document, or stores it if there is none.
	ActionUpsert Action = "upsert"
	// ActionDelete removes the document. It needs no body.
	ActionDelete Action = "delete"
)

// Document is one write to the engine. A field left empty is filled in from sinkConfig.
type Document struct {
	// Index is the target. Empty means the default index.
	Index string
	// Body is the text of a JSON object. Message.Body.Raw passes a message on at no cost.
	Body string
	// ID is the document's _id. By default it comes from the message's position.
	ID      string
	Action  Action
	Routing string
	// Version is an external version: the engine ignores a write with a lower one than it holds.
	Version *int64
	// Pipeline names an ingest pipeline.
	Pipeline string
}

// Index defines an index that the bridge creates if it is missing.
type Index struct {
	Name string
	// Settings and Mappings are JSON objects as the engine's create-index API takes them. Both are optional.
	Settings json.RawMessage
	Mappings json.RawMessage
}
