package rebuild

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

const (
	// stateIndex has a document for each name that is being rebuilt, which is also its lock.
	stateIndex      = "kebridge-rebuilds"
	stateDefinition = `{"settings":{"number_of_shards":1,"auto_expand_replicas":"0-1","hidden":true},"mappings":{"enabled":false}}`
	// A holder writes its document at each beat. One that has not done so for silence is taken for dead.
	beat, silence = time.Second, 5 * time.Second
)

var errTakenOver = errors.New("another rebuild has taken over, since this one did not answer for a while")

// work is what a rebuild may have changed. It is a stored format, and is written before the changes are made.
type work struct {
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
	Kept string `json:"kept,omitempty"`
	// WasBlocked and WasHidden describe the old index as it was found.
	WasBlocked bool `json:"wasBlocked,omitempty"`
	WasHidden  bool `json:"wasHidden,omitempty"`
}

// The marks are hidden aliases of the new and the old index. A rebuild writes, blocks and swaps through
// them, so once they are removed, none of its requests takes effect, however late it lands.
func (w work) newMark() string { return w.New + elastic.RebuildMark }
func (w work) oldMark() string { return w.New + "-from" + elastic.RebuildMark }

type state struct {
	Format int `json:"format"`
	// Holder is empty once the lock is free.
	Holder string `json:"holder"`
	// Abandoned is the new index of the last rebuild that was taken for dead. That may yet wake, so its names are never used again.
	Abandoned string `json:"abandoned,omitempty"`
	work
}

// lock keeps a second rebuild of a name from starting, and tells the next one what a killed one has left.
type lock struct {
	client *engine.Client
	name   string
	lost   context.CancelCauseFunc
	beats  sync.WaitGroup
	quit   context.CancelFunc

	mu    sync.Mutex
	state state
	// condition has a write fail if anyone else has written the document.
	condition string
}

// acquire waits for a few seconds if the name has a lock, to see whether its holder is alive. That needs no clocks that agree.
func acquire(ctx context.Context, client *engine.Client, name string, lost context.CancelCauseFunc) (*lock, error) {
	l := &lock{client: client, name: name, lost: lost}
	if _, err := call(ctx, client, http.MethodPut, stateIndex, stateDefinition); err != nil && !strings.Contains(err.Error(), "already exists") {
		return nil, err
	}
	running := fmt.Errorf("another rebuild of %s is running; wait for it, or stop it", name)
	first, err := l.read(ctx)
	for start := time.Now(); err == nil && l.state.Holder != "" && time.Since(start) < silence; {
		_ = backoff.Sleep(ctx, beat/4) // the read sees a cancellation
		var now string
		if now, err = l.read(ctx); now != first && l.state.Holder != "" {
			return nil, running
		}
		first = now
	}
	if err != nil {
		return nil, err
	}
	l.state.Format, l.state.Holder, l.state.Abandoned = 1, rand.Text(), cmp.Or(l.state.New, l.state.Abandoned)
	l.condition = cmp.Or(first, "op_type=create")
	if err := l.save(ctx, l.state.work); errors.Is(err, errTakenOver) {
		return nil, running
	} else if err != nil {
		return nil, err
	}
	ctx, l.quit = context.WithCancel(context.WithoutCancel(ctx))
	l.beats.Go(func() {
		for ticks := time.Tick(beat); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				_ = l.confirm(context.WithoutCancel(ctx)) // the next beat tries again
			}
		}
	})
	return l, nil
}

// read takes the stored state, and returns the condition for a write after it, or "" if there is none.
func (l *lock) read(ctx context.Context) (condition string, err error) {
	l.state = state{}
	reply, err := call(ctx, l.client, http.MethodGet, stateIndex+"/_doc/%s", "", l.name)
	if err != nil {
		return "", unlessMissing(err)
	}
	return conditionAfter(reply), json.Unmarshal([]byte(reply.Get("_source").Raw), &l.state)
}

func conditionAfter(reply gjson.Result) string {
	return fmt.Sprintf("if_seq_no=%d&if_primary_term=%d", reply.Get("_seq_no").Int(), reply.Get("_primary_term").Int())
}

func (l *lock) work() work {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.work
}

func (l *lock) abandoned() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.Abandoned
}

// confirm shows that the lock is still this rebuild's.
func (l *lock) confirm(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.write(ctx)
}

func (l *lock) save(ctx context.Context, w work) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.work = w
	return l.write(ctx)
}

func (l *lock) write(ctx context.Context) error {
	body, err := json.Marshal(l.state)
	if err != nil {
		return err
	}
	for {
		reply, err := call(ctx, l.client, http.MethodPut, stateIndex+"/_doc/%s?"+l.condition, string(body), l.name)
		if engine.StatusOf(err) != http.StatusConflict {
			if err == nil {
				l.condition = conditionAfter(reply)
			}
			return err
		}
		// The conflict may be with an earlier write of this rebuild's, whose reply was lost.
		stored := lock{client: l.client, name: l.name}
		condition, err := stored.read(ctx)
		if err != nil {
			return err
		}
		if stored.state.Holder != l.state.Holder {
			l.lost(errTakenOver)
			return errTakenOver
		}
		l.condition = condition
	}
}

// release ends the beats. With done, it also frees the lock, since nothing is left to clear up. If that fails, the next rebuild waits a little.
func (l *lock) release(ctx context.Context, done bool) {
	l.quit()
	l.beats.Wait()
	switch {
	case !done:
	case l.state.Abandoned == "":
		_, _ = call(ctx, l.client, http.MethodDelete, stateIndex+"/_doc/%s?"+l.condition, "", l.name)
	default:
		l.state.Holder = ""
		_ = l.write(ctx)
	}
}
