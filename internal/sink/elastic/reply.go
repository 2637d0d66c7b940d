package elastic

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// replyFields keeps every item's status, without which the positions of the errors would shift.
func replyFields() []string {
	return []string{"items.*.status", "items.*.error", "items.*.failure_store"}
}

// itemError is the refusal of the item at a position in its request.
type itemError struct {
	position int
	refusal
}

// readReply returns the refusals in the reply to a bulk of count items. A reply that does not
// account for every item is an error, and so acknowledges none.
func readReply(body []byte, count int) ([]itemError, error) {
	if allCreated(body, count) {
		return nil, nil
	}
	reply, _, err := jsonscan.Object(string(body))
	if err != nil {
		return nil, fmt.Errorf("the reply to a bulk is %w", err)
	}
	items := gjson.Get(reply, "items")
	if !items.IsArray() {
		return nil, errors.New("the reply to a bulk has no items")
	}
	var refused []itemError
	position := 0
	for _, item := range items.ForEach {
		if item.Raw != created && item.Raw != `{"index":{"status":200}}` {
			r, err := readItem(item)
			if err != nil {
				return nil, err
			}
			if r.Error != nil {
				refused = append(refused, itemError{position, r})
			}
		}
		position++
	}
	if position != count {
		return nil, errors.New("the reply to a bulk has more or fewer items than were sent")
	}
	return refused, nil
}

const created = `{"index":{"status":201}}`

// allCreated recognises the usual reply without parsing it.
func allCreated(body []byte, count int) bool {
	rest, ok := bytes.CutPrefix(body, []byte(`{"items":[`))
	for ; ok && count > 1; count-- {
		rest, ok = bytes.CutPrefix(rest, []byte(created+","))
	}
	return ok && string(rest) == created+"]}"
}

// readItem returns the zero refusal for a success.
func readItem(item gjson.Result) (refusal, error) {
	var (
		action string
		result gjson.Result
	)
	for key, value := range item.ForEach {
		action, result = key.Str, value
	}
	status, problem := result.Get("status"), result.Get("error")
	code := int(status.Int())
	switch {
	case status.Type != gjson.Number || !item.IsObject():
		return refusal{}, errors.New("the reply to a bulk has an item without a status")
	case problem.Type != gjson.Null:
	case result.Get("failure_store").Str == "used":
		return classify(&engine.Error{Status: code, Type: engine.FailureStoreType}, true), nil
	case code/100 == 2, code == http.StatusNotFound && action == "delete":
		return refusal{}, nil
	}
	r := classify(engine.ParseError(code, problem), true)
	if r.Meaning == engine.Unmappable && strings.Contains(problem.Get("header").Raw, "processor_type") {
		r.Meaning, r.Remedy = engine.Hopeless, "make the ingest pipeline handle such a document"
	}
	return r, nil
}
