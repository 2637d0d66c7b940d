package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// row is what is known of the current body as a database's row. It is zero for any other message.
type row struct {
	change debezium.Change
	// gapped is the message with the gaps that were stripped from its body, if there were any.
	gapped *transform.Message
	gaps   debezium.Gaps
}

// runCaptured routes a record that Debezium or Kafka Connect wrote.
func (w *routing) runCaptured(ctx context.Context, source debezium.Record) *pipeline.Cause {
	if source.IsHeartbeat(w.value) {
		return nil
	}
	// Without the filter, a tombstone may not show that it is Debezium's, and would miss a plain id.
	plainKey := source.PlainKey()
	extended := plainKey != nil && w.indexer == nil && w.opts.Filters.Deletes()
	if extended {
		w.msg.Key = plainKey
	}
	in := filter.Input{Message: w.msg, Record: source}
	if w.value != "" && !w.opts.Filters.Deletes() {
		w.fields.Reset(w.value)
		in.Change = source.Read(&w.fields)
		in.Message.Body = object(in.Change.Row)
	}
	if cause := w.filter(ctx, &in, w.watcher()); cause != nil {
		return cause
	}
	if w.change.Deleted && w.gathered == nil && w.targets.needDeleteEvents && w.settlesDelete() {
		w.deleteEvents.note(w.record)
	}
	if w.indexer == nil && w.change.HasBefore && w.targets.readRows {
		w.vacateFormerRow(ctx, in)
	}
	if extended && !w.change.New && !w.targets.history {
		w.vacateExtendedID(source.Key)
	}
	return nil
}

// IsTruncate reports whether an item stands for a table's truncate, which no config writes anything for.
func IsTruncate(it *flow.Item) bool {
	return it.Result.Cause != nil && errors.Is(it.Result.Cause, debezium.ErrTruncate)
}

// setRow is setBody for a body that may have gaps.
func (w *routing) setRow(body string) error {
	w.gapped, w.gaps = nil, debezium.Gaps{}
	if err := w.setBody(body); err != nil || !w.change.HasGaps && !w.change.Partial {
		return err
	}
	w.gapped = new(w.msg)
	body, w.gaps = w.change.Strip(w.msg.Body.Raw)
	return w.setBody(body)
}

// env is the current message for an expression that must not take a gap for a missing field.
func (w *routing) env() expression.Env {
	if w.gapped == nil {
		return expression.Env{Message: &w.msg}
	}
	return expression.Env{Message: w.gapped, Extent: expression.ExtentOf(&w.change)}
}

// partialEnv is env for an expression that must not go by a field which the message lacks.
func (w *routing) partialEnv() expression.Env {
	env := w.env()
	env.Extent = expression.Partial
	return env
}

// matches judges a condition on the current message.
func (w *routing) matches(condition *expression.Condition) (bool, error) {
	matched, err := condition.MatchIn(w.env())
	return matched, withRemedy(err)
}

func withRemedy(err error) error {
	if errors.Is(err, expression.ErrUnknown) {
		return fmt.Errorf("%w; read the key, or %s", err, debezium.WholeRows)
	}
	return err
}

// aims fails if a template that names the document would read what the message does not tell.
func (w *routing) aims(template *expression.Template) error {
	switch {
	case template == nil:
	case !w.msg.Body.Exists() && template.NeedsBody():
		return fmt.Errorf("%s reads the message's value, which a tombstone lacks; read the key", template)
	case w.gapped != nil:
		return withRemedy(template.Knows(w.env()))
	}
	return nil
}

// fillGaps tells the sink what an item's body lacks.
func (w *routing) fillGaps(it *flow.Item) {
	if it.Unknown = w.gaps.Unknown; w.change.New || !it.Ordered {
		it.Unknown = slices.Concat(w.gaps.Unchanged, it.Unknown)
	} else {
		it.Unchanged = w.gaps.Unchanged
	}
	if flow.Merges(it.Action) && len(w.gaps.Unknown) > 0 && !w.change.Deleted {
		// A merge would leave the outdated value in place.
		body := jsonedit.Parse(it.Body)
		for _, path := range w.gaps.Unknown {
			_ = body.Set(jsonedit.NewPath(strings.Split(path, ".")...), "null") // Strip found a field there
		}
		it.Body = body.JSON()
	}
}

// moveID takes a row's _id, which the engine refuses, out of an item's body. Unless it is the
// document's id, it stays as id or, if that is taken, as id_.
func moveID(it *flow.Item) {
	if !strings.Contains(it.Body, `"_id"`) {
		return
	}
	body := jsonedit.Parse(it.Body)
	value, name := body.Member("_id"), "id"
	if value == "" {
		return
	}
	body.Remove(jsonedit.NewPath("_id"))
	for body.Member(name) != "" {
		name += "_"
	}
	if jsonedit.Text(value) != it.ID {
		_ = body.Set(jsonedit.NewPath(name), value) // a new field at the top
	}
	it.Body = body.JSON()
}

func object(body string) gjson.Result { return gjson.Result{Type: gjson.JSON, Raw: body} }
