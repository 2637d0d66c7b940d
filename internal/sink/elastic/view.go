package elastic

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

const (
	// viewLife bounds how long the bridge misses a change that someone made to an index.
	viewLife = 30 * time.Second
	// probePause is the least time between two checks of an index that has no definition to lose.
	probePause        = 50 * time.Millisecond
	defaultFieldLimit = 1000
)

// view is what the engine last said about a name.
type view struct {
	alias, dataStream, timeSeries bool
	// current is the index that takes the writes, which the rest describes. members has all behind the name.
	current, uuid string
	members       []string
	// recent has the current index, and then those that took the writes until lately.
	recent []string
	// pinned is set for an alias that rolls over. A write that needs order names an index behind it, so
	// that it goes to the same one however late it lands.
	pinned bool
	// routing is the alias's own, which a request to an index behind it must repeat.
	routing string
	// ingests is set if the index has an ingest pipeline of its own, and unreadable while the login may not read it.
	ingests, unreadable bool
	// rebuilding is set while a rebuild may block the index for a moment.
	rebuilding bool
	// salt stands for the current index among the harmless outlines.
	salt   uint64
	expiry time.Time

	// mappingText is the mapping apart from the kebridge field, and meta its _meta.
	mapping           *misfit.Mapping
	mappingText, meta string
	size, fieldLimit  int
	templates         dynamicTemplates
	// marked is set if the bridge created the index, or an earlier one behind the name. own is set
	// if it has the bridge's dynamic templates, and frozen while the engine refuses to change its mapping.
	marked, own, frozen bool
	// detectsDates and vectors say what the engine's own dynamic mapping would do.
	detectsDates, vectors bool
	// series has the mappings of the numbers in earlier indices, by path. It is nil until it is needed.
	series map[string]string
}

func (v *view) rollsOver() bool { return v.alias || v.dataStream }

func (v view) choosesTypes() bool { return v.own && !v.frozen }

// describe renews the view. The caller holds the index's lock.
func (c *catalog) describe(ctx context.Context, ix *index) error {
	reply, err := c.client.Call(ctx, esapi.IndicesGetRequest{
		Index: []string{url.PathEscape(ix.name)},
		FilterPath: []string{
			"*.aliases", "*.mappings", "*.data_stream", "*.settings.index.mode", "*.settings.index.creation_date",
			"*.settings.index.uuid", "*.settings.index.*_pipeline", "*.settings.index.version", "*.settings.index.mapping.total_fields",
		},
	})
	if err != nil {
		return err
	}
	// Writes go to an alias's write index, or else to the newest.
	var (
		v       view
		current gjson.Result
		born    = make(map[string]time.Time)
	)
	rank := func(info gjson.Result) (bool, int64) {
		return info.Get("aliases." + gjson.Escape(ix.name) + ".is_write_index").Bool(), info.Get("settings.index.creation_date").Int()
	}
	for name, info := range reply.ForEach {
		writes, created := rank(info)
		if bestWrites, bestCreated := rank(current); writes || !bestWrites && created >= bestCreated {
			current, v.current = info, strings.Clone(name.Str)
		}
		v.members = append(v.members, strings.Clone(name.Str))
		born[v.members[len(v.members)-1]] = time.UnixMilli(created)
		v.marked = v.marked || info.Get("mappings."+markPath).Exists()
	}
	v.recent = recentOf(born, v.current)
	v.read(gjson.Parse(strings.Clone(current.Raw)), ix.name)
	// An index that someone put behind an alias is theirs. One that a rollover made goes on with the series.
	v.marked = v.marked && (v.dataStream || v.pinned) || current.Get("mappings."+markPath).Exists()
	v.own = v.templates.ours && c.config.DynamicMapping != dynamicByEngine

	v.salt, v.expiry = rand.Uint64(), time.Now().Add(viewLife)
	if old := ix.view; old.mapping != nil && old.uuid == v.uuid {
		if v.salt, v.marked = old.salt, v.marked || old.marked; time.Now().Before(old.expiry) {
			v.expiry, v.frozen, v.series = old.expiry, old.frozen, old.series
			v.unreadable, v.pinned = old.unreadable, v.pinned && !old.unreadable
		}
	}
	ix.view = v
	ix.probed.Store(time.Now().UnixNano())
	return nil
}

var rolledName = regexp.MustCompile(`-\d{6}$`)

// IsRolledName reports whether an index is named as those of a series that rolls over are.
func IsRolledName(index string) bool { return rolledName.MatchString(index) }

// recentOf takes when each index was created. One stopped taking writes when the next was.
func recentOf(born map[string]time.Time, current string) []string {
	recent, stopped := []string{current}, born[current]
	delete(born, current)
	for _, name := range slices.SortedFunc(maps.Keys(born), func(a, b string) int { return born[b].Compare(born[a]) }) {
		if time.Since(stopped) > deleteMemory {
			break
		}
		recent, stopped = append(recent, name), born[name]
	}
	return recent
}

func (v *view) read(info gjson.Result, name string) {
	settings, mappings := info.Get("settings.index"), info.Get("mappings")
	v.alias = info.Get("aliases." + gjson.Escape(name)).Exists()
	v.rebuilding = info.Get("aliases.*" + RebuildMark).Exists()
	v.dataStream = info.Get("data_stream").Exists()
	v.timeSeries = settings.Get("mode").Str == "time_series"
	v.pinned = info.Get("aliases."+gjson.Escape(name)+".is_write_index").Bool() && IsRolledName(v.current)
	v.routing = info.Get("aliases." + gjson.Escape(name) + ".index_routing").Str
	v.ingests = stored.IsPipeline(settings.Get("default_pipeline").Str) || stored.IsPipeline(settings.Get("final_pipeline").Str)
	v.uuid = settings.Get("uuid").Str
	v.mapping, v.templates, v.meta = misfit.ParseMapping(mappings), dynamicTemplatesOf(mappings), mappings.Get("_meta").Raw
	v.mappingText, _ = sjson.Delete(mappings.Raw, "properties."+jsonscan.ReservedField) // the path is valid
	v.size, v.fieldLimit = v.mapping.Size(), cmp.Or(int(settings.Get("mapping.total_fields.limit").Int()), defaultFieldLimit)
	v.detectsDates = mappings.Get("date_detection").String() != "false" && !mappings.Get("dynamic_date_formats").Exists()
	// Elasticsearch numbers its index formats from here since 8.11, and OpenSearch far higher.
	const firstWithVectors, openSearch = 8_500_000, 100_000_000
	format := settings.Get("version.created").Int()
	v.vectors = format >= firstWithVectors && format < openSearch
}

// noticeChanges forgets the targets that are gone, before a write has the engine create them without
// their definition, and those that have rolled over.
func (c *catalog) noticeChanges(ctx context.Context, targets []*target) {
	const namesPerCall = 4 // so that the longest names, escaped, fit a request line
	var plain []*index
	for _, t := range targets {
		switch v, due := c.isDue(t.index); {
		case !due:
		case v.rollsOver():
			c.noticeRollover(ctx, t.index, v)
		default:
			plain = append(plain, t.index)
		}
	}
	for chunk := range slices.Chunk(plain, namesPerCall) {
		var names []string
		for _, ix := range chunk {
			names = append(names, url.PathEscape(ix.name))
		}
		_, err := c.client.Call(ctx, esapi.IndicesExistsRequest{Index: names})
		if hasStatus(err, http.StatusNotFound) {
			for _, ix := range chunk {
				ix.forget()
			}
		} else if err != nil {
			return // the write will meet the same trouble, and report it
		}
	}
}

// isDue has a plain index with a definition checked before each write. The others share a few checks a
// second: a write through an alias is checked afterwards, and a data stream's template outlives it.
func (c *catalog) isDue(ix *index) (view, bool) {
	if !ix.known.Load() {
		return view{}, false
	}
	ix.mu.Lock()
	v := ix.view
	ix.mu.Unlock()
	if !v.rollsOver() && (ix.isDefined() || c.needsField) {
		return v, true
	}
	c.mu.Lock()
	pause := probePause * time.Duration(len(c.indices))
	c.mu.Unlock()
	if v.rollsOver() {
		pause = min(pause, time.Second)
	}
	now, last := time.Now().UnixNano(), ix.probed.Load()
	return v, time.Duration(now-last) >= pause && ix.probed.CompareAndSwap(last, now)
}

func (c *catalog) noticeRollover(ctx context.Context, ix *index, v view) {
	members, err := c.client.Call(ctx, esapi.IndicesGetSettingsRequest{Index: []string{url.PathEscape(ix.name)}, Name: []string{"index.uuid"}})
	// A login that may not read settings has the whole view read again.
	if all := members.Map(); err != nil || len(all) != len(v.members) || all[v.current].Get("settings.index.uuid").Str != v.uuid {
		ix.forget()
	}
}

// viewAfter returns a view of an alias that is as new as a moment. Concurrent writes share one check.
func (c *catalog) viewAfter(ctx context.Context, ix *index, moment time.Time) (view, *obstacle) {
	ix.checking.Lock()
	defer ix.checking.Unlock()
	v, blocked := c.prepare(ctx, ix, false)
	if now := time.Now(); blocked == nil && ix.checked.Before(moment) {
		c.noticeRollover(ctx, ix, v)
		if v, blocked = c.prepare(ctx, ix, false); blocked == nil {
			ix.checked = now
			ix.probed.Store(now.UnixNano())
		}
	}
	return v, blocked
}
