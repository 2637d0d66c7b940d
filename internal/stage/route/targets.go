package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// target is an entry of the master list, with the rules for writing to it.
type target struct {
	name      indexname.Name
	rules     Rules
	condition *expression.Condition
	// sharesIDs is set if a copy has the id that it has in the default index.
	sharesIDs bool
	// mirrors is set if a document that does not meet the condition is known to be a later state of the copy under its id.
	mirrors bool
}

type targets struct {
	// all is in the order of the master list, so the default is first.
	all    []*target
	byName map[string]*target
	// copies take a copy of the default index's documents that meet their condition.
	copies []*target
	// history is set if every message becomes documents of its own.
	history bool
	// readRows is set if a document's place may depend on other columns than the key.
	readRows bool
	// needDeleteEvents is set if a tombstone may lack something that a delete is judged by.
	needDeleteEvents bool
	// byTable is set if the tables of several topics are told apart by a field.
	byTable  bool
	explodes bool
}

func newTargets(opts Options) (targets, error) {
	extra := make(map[string]ExtraIndex, len(opts.Extra))
	for name, entry := range opts.Extra {
		extra[indexname.Canonical(name)] = entry
	}
	ts := targets{byName: make(map[string]*target), history: opts.Indexer == nil, explodes: opts.Filters.Explodes()}
	ts.readRows, ts.needDeleteEvents, ts.byTable = ts.explodes, opts.Filters.Drops(), opts.Filters.DropsBy(debezium.NamesTable)
	for i, index := range opts.Indices {
		name, err := indexname.Parse(index.Name)
		if err != nil {
			return targets{}, fmt.Errorf("index %s: %w", index.Name, err)
		}
		entry := extra[name.String()]
		t := &target{name: name, rules: entry.over(opts.Config.Rules), condition: entry.If}
		ts.all, ts.byName[name.String()] = append(ts.all, t), t
		if t.condition != nil && i > 0 {
			ts.copies = append(ts.copies, t)
			t.sharesIDs = entry.DocumentID == nil
			t.mirrors = (t.sharesIDs || opts.Indexer == nil && entry.DocumentID.equal(opts.Config.DocumentID)) && t.keepsPlace() && (opts.OneTopic || t.tellsTopics())
		}
		ts.note(t)
	}
	ts.byTable = ts.byTable && !opts.OneTopic
	return ts, nil
}

func (ts *targets) note(t *target) {
	ts.history = ts.history && !t.rules.sharedIDs()
	ts.readRows = ts.readRows || t.rules.sharedIDs() && slices.ContainsFunc(t.address(), readsBody)
	versioned := t.rules.Version != nil && readsBody(t.rules.Version.template)
	ts.needDeleteEvents = ts.needDeleteEvents || versioned || t.condition != nil && len(t.condition.Reads()) > 0
	ts.byTable = ts.byTable || t.rules.sharedIDs() && t.readsTable()
}

// address returns the templates of the index's name, the id and the routing. Each may be nil.
func (t *target) address() []*expression.Template {
	var id *expression.Template
	if t.rules.DocumentID != nil {
		id = t.rules.DocumentID.template
	}
	return []*expression.Template{t.name.Template(), id, t.rules.Routing}
}

func readsBody(template *expression.Template) bool {
	return template != nil && len(template.Reads()) > 0
}

// keepsPlace reports whether the messages about one document all change it, in one index.
func (t *target) keepsPlace() bool {
	name := t.name.Template()
	return t.rules.Action != transform.ActionCreate && !readsBody(name) && !passes(name) && (t.rules.DocumentID == nil || !t.rules.DocumentID.passes)
}

// tellsTopics reports whether equal keys from two topics cannot be taken for one document.
func (t *target) tellsTopics() bool {
	address := t.address()
	return t.condition.Uses("$topic") || t.readsTable() || uses(address[0], "$topic") || uses(address[1], "$topic")
}

func (t *target) readsTable() bool {
	return t.condition != nil && slices.ContainsFunc(t.condition.Reads(), debezium.NamesTable)
}

// targetOf returns the target that a document names as the master list does, or nil.
func (w *routing) targetOf(named string) *target {
	if named == "" {
		return w.targets.all[0]
	}
	return w.targets.byName[indexname.Canonical(named)]
}

// resolve returns the index that a document names, and the target that stands for it, which is nil
// for a name that nothing declares.
func (w *routing) resolve(named string) (string, *target, error) {
	t := w.targetOf(named)
	if t != nil {
		index, err := t.name.For(&w.msg)
		return index, t, err
	}
	index := strings.ToLower(named)
	if i := slices.IndexFunc(w.targets.all, func(t *target) bool { return t.name.Covers(index) }); i >= 0 {
		t = w.targets.all[i]
	}
	return index, t, indexname.CheckUndeclared(index)
}
