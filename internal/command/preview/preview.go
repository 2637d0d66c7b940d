// Package preview shows what the bridge would write for a record. It runs the real router, and
// reaches no engine.
package preview

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Result is what would become of one record. Users keep its JSON in files for --expect.
type Result struct {
	Position string `json:"position"`
	// Outcome is stored, dead-lettered if any write fails, dropped, or skipped for a tombstone.
	Outcome string  `json:"outcome"`
	Writes  []Write `json:"writes,omitempty"`
	Steps   []Step  `json:"steps,omitempty"`
	Origin  `json:"-"`
}

// Origin says where a file has a record. It is zero for one from Kafka.
type Origin struct {
	// File is empty if there is only one.
	File string
	Line int64
	// Wrapped is set for a line of text that was put in an object, as a topic's would not be.
	Wrapped bool
}

// Failed reports whether the record would leave a dead letter.
func (r Result) Failed() bool { return r.Outcome == flow.OutcomeDeadLettered.String() }

// Write is one write to the engine or, with Error, one dead letter.
type Write struct {
	Action transform.Action `json:"action,omitempty"`
	Index  string           `json:"index,omitempty"`
	ID     string           `json:"id,omitempty"`
	// IDFrom stands in for an id that a file cannot tell: "position" or "engine".
	IDFrom   string          `json:"idFrom,omitempty"`
	Routing  string          `json:"routing,omitempty"`
	Pipeline string          `json:"pipeline,omitempty"`
	Version  *int64          `json:"version,omitempty"`
	Scripted bool            `json:"scripted,omitempty"`
	Trace    []string        `json:"trace,omitempty"`
	Document json.RawMessage `json:"document,omitempty"`
	// Unchanged are the fields that keep their stored values, and Unknown those that a change leaves out and nothing has.
	Unchanged []string       `json:"unchanged,omitempty"`
	Unknown   []string       `json:"unknown,omitempty"`
	Stage     pipeline.Stage `json:"stage,omitempty"`
	Error     string         `json:"error,omitempty"`
	// Definition and Schema are those of the flow.Item.
	Definition string            `json:"-"`
	Schema     *fieldtype.Schema `json:"-"`
}

// Input is a record to preview.
type Input struct {
	Record flow.Record
	Origin
	// Damage says why a file's record is no message, if it is none.
	Damage error
	// Decoded is set for a record that was typed as text, to which no schema applies.
	Decoded bool
}

// Previewer routes one record at a time.
type Previewer struct {
	// router reads records as the config says, and textRouter those that need no schema.
	router, textRouter *route.Router
	steps              []Step
}

// New returns a Previewer for a config's routing, and the valueFormat of what is typed as text. With explain, results have steps.
func New(opts route.Options, format decode.Format, explain bool) (p *Previewer, err error) {
	p = new(Previewer)
	if explain {
		opts.OnFilterStep = func(step filter.Step) { p.steps = append(p.steps, describe(step)) }
	}
	if p.router, err = route.New(opts); err != nil {
		return nil, err
	}
	if opts.Decoder, err = decode.New(decode.Config{ValueFormat: format}, nil); err != nil {
		return nil, err
	}
	p.textRouter, err = route.New(opts)
	return p, err
}

// Preview fails where the bridge would wait, as for a schema registry that is down.
func (p *Previewer) Preview(ctx context.Context, in Input) (Result, error) {
	router := p.router
	if in.Decoded {
		router = p.textRouter
	}
	p.steps = nil
	var items []flow.Item
	if in.Damage != nil {
		items = append(items, importer.Damaged(&in.Record, in.Damage.Error()))
	} else {
		items = router.AppendItems(ctx, nil, &in.Record)
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	result := Result{Position: in.Record.Position.String(), Origin: in.Origin, Steps: p.steps}
	outcome := flow.OutcomeDropped
	if in.Record.IsTombstone() {
		outcome = flow.OutcomeSkipped
	}
	for i := range items {
		switch it := &items[i]; it.Result.Verdict {
		case pipeline.Blocked:
			return Result{}, fmt.Errorf("%s: %w", result.Position, it.Result.Cause)
		case pipeline.Rejected:
			outcome, result.Writes = flow.OutcomeDeadLettered, append(result.Writes, deadLetter(it))
		default:
			outcome, result.Writes = max(outcome, flow.OutcomeStored), append(result.Writes, write(it, in.Line > 0))
		}
	}
	result.Outcome = outcome.String()
	return result, nil
}

func write(it *flow.Item, fromFile bool) Write {
	w := Write{
		Action: it.Action, Index: it.Index, ID: it.ID, Routing: it.Routing, Pipeline: it.Pipeline,
		Version: it.Version, Scripted: it.Script != nil, Trace: it.Trace, Document: json.RawMessage(it.Body),
		Unchanged: it.Unchanged, Unknown: it.Unknown, Definition: it.Definition, Schema: it.Schema,
	}
	if it.ID == "" {
		w.IDFrom = "engine"
	} else if fromFile && !it.Ordered {
		w.ID, w.IDFrom = "", "position"
	}
	return w
}

func deadLetter(it *flow.Item) Write {
	cause := it.Result.Cause
	w := Write{Index: it.Index, Stage: cause.Stage, Error: cause.Error()}
	if cause.Stage == pipeline.StageIndexer && cause.Err != nil {
		w.Error += ": " + cause.Err.Error()
	}
	return w
}
