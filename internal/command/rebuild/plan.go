package rebuild

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
)

// Kind is what a name stands for.
type Kind string

// The kinds.
const (
	Index        Kind = "index"
	Alias        Kind = "alias"
	RollingAlias Kind = "rolling alias"
	DataStream   Kind = "data stream"
)

func (k Kind) rollsOver() bool { return k == RollingAlias || k == DataStream }

// Plan is what a rebuild finds, and what it is to do.
type Plan struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind,omitempty"`
	// Old is the index that takes the writes, and New the one that will. Kept is where the old data stays.
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
	Kept string `json:"kept,omitempty"`
	// Documents, Rescued and Bytes describe the old index. DiskBytes counts its replicas too, and is about what the new one needs.
	Documents int64 `json:"documents"`
	Rescued   int64 `json:"rescued"`
	Bytes     int64 `json:"bytes"`
	DiskBytes int64 `json:"diskBytes"`
	// Aliases move with the name.
	Aliases []string `json:"aliases,omitempty"`
	// Differences says how the old mapping differs from today's.
	Differences []string `json:"differences,omitempty"`

	// old is the engine's description of the old index, and definition the new one's.
	old        gjson.Result
	definition string
}

var versioned = regexp.MustCompile(`-v(\d{1,9})$`)

func (r *rebuild) plan(ctx context.Context) error {
	p := &r.report.Plan
	if err := r.describe(ctx); err != nil {
		return err
	}
	settings, mappings, err := r.Sink.Wanted(ctx, p.Name)
	if err != nil {
		return fmt.Errorf("cannot read the index templates: %w", err)
	}
	p.Differences = misfit.ParseMapping(p.old.Get("mappings")).Differences(misfit.ParseMapping(gjson.Parse(mappings)))
	stats, err := call(ctx, r.Client, http.MethodGet, "%s/_stats/store", "", p.Old)
	if err != nil {
		return err
	}
	p.Bytes, p.DiskBytes = stats.Get("_all.primaries.store.size_in_bytes").Int(), stats.Get("_all.total.store.size_in_bytes").Int()
	if err := r.refresh(ctx, p.Old); err != nil {
		return err
	}
	if p.Documents, err = r.count(ctx, p.Old, everything); err != nil {
		return err
	}
	if p.Rescued, err = r.count(ctx, p.Old, rescued); err != nil || p.Kind.rollsOver() {
		return err
	}
	if err := p.checkCopyable(); err != nil {
		return err
	}
	for name := range p.old.Get("aliases").ForEach {
		if name.Str != p.Name && !strings.HasSuffix(name.Str, elastic.RebuildMark) {
			p.Aliases = append(p.Aliases, name.Str)
		}
	}
	p.define(settings, mappings)
	return r.chooseNames(ctx)
}

// describe finds the index behind the name.
func (r *rebuild) describe(ctx context.Context) error {
	p := &r.report.Plan
	reply, err := call(ctx, r.Client, http.MethodGet, "%s", "", p.Name)
	if engine.StatusOf(err) == http.StatusNotFound {
		return fmt.Errorf("there is no index %s yet; kebridge run creates it with today's mapping", p.Name)
	} else if err != nil {
		return err
	}
	indices := reply.Map()
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		writes := indices[name].Get("aliases." + gjson.Escape(p.Name) + ".is_write_index").Bool()
		switch {
		case name == p.Name:
			p.Kind = Index
		case indices[name].Get("data_stream").Exists():
			p.Kind = DataStream
		case writes && elastic.IsRolledName(name):
			p.Kind = RollingAlias
		case len(indices) == 1:
			p.Kind = Alias
		default:
			continue
		}
		p.Old, p.old = name, indices[name]
	}
	if p.Kind == "" {
		return fmt.Errorf("the alias %s has %d indices and does not roll over; give it a write index whose name ends in -000001", p.Name, len(indices))
	}
	return nil
}

func (p *Plan) checkCopyable() error {
	source, settings := p.old.Get("mappings._source"), p.old.Get("settings.index")
	switch {
	case source.Get("enabled").String() == "false" || source.Get("excludes.0").Exists() || source.Get("includes.0").Exists():
		return fmt.Errorf("%s does not keep its whole documents in _source, so a copy would lose fields; fill a new index with kebridge run --from", p.Old)
	case settings.Get("mode").Str == "time_series":
		return fmt.Errorf("%s is a time series, whose ids are the engine's; fill a new index with kebridge run --from", p.Old)
	case strings.EqualFold(settings.Get("replication.type").Str, "segment"):
		return fmt.Errorf("the replicas of %s copy segments, so a search may miss its last writes; fill a new index with kebridge run --from", p.Old)
	}
	return nil
}

// define keeps the shards and replicas that nothing says otherwise of. The index is hidden, so that no pattern finds it before it is whole.
func (p *Plan) define(settings map[string]gjson.Result, mappings string) {
	for _, name := range []string{"number_of_shards", "number_of_replicas", "auto_expand_replicas"} {
		if had := p.old.Get("settings.index." + name); had.Exists() && !settings[name].Exists() {
			settings[name] = had
		}
	}
	members := []string{`"index.hidden":true`}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if name != "hidden" {
			members = append(members, quote("index."+name)+":"+settings[name].Raw)
		}
	}
	p.definition = `{"settings":{` + strings.Join(members, ",") + `},"mappings":` + mappings + `}`
}

// chooseNames takes the next versions of the name.
func (r *rebuild) chooseNames(ctx context.Context) error {
	p := &r.report.Plan
	taken, err := call(ctx, r.Client, http.MethodGet, "%s-v*/_settings/index.uuid?expand_wildcards=all", "", p.Name)
	names := slices.Collect(maps.Keys(taken.Map()))
	if r.lock != nil {
		names = append(names, r.lock.abandoned())
	}
	version := 0
	for _, name := range names {
		if found := versioned.FindStringSubmatch(name); found != nil {
			number, _ := strconv.Atoi(found[1])
			version = max(version, number)
		}
	}
	if p.Kept = p.Old; p.Kind == Index {
		version++
		p.Kept = fmt.Sprintf("%s-v%d", p.Name, version)
	}
	p.New = fmt.Sprintf("%s-v%d", p.Name, max(version, 1)+1)
	return err
}
