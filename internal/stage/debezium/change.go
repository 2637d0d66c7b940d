// Package debezium reads the change of a row from Debezium's records, in an envelope or flattened.
package debezium

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// The reasons why a record gives no change.
var (
	// ErrNoRow is a heartbeat, a schema change, the bound of a transaction or a logical message.
	ErrNoRow    = errors.New("the event changes no row")
	ErrTruncate = errors.New("the table was truncated, which is never applied, since read late it would delete newer rows; " +
		"delete the table's older documents yourself, then clear this letter with kebridge replay --reason truncated")

	errNoChange = errors.New("the message is not a Debezium change: it has no op of c, r, u or d, and no sign of a flattened row; give the filter an if that leaves it out")
	errNoAfter  = errors.New("the change has no row in after; have the connector capture whole rows")
)

// WholeRows is the remedy for a change that leaves out a column which is needed.
const WholeRows = "have the database log whole rows, as PostgreSQL does with REPLICA IDENTITY FULL"

// Change is what happened to a row. The zero Change is that of any other message.
type Change struct {
	// Row is the row after the change or, for a delete, before it.
	Row string
	// HasGaps is set if Row has any.
	HasGaps bool
	Deleted bool
	// Partial is set for a delete whose Row may lack columns.
	Partial bool
	// New is set when no document can have an earlier state of the row.
	New bool
	// HasBefore is set for an update that tells the row as it was.
	HasBefore bool
	Flattened bool

	// enveloped is set when Row is the whole envelope, because no filter has opened it.
	enveloped bool
}

// Record is what is known of a record, apart from its decoded value.
type Record struct {
	Topic   string
	Key     []byte
	Headers []transform.Header
	Schema  *fieldtype.Schema
	// History is set when no document is ever deleted. A flattened delete is then a row like any other.
	History bool
}

// Evident reports whether the record shows that Debezium or Kafka Connect wrote it.
func (r *Record) Evident() bool {
	return r.Schema != nil && r.Schema.Connect || r.signed() || strings.HasPrefix(r.Topic, heartbeatTopics)
}

const heartbeatTopics = "__debezium-heartbeat."

func (r *Record) signed() bool {
	return slices.ContainsFunc(r.Headers, func(h transform.Header) bool { return strings.HasPrefix(h.Key, "__debezium.") })
}

func (r *Record) header(key string) (string, bool) {
	value, found := transform.Message{Headers: r.Headers}.Header(key)
	return string(value), found
}

// connector returns the kind of database that the headers name, or "".
func (r *Record) connector() string {
	name, _ := r.header("__debezium.context.connectorName")
	return name
}

func (r *Record) schemaName() string {
	if r.Schema == nil {
		return ""
	}
	return r.Schema.Name
}

// IsHeartbeat reports whether an evident record is a heartbeat.
func (r *Record) IsHeartbeat(value string) bool {
	const longest = 64
	return r.schemaName() == "io.debezium.connector.common.Heartbeat" || strings.HasPrefix(r.Topic, heartbeatTopics) ||
		len(value) < longest && r.signed() && onlyTime(jsonedit.Parse(value))
}

func onlyTime(value *jsonedit.Object) bool { return value.Len() == 1 && value.Member("ts_ms") != "" }

// op returns an envelope's op, or "" for a value that is none. A table may have a column of that name.
func (r *Record) op(value *jsonedit.Object) string {
	op := jsonedit.Text(value.Member("op"))
	if len(op) != 1 || !strings.ContainsAny(op, "crudtm") || r.isRow(value) ||
		!jsonedit.IsObject(value.Member("source")) && value.Member("before") == "" && value.Member("after") == "" && r.Evident() {
		return ""
	}
	return op
}

// isRow reports whether a value is surely a flattened row, whatever its columns are named: it has
// the fields that flattening adds, or a row's schema.
func (r *Record) isRow(value *jsonedit.Object) bool {
	return value.Member("__deleted") != "" || value.Member("__op") != "" || strings.HasSuffix(r.schemaName(), ".Value")
}

func isMarkedDeleted(value *jsonedit.Object) bool {
	return jsonedit.Text(value.Member("__deleted")) == "true" || value.Member("__op") == `"d"`
}

// Unwrap replaces a wrapper by its payload. The decoder leaves one that came as text, or has other members.
// A flattened row may have a column of that name.
func (r *Record) Unwrap(value *jsonedit.Object) {
	payload := value.Member("payload")
	if !jsonedit.IsObject(payload) || r.isRow(value) || value.Member("op") != "" {
		return
	}
	if value.Len() == 1 || value.Len() == 2 && value.Member("schema") != "" || r.op(jsonedit.Parse(payload)) != "" {
		value.Reset(payload)
	}
}

// IsDelete reports whether Open would give a delete.
func (r *Record) IsDelete(value *jsonedit.Object) bool {
	return isMarkedDeleted(value) || r.op(value) == "d"
}

// Open reads a value that is known to be Debezium's, and leaves the row in its place.
// With former, an update is read as the delete of the row as it was.
func (r *Record) Open(value *jsonedit.Object, former bool) (Change, error) {
	before, connector := value.Member("before"), gjson.Get(value.Member("source"), "connector").Str
	switch op := r.op(value); {
	case op == "t":
		return Change{}, ErrTruncate
	case op == "m", op == "" && !r.isRow(value) && changesNoRow(value):
		return Change{}, ErrNoRow
	case op == "" && (r.isRow(value) || r.Evident()):
		return r.flattened(value), nil
	case op == "":
		return Change{}, errNoChange
	case op == "d" || former:
		value.Reset(cmp.Or(rowOf(before, connector), "{}"))
		return r.deleted(value, connector), nil
	default:
		after := rowOf(value.Member("after"), connector)
		if after == "" {
			return Change{}, errNoAfter
		}
		value.Reset(after)
		c := Change{New: op != "u", HasBefore: op == "u" && before != "" && before != "null"}
		if c.HasGaps = hasGaps(value); c.HasGaps && c.HasBefore {
			fillFrom(value, rowOf(before, connector))
			c.HasGaps = hasGaps(value)
		}
		c.Row = value.JSON()
		return c, nil
	}
}

// Read reads an evident record that no filter opens. An envelope stays as it is.
func (r *Record) Read(value *jsonedit.Object) Change {
	op := r.op(value)
	if op == "" {
		return r.flattened(value)
	}
	after := value.Member("after")
	return Change{Row: value.JSON(), HasGaps: jsonedit.IsObject(after) && hasGaps(jsonedit.Parse(after)), New: op != "u", enveloped: true}
}

func changesNoRow(value *jsonedit.Object) bool {
	has := func(key string) bool { return value.Member(key) != "" }
	return onlyTime(value) || jsonedit.IsObject(value.Member("source")) && (has("ddl") || has("tableChanges")) ||
		has("status") && has("event_count") && has("data_collections")
}

func (r *Record) flattened(row *jsonedit.Object) (c Change) {
	if isMarkedDeleted(row) && !r.History {
		c = r.deleted(row, r.connector())
	} else {
		_, rekeyed := r.header("__debezium.oldkey")
		c = Change{Row: row.JSON(), HasGaps: hasGaps(row), New: rekeyed || row.Member("__op") == `"c"`}
	}
	c.Flattened = true
	return c
}

// rowOf returns a row, which the MongoDB connector sends as text, or "" if the value is none.
func rowOf(value, connector string) string {
	if jsonedit.IsObject(value) && connector != mongoDB {
		return value
	}
	row, _, err := jsonscan.Object(jsonedit.Text(value))
	if err != nil {
		return ""
	}
	return plainMembers(row)
}

func hasGaps(row *jsonedit.Object) bool {
	for _, value := range row.Members {
		if IsGap(value) {
			return true
		}
	}
	return false
}

func fillFrom(row *jsonedit.Object, before string) {
	old := jsonedit.Parse(before)
	row.UpdateMembers(func(key, value string) string {
		if !IsGap(value) {
			return value
		}
		// A large column is never blank, so such a value is a dummy.
		if known := old.Member(key); known != "" && !isBlank(known) {
			return known
		}
		return value
	})
}

func namesTable(key string) bool {
	return slices.Contains([]string{"connector", "name", "db", "schema", "table", "collection", "keyspace"}, key)
}

// NamesTable reports whether the field with these keys is one of those that say where a change is from.
func NamesTable(keys []string) bool {
	if len(keys) == 1 {
		added, flattened := strings.CutPrefix(keys[0], "__")
		return flattened && namesTable(strings.TrimPrefix(added, "source_"))
	}
	return len(keys) > 1 && keys[len(keys)-2] == "source" && namesTable(keys[len(keys)-1])
}

// Outline returns the part of a value that is the same for each change of a row, such as its table.
// With op, it tells the kind of change as well.
func Outline(value string, op bool) string {
	fields := jsonedit.Parse(value)
	envelope := new(Record).op(fields) != ""
	fields.UpdateMembers(func(key, value string) string {
		switch {
		case NamesTable([]string{key}), op && (key == "__op" || key == "__deleted" || envelope && key == "op"):
			return value
		case envelope && key == "source" && jsonedit.IsObject(value):
			source := jsonedit.Parse(value)
			source.UpdateMembers(func(key, value string) string {
				if namesTable(key) {
					return value
				}
				return ""
			})
			return source.JSON()
		default:
			return ""
		}
	})
	return fields.JSON()
}
