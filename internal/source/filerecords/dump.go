package filerecords

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// openHit puts a dumped document in the place of the hit around it. A damaged record stays as it is.
func (r *Reader) openHit(record *Record) error {
	text, _, err := jsonscan.Object(string(record.Value))
	if err != nil || record.Err != nil {
		return nil //nolint:nilerr // the pipeline gives it a dead letter
	}
	var index, id, source gjson.Result
	for key, value := range gjson.Parse(text).ForEach {
		switch key.Str {
		case "_index":
			index = value
		case "_id":
			id = value
		case "_source":
			source = value
		}
	}
	if r.mayBeDump {
		if r.mayBeDump = false; !index.Exists() || !id.Exists() {
			return nil
		}
		if !source.IsObject() {
			return fmt.Errorf("line %d is an engine's hit with no _source; dump the documents with their source, or pass --format json to take the lines as they are", record.Line)
		}
		r.format = Elasticdump
	}
	if source.IsObject() {
		record.Value, record.Key = []byte(source.Raw), []byte(id.String())
	}
	return nil
}
