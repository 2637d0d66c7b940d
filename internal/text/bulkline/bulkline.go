// Package bulkline writes the action lines of the bulk API.
package bulkline

import (
	"strconv"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// conflictRetries lets the engine redo an update that races with one from another instance.
const conflictRetries = "5"

// Versioning says how a write's version must compare with that of its document.
type Versioning string

// The versionings. NotLower lets a replay of the latest write replace its document.
const (
	Higher   Versioning = "external"
	NotLower Versioning = "external_gte"
)

// Action is one action line. Empty fields are left out.
type Action struct {
	// Verb is index, create, update or delete.
	Verb     string
	Index    string
	ID       string
	Routing  string
	Pipeline string
	// Version counts only with a Versioning.
	Version    int64
	Versioning Versioning
	// RequireAlias keeps the engine from creating an index under the name of a missing alias.
	RequireAlias bool
}

// Append appends the line, with its line break.
func (a *Action) Append(dst []byte) []byte {
	dst = append(dst, `{"`...)
	dst = append(dst, a.Verb...)
	dst = jsonscan.AppendString(append(dst, `":{"_index":`...), a.Index)
	if a.ID != "" {
		dst = jsonscan.AppendString(append(dst, `,"_id":`...), a.ID)
	}
	if a.Routing != "" {
		dst = jsonscan.AppendString(append(dst, `,"routing":`...), a.Routing)
	}
	if a.Pipeline != "" {
		dst = jsonscan.AppendString(append(dst, `,"pipeline":`...), a.Pipeline)
	}
	if a.Versioning != "" {
		dst = append(append(dst, `,"version_type":"`...), a.Versioning...)
		dst = strconv.AppendInt(append(dst, `","version":`...), a.Version, 10)
	}
	if a.RequireAlias {
		dst = append(dst, `,"require_alias":true`...)
	}
	if a.Verb == "update" {
		dst = append(dst, `,"retry_on_conflict":`+conflictRetries...)
	}
	return append(dst, "}}\n"...)
}
