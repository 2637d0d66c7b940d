package elastic

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// maxKnownIndices bounds the catalog. A forgotten index is looked up again.
const maxKnownIndices = 4096

// catalog knows the indices that are written to, and creates those that are missing.
type catalog struct {
	client *engine.Client
	config Config
	master []transform.Index
	// keyed and indexer are as in Options.
	keyed   []string
	indexer bool
	// bare is set once the engine has refused the bridge's own settings.
	bare atomic.Bool
	// needsField is set when ordinary documents carry the kebridge field.
	needsField bool
	log        *slog.Logger
	folded     *observe.FoldedLog
	// harmless has the outlines of documents that an index holds exactly.
	harmless outlines

	mu      sync.Mutex
	indices map[string]*index
	// created counts the indices made since day for names that messages brought.
	created int
	day     time.Time
}

// index is a name that is written to: an index, an alias or a data stream.
type index struct {
	name string
	// definition is the entry of the master list that stands for the name, or the zero value.
	definition   transform.Index
	holdsLetters bool
	known        atomic.Bool
	// created is set once this process has made the index.
	created atomic.Bool
	// probed is when the bridge last asked whether the name is still the same index, in nanoseconds since 1970.
	probed atomic.Int64
	// storedBytes is the size of the larger documents that were lately read back.
	storedBytes atomic.Int64

	// mu guards what follows, and is held across calls so that concurrent writes share one.
	mu   sync.Mutex
	view view
	// compared is set once the mapping was compared with the definition, and counted once the index counts as new.
	compared, counted bool
	toldUnreadable    bool
	// withoutValues is the name and id of the index that has refused kebridge.rescued.values.
	withoutValues string

	// checking guards checked, the start of the latest check of an alias after a write.
	checking sync.Mutex
	checked  time.Time

	recent recentRefusals
	keys   keyHistory
}

var errMoved = errors.New("the name has moved on to another index")

// obstacle is a failed call about an index.
type obstacle struct {
	action string
	err    error
}

func (o *obstacle) result() flow.Result {
	if errors.Is(o.err, errMoved) {
		return flow.Result{Verdict: pipeline.Resend}
	}
	if cause, ok := errors.AsType[*pipeline.Cause](o.err); ok {
		return flow.Result{Verdict: pipeline.Rejected, Cause: cause}
	}
	return wait(o.action, o.err)
}

// isFinal reports whether the engine will refuse the call for as long as the index and the login stay as they are.
func (o *obstacle) isFinal() bool {
	return isInvalid(o.err) || isDenied(o.err)
}

func (o *obstacle) apply(items []*flow.Item) { setResults(items, o.result()) }

func newCatalog(client *engine.Client, opts Options) *catalog {
	return &catalog{
		client: client, config: opts.Config, master: opts.Indices, keyed: opts.Keyed, indexer: opts.Indexer, needsField: opts.Config.Provenance || opts.Traced,
		log: opts.Observer.Logger, folded: opts.Observer.Folded, indices: make(map[string]*index),
	}
}

func (c *catalog) index(name, definition string) *index {
	c.mu.Lock()
	defer c.mu.Unlock()
	ix := c.indices[name]
	if ix == nil {
		if len(c.indices) >= maxKnownIndices {
			clear(c.indices)
		}
		ix = &index{name: name}
		if i := slices.IndexFunc(c.master, func(entry transform.Index) bool { return entry.Name == definition }); i >= 0 {
			ix.definition = c.master[i]
		}
		c.indices[name] = ix
	}
	return ix
}

// forget has the next write look at the index again.
func (ix *index) forget() { ix.known.Store(false) }

func hasStatus(err error, status int) bool { return engine.StatusOf(err) == status }

// prepare makes sure that the index exists and can take the bridge's documents. With fresh, it asks
// the engine even if it has done so before.
func (c *catalog) prepare(ctx context.Context, ix *index, fresh bool) (view, *obstacle) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.known.Load() && !fresh && time.Now().Before(ix.view.expiry) {
		return ix.view, nil
	}
	err := c.describe(ctx, ix)
	if hasStatus(err, http.StatusNotFound) {
		ix.forget()
		if blocked := c.create(ctx, ix); blocked != nil {
			return view{}, blocked
		}
		err = c.describe(ctx, ix)
		ix.view.marked = ix.view.marked || ix.view.dataStream // which takes no mark when it is created
	}
	if err != nil {
		return view{}, &obstacle{"look at index " + ix.name, err}
	}
	c.compare(ctx, ix)
	if blocked := c.addTemplates(ctx, ix); blocked != nil {
		return view{}, blocked
	}
	if c.needsField {
		if blocked := c.addField(ctx, ix); blocked != nil {
			return view{}, blocked
		}
	}
	ix.known.Store(true)
	return ix.view, nil
}

// addField maps what the index lacks of the kebridge field. It is the only change made to an
// index that the bridge did not create. The caller holds the index's lock.
func (c *catalog) addField(ctx context.Context, ix *index) *obstacle {
	missing := missingFieldMapping(ix.view.mapping)
	if missing == "" {
		return nil
	}
	return c.putMapping(ctx, ix, `{"properties":{"kebridge":`+missing+`}}`)
}

// addValuesField maps kebridge.rescued.values if the index allows. The caller holds the index's lock.
func (c *catalog) addValuesField(ctx context.Context, ix *index) *obstacle {
	if ix.view.mapping.Field(ownfield.RescuedValues) != nil || ix.withoutValues == ix.view.current+ix.view.uuid {
		return nil
	}
	blocked := c.putMapping(ctx, ix, setRaw("{}", "properties.kebridge"+valuesPath, ownfield.Keyword))
	if blocked == nil || !blocked.isFinal() {
		return blocked
	}
	ix.withoutValues = ix.view.current + ix.view.uuid
	c.log.Warn("rescued values cannot be counted in this index", "index", ix.name, "reason", blocked.result().Cause.Reason,
		"remedy", "map "+ownfield.RescuedValues+" as a keyword")
	return nil
}
