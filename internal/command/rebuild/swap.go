package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
)

var errUnequal = errors.New("the check has failed")

// loading has the settings under which the new index is filled. A copy has passed its ingest pipelines already.
const (
	loading     = `{"refresh_interval":"-1","number_of_replicas":0,"auto_expand_replicas":"false"}`
	noPipelines = `{"default_pipeline":"_none","final_pipeline":"_none"}`
)

// Further members of an action on an alias.
const (
	hidden    = `,"is_hidden":true`
	mustExist = `,"must_exist":true`
)

func action(verb, index, alias, more string) string {
	return fmt.Sprintf(`{%q:{"index":%s,"alias":%s%s}}`, verb, quote(index), quote(alias), more)
}

func (r *rebuild) changeAliases(ctx context.Context, actions ...string) error {
	return r.do(ctx, http.MethodPost, "_aliases", `{"actions":[`+strings.Join(actions, ",")+`]}`)
}

// create makes the new index as it is to be, notes its settings, and tunes it for loading.
func (r *rebuild) create(ctx context.Context) error {
	p := &r.report.Plan
	found := p.old.Get("settings.index")
	w := work{Old: p.Old, New: p.New, Kept: p.Kept, WasBlocked: found.Get("blocks.write").Bool(), WasHidden: found.Get("hidden").Bool()}
	if err := r.lock.save(ctx, w); err != nil {
		return err
	}
	if err := r.Sink.CreateSuccessor(ctx, p.New, w.newMark(), p.definition); err != nil {
		return fmt.Errorf("cannot create %s: %w; correct its definition in the config", p.New, err)
	}
	made, err := call(ctx, r.Client, http.MethodGet, "%s", "", p.New)
	if err != nil {
		return err
	}
	r.settings = made.Get("*.settings.index")
	actions := []string{action("add", p.New, w.newMark(), hidden)}
	for alias := range made.Get("*.aliases").ForEach { // from a template
		actions = append(actions, action("remove", p.New, alias.Str, ""))
	}
	if err := r.changeAliases(ctx, actions...); err != nil {
		return err
	}
	if r.hasPipelines() {
		err = r.set(ctx, p.New, noPipelines)
	}
	return cmp.Or(err, r.set(ctx, p.New, loading))
}

func (r *rebuild) hasPipelines() bool { return r.settings.Get("*_pipeline").Exists() }

// restore gives the new index back the settings that some others have replaced.
func (r *rebuild) restore(ctx context.Context, replaced string) error {
	var members []string
	for name := range gjson.Parse(replaced).ForEach {
		members = append(members, name.Raw+":"+cmp.Or(r.settings.Get(name.Str).Raw, "null"))
	}
	return r.set(ctx, r.report.New, "{"+strings.Join(members, ",")+"}")
}

// endLoading restores the settings, and waits for the replicas that can be placed.
func (r *rebuild) endLoading(ctx context.Context) error {
	if err := r.restore(ctx, loading); err != nil {
		return err
	}
	for waits := 1; ; waits++ {
		health, err := call(ctx, r.Client, http.MethodGet, "_cluster/health/%s", "", r.report.New)
		if err != nil || health.Get("status").Str != "red" && health.Get("initializing_shards").Int()+health.Get("number_of_in_flight_fetch").Int() == 0 {
			return err
		}
		if err := backoff.Wait(ctx, waits); err != nil {
			return err
		}
	}
}

// swap blocks writes to the old index, copies the last changes, checks, and moves the names in one step. It leaves the block to its caller.
func (r *rebuild) swap(ctx context.Context) error {
	p, w := &r.report.Plan, r.lock.work()
	// The old index gets its mark only while the new one has its own.
	err := r.changeAliases(ctx, action("remove", p.New, w.newMark(), mustExist), action("add", p.New, w.newMark(), hidden), action("add", p.Old, w.oldMark(), hidden))
	if err != nil {
		return err
	}
	if p.Kind == Index {
		err = r.do(ctx, http.MethodPost, "%s/_flush", "", p.Old) // which the clone then need not wait for
	} else {
		err = r.set(ctx, w.oldMark(), `{"hidden":true}`) // or a pattern would find both for a moment
	}
	if err = cmp.Or(err, r.copyChanges(ctx, nil), r.lock.confirm(ctx)); err != nil {
		return err
	}

	start := time.Now()
	defer func() { r.report.BlockedMillis = max(r.report.BlockedMillis, time.Since(start).Milliseconds()) }()
	blocked, cancel := context.WithTimeout(ctx, longestBlock)
	defer cancel()
	// Unlike the setting, this call waits for the writes that are under way.
	reply, err := call(blocked, r.Client, http.MethodPut, "%s/_block/write", "", w.oldMark())
	if err != nil {
		return err
	}
	if !reply.Get("acknowledged").Bool() || reply.Get("indices.#(blocked!=true)").Exists() {
		return fmt.Errorf("the engine has not confirmed the write block: %w", context.DeadlineExceeded)
	}
	var (
		aliases gjson.Result
		steps   errgroup.Group
	)
	steps.Go(func() error {
		if err := r.copyLastChanges(blocked); err != nil {
			return err
		}
		return r.check(blocked)
	})
	steps.Go(func() (err error) {
		if aliases, err = call(blocked, r.Client, http.MethodGet, "%s/_alias", "", p.Old); err != nil || p.Kind != Index {
			return err
		}
		return r.clone(blocked)
	})
	if err := steps.Wait(); err != nil {
		return err
	}
	if time.Since(start) > longestBlock { // a process that was frozen can no longer count on its check
		return context.DeadlineExceeded
	}
	if r.hasPipelines() {
		if err := r.restore(ctx, noPipelines); err != nil {
			return err
		}
	}
	// From here on the outcome is read from the engine, since a call that fails may have taken effect.
	if err := r.moveNames(ctx, aliases.Get("*.aliases")); err != nil {
		return fmt.Errorf("cannot move the name: %s", err.Error())
	}
	return nil
}

// check compares the two indices while neither changes.
func (r *rebuild) check(ctx context.Context) error {
	var (
		report = &r.report
		copies int64
		counts errgroup.Group
	)
	for into, of := range map[*int64][2]string{
		&report.Documents: {report.Old, everything}, &copies: {report.New, everything},
		&report.Rescued: {report.Old, rescued}, &report.RescuedAfter: {report.New, rescued},
	} {
		counts.Go(func() (err error) {
			*into, err = r.count(ctx, of[0], of[1])
			return err
		})
	}
	switch err := counts.Wait(); {
	case err != nil:
		return err
	case copies != report.Documents:
		return fmt.Errorf("%w: %s has %d documents, and %s has %d; if another program keeps deleting from it, stop that for the while",
			errUnequal, report.Old, report.Documents, report.New, copies)
	case report.RescuedAfter <= report.Rescued || r.opts.Force:
		return nil
	}
	page, err := query.Search(ctx, r.Client, query.Request{Indices: []string{report.New}, Aggregations: map[string]query.Clause{
		"why": {"terms": query.Clause{"field": ownfield.RescuedReason, "size": 1}},
	}})
	return cmp.Or(err, fmt.Errorf("%d documents need a rescue under the new mapping, against %d before, most often because %s; correct sinkConfig.indexMappings, or pass --force",
		report.RescuedAfter, report.Rescued, page.Aggregations.Get("why.buckets.0.key").Str))
}

// clone keeps the old data, since an index has to go before its name can be an alias.
func (r *rebuild) clone(ctx context.Context) error {
	p := &r.report.Plan
	reply, err := call(ctx, r.Client, http.MethodPut, "%s/_clone/%s", `{"settings":{"index.hidden":true,"index.auto_expand_replicas":"0-1"}}`, p.Old, p.Kept)
	if err == nil && !reply.Get("shards_acknowledged").Bool() {
		return fmt.Errorf("the clone %s has not started: %w", p.Kept, context.DeadlineExceeded)
	}
	return err
}

func (r *rebuild) moveNames(ctx context.Context, aliases gjson.Result) error {
	p, w := &r.report.Plan, r.lock.work()
	actions := []string{action("remove", p.New, w.newMark(), mustExist)}
	if p.Kind == Index {
		actions = append(actions, `{"remove_index":{"index":`+quote(p.Old)+`}}`, action("add", p.New, p.Name, ""))
	}
	for name, alias := range aliases.ForEach {
		if p.Kind != Index {
			actions = append(actions, action("remove", p.Old, name.Str, ""))
		}
		if name.Str != w.oldMark() {
			members := strings.TrimSpace(alias.Raw[1 : len(alias.Raw)-1])
			actions = append(actions, action("add", p.New, name.Str, strings.TrimSuffix(","+members, ",")))
		}
	}
	return r.changeAliases(ctx, actions...)
}

// unblock undoes what swap did before it moved the names.
func (r *rebuild) unblock(ctx context.Context) error {
	w := r.lock.work()
	err := unlessMissing(r.set(ctx, w.oldMark(), fmt.Sprintf(`{"blocks.write":%s,"hidden":%s}`, trueOrNull(w.WasBlocked), trueOrNull(w.WasHidden))))
	if err == nil {
		err = unlessMissing(r.changeAliases(ctx, action("remove", w.Old, w.oldMark(), "")))
	}
	if err == nil && w.Kept != w.Old {
		err = r.discard(ctx, w.Kept)
	}
	return err
}

// discard deletes an index that a rebuild has made. Those are hidden, so one that is not is someone else's, or in use.
func (r *rebuild) discard(ctx context.Context, index string) error {
	reply, err := call(ctx, r.Client, http.MethodGet, "%s/_settings/index.hidden", "", index)
	if err == nil && reply.Get(gjson.Escape(index)+".settings.index.hidden").Bool() {
		err = r.do(ctx, http.MethodDelete, "%s", "", index)
	}
	return unlessMissing(err)
}

func trueOrNull(set bool) string {
	if set {
		return "true"
	}
	return "null"
}

// settle ends the work that the lock tells of, however far it got. It reports whether the name has moved.
func (r *rebuild) settle(ctx context.Context) (swapped bool, _ error) {
	w := r.lock.work()
	if w.New == "" {
		return false, nil
	}
	if err := r.lock.confirm(ctx); err != nil {
		return false, err
	}
	if err := unlessMissing(r.changeAliases(ctx, action("remove", w.New, w.newMark(), ""))); err != nil {
		return false, err
	}
	// The master's own view is asked for, which has every swap that it has made.
	behind, err := call(ctx, r.Client, http.MethodGet, "_cluster/state/metadata/%s?filter_path=metadata.indices.*.state", "", r.opts.Name)
	if err != nil {
		return false, err
	}
	standsFor := func(index string) bool { return behind.Get("metadata.indices." + gjson.Escape(index)).Exists() }
	switch swapped = standsFor(w.New); {
	case swapped:
		settings := `{"hidden":` + trueOrNull(w.WasHidden)
		if w.WasBlocked {
			settings += `,"blocks.write":true`
		}
		err = r.set(ctx, w.New, settings+"}")
		stats, _ := call(ctx, r.Client, http.MethodGet, "%s/_stats/store", "", w.New) // only for the report
		r.report.BytesAfter = stats.Get("_all.primaries.store.size_in_bytes").Int()
	case !standsFor(w.Old):
		err = fmt.Errorf("%s stands for neither %s nor %s, so that and %s may hold the only copy of some documents; look at them, and then delete the document %[1]s in %[5]s",
			r.opts.Name, w.Old, w.New, w.Kept, stateIndex)
	default:
		if err = r.unblock(ctx); err == nil {
			err = r.discard(ctx, w.New)
		}
	}
	if err != nil {
		return false, err
	}
	return swapped, r.lock.save(ctx, work{})
}
