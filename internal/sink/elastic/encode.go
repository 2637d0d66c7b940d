package elastic

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// appendItem appends what follows an item's action line.
func (s *Sink) appendItem(dst []byte, it *flow.Item, v *view) []byte {
	switch {
	case it.Action == transform.ActionDelete:
		return dst
	case !flow.Merges(it.Action):
		return append(s.appendSource(dst, it, v), '\n')
	case it.Script == nil:
		dst = s.appendSource(append(dst, `{"doc":`...), it, v)
		if it.Action == transform.ActionUpsert {
			dst = append(dst, `,"doc_as_upsert":true`...)
		}
	default:
		dst = jsonscan.AppendString(append(dst, `{"script":{"source":`...), it.Script.Source)
		dst = openObject(append(dst, `,"params":`...), it.Script.Params)
		dst = append(s.appendSource(append(dst, `"doc":`...), it, v), "}}"...)
		if it.Action == transform.ActionUpsert {
			dst = s.appendSource(append(dst, `,"upsert":`...), it, v)
		}
	}
	return append(dst, "}\n"...)
}

// setAction makes line the one that the index takes for a write.
func (v *view) setAction(line *bulkline.Action, index, id string, action transform.Action) {
	*line = bulkline.Action{Verb: string(action), Index: index, ID: id, RequireAlias: v.alias && action != transform.ActionDelete}
	if action == transform.ActionUpsert {
		line.Verb = string(transform.ActionUpdate)
	} else if action == transform.ActionIndex && v.dataStream {
		line.Verb = string(transform.ActionCreate)
	}
	if v.timeSeries && (action == transform.ActionIndex || action == transform.ActionCreate) {
		line.ID = "" // the engine derives it from the dimensions and the time
	}
}

// appendSource appends the body, with what the bridge adds at its end.
func (s *Sink) appendSource(dst []byte, it *flow.Item, v *view) []byte {
	body, moved := it.Body, ""
	if m, ok := it.Memo.(*memo); ok && m.rescue.moved != "" {
		body, moved = m.rescue.kept, m.rescue.moved
	}
	if it.Copy != nil {
		return s.appendCopy(dst, it, body, moved)
	}
	provenance := s.opts.Config.Provenance || len(it.Trace) > 0
	undated := v.dataStream && !gjson.Get(body, timestampPath).Exists()
	if !provenance && moved == "" && !undated {
		return append(dst, body...)
	}

	dst = openObject(dst, body)
	if undated {
		dst = strconv.AppendInt(append(dst, `"@timestamp":`...), timeOf(it.Record).UnixMilli(), 10)
		if !provenance && moved == "" {
			return append(dst, '}')
		}
		dst = append(dst, ',')
	}
	record := it.Record.Plain()
	if record.Key = it.Key; s.opts.ValuesHidden && !s.opts.Config.Provenance {
		record.Key, record.Headers = nil, nil
	}
	dst = ownfield.AppendProvenance(append(dst, `"kebridge":{`...), record, it.Trace)
	if moved != "" {
		dst = appendRescued(append(dst, ','), it, s.opts.Group)
	}
	return append(dst, "}}"...)
}

func appendRescued(dst []byte, it *flow.Item, group string) []byte {
	r := &memoOf(it).rescue
	dst = append(append(dst, `"rescued":{`...), r.moved...)
	if len(r.values) > 0 {
		dst = jsonscan.AppendStrings(append(dst, `,"values":`...), r.values)
	}
	dst = jsonscan.AppendString(append(dst, `,"group":`...), group)
	return append(jsonscan.AppendString(append(dst, `,"original":`...), it.Body), '}')
}

// appendCopy keeps what the bridge added to a stored document, but for a rescue that is no longer needed.
func (s *Sink) appendCopy(dst []byte, it *flow.Item, body, moved string) []byte {
	own, group := it.Copy.Own, s.opts.Group
	if was := gjson.Get(own, "rescued"); was.Exists() {
		own, _ = sjson.Delete(own, "rescued") // the path is valid
		if group = was.Get("group").Str; moved == "" && !s.opts.Config.Provenance && !gjson.Get(own, "trace").Exists() {
			own = ""
		}
	}
	switch {
	case moved != "":
		dst = openObject(append(openObject(dst, body), `"kebridge":`...), own)
		return append(appendRescued(dst, it, group), "}}"...)
	case own != "":
		return append(append(append(openObject(dst, body), `"kebridge":`...), own...), '}')
	default:
		return append(dst, body...)
	}
}

// openObject appends an object, or an empty one for "", up to where another member can follow.
func openObject(dst []byte, object string) []byte {
	members := strings.TrimRight(strings.TrimSuffix(object, "}"), " \t\r")
	if len(members) <= len("{") {
		return append(dst, '{')
	}
	return append(append(dst, members...), ',')
}

func timeOf(record *flow.Record) time.Time {
	if record.Timestamp.IsZero() {
		return time.Now()
	}
	return record.Timestamp
}
