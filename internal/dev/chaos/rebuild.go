package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/proc"
)

// The requests at which a rebuild is stopped.
const (
	atCopy  = `/_bulk`
	atBlock = `/_block/write`
	atCheck = `/_alias $`
	atSwap  = `must_exist.*"(remove_index|remove)"`
)

// rebuilds runs the command against one workload, through a proxy of its own.
type rebuilds struct {
	*trial
	gates   *faultproxy.Proxy
	started int
}

// rebuildUnderFire rebuilds the index while a reader checks every answer.
func rebuildUnderFire(ctx context.Context, t *trial) error {
	gates, err := faultproxy.New(t.run.servers.engineURL, nil)
	if err != nil {
		return err
	}
	defer gates.Close()
	query, count, err := t.chooseLandmarks(ctx)
	if err != nil {
		return err
	}
	r, over := &rebuilds{trial: t, gates: gates}, make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return t.keepReading(ctx, over, query, count) })
	group.Go(func() error {
		defer close(over)
		// Each workload has other kills before its index becomes an alias, and others after.
		points := map[string][2]string{"positions": {atCopy, atCheck}, "keys": {atCheck, atSwap}, "upserts": {atSwap, atBlock}}[t.name]
		for _, point := range points {
			if err := r.killAt(ctx, point); err != nil {
				return err
			}
			if err := r.complete(ctx); err != nil {
				return err
			}
		}
		if err := r.freezeBeforeBlock(ctx); err != nil {
			return err
		}
		return r.acrossKill(ctx)
	})
	return group.Wait()
}

// rebuild is one process of the command.
type rebuild struct {
	*proc.Process
	stdout bytes.Buffer
}

// start returns a process that is killed when ctx ends.
func (r *rebuilds) start(ctx context.Context) (b *rebuild, err error) {
	r.started++
	config, stem := r.fleet.config, filepath.Join(r.fleet.dir, fmt.Sprintf("%s-rebuild-%d", r.name, r.started))
	config.Engine = r.gates.URL
	if err := os.WriteFile(stem+".json", []byte(config.JSON()), 0o600); err != nil {
		return nil, err
	}
	b, cmd := new(rebuild), exec.CommandContext(ctx, r.fleet.binary, "rebuild", "--json", "--config", stem+".json")
	cmd.Stdout = &b.stdout
	r.ledger.mark(fmt.Sprint("rebuild ", r.started, " starts"))
	b.Process, err = proc.Start(cmd, stem+".log")
	return b, err
}

// startUpTo returns a process that waits for the answer to a request.
func (r *rebuilds) startUpTo(ctx context.Context, request string) (*rebuild, *faultproxy.Gate, error) {
	gate := r.gates.HoldNext(request)
	b, err := r.start(ctx)
	if err != nil {
		return nil, nil, err
	}
	select {
	case <-gate.Reached:
		return b, gate, nil
	case <-b.Done():
		return nil, nil, fmt.Errorf("a rebuild has ended before %s (%s):\n%s", request, b.State(), b.Tail())
	}
}

// killAt kills a rebuild with a request on its way, which then lands.
func (r *rebuilds) killAt(ctx context.Context, request string) error {
	b, gate, err := r.startUpTo(ctx, request)
	if err == nil {
		b.Kill()
		gate.Land()
	}
	return err
}

// complete runs a rebuild, which clears up after the one before it.
func (r *rebuilds) complete(ctx context.Context) error {
	b, err := r.start(ctx)
	if err != nil {
		return err
	}
	return r.await(ctx, b)
}

func (r *rebuilds) await(ctx context.Context, b *rebuild) error {
	if _, err := receive(ctx, b.Done(), "a rebuild has not ended"); err != nil {
		return fmt.Errorf("%w:\n%s", err, b.Tail())
	}
	if !b.State().Success() {
		return fmt.Errorf("a rebuild has failed (%s):\n%s", b.State(), b.Tail())
	}
	r.report.Rebuilds++
	r.report.LongestBlock = max(r.report.LongestBlock, time.Duration(gjson.GetBytes(b.stdout.Bytes(), "blockedMillis").Int())*time.Millisecond)
	return nil
}

// freezeBeforeBlock wakes a rebuild after another has taken over, with its block on the way.
func (r *rebuilds) freezeBeforeBlock(ctx context.Context) error {
	frozen, block, err := r.startUpTo(ctx, atBlock)
	if err != nil {
		return err
	}
	frozen.Pause()
	next, copying, err := r.startUpTo(ctx, atCopy)
	if err != nil {
		return err
	}
	frozen.Resume()
	block.Land()
	if _, err := receive(ctx, frozen.Done(), "a rebuild that was taken over has not ended"); err != nil || frozen.State().Success() {
		return errors.Join(err, fmt.Errorf("a rebuild that was taken over must fail:\n%s", frozen.Tail()))
	}
	if err := deliver(ctx, r.trial); err != nil {
		return err
	}
	copying.Land()
	return r.timingPause(ctx, next)
}

// timingPause awaits a rebuild, and notes the time from the first write that its block refuses to the next that is taken.
func (r *rebuilds) timingPause(ctx context.Context, b *rebuild) error {
	var (
		mu      sync.Mutex
		since   time.Time
		longest time.Duration
	)
	timed := faultproxy.Fault{Landed: func(reply faultproxy.Reply) {
		mu.Lock()
		defer mu.Unlock()
		switch blocked := strings.Contains(reply.Body, "cluster_block_exception"); {
		case blocked && since.IsZero():
			since = time.Now()
		case !blocked && !since.IsZero():
			longest, since = max(longest, time.Since(since)), time.Time{}
		}
	}}
	r.refusal.Store(new(trap(func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) { return timed, bulk.Items[0].Index == r.name })))
	defer r.refusal.Store(nil)
	// The usual bursts could miss a short block.
	var trickle errgroup.Group
	trickle.Go(func() error { return r.produceUntil(ctx, b.Done(), 1, 20*time.Millisecond) })
	err := errors.Join(r.await(ctx, b), trickle.Wait(), deliver(ctx, r.trial))
	mu.Lock()
	defer mu.Unlock()
	r.report.LongestPause = longest
	return err
}

// acrossKill kills an instance during a rebuild, and has its last request land in the new index.
func (r *rebuilds) acrossKill(ctx context.Context) error {
	b, copying, err := r.startUpTo(ctx, atCopy)
	if err != nil {
		return err
	}
	return holdAcross(func(ctx context.Context, t *trial, sender int) error {
		if err := errors.Join(t.fleet.kill(sender), t.fleet.fill(), deliver(ctx, t)); err != nil {
			return err
		}
		copying.Land()
		return r.await(ctx, b)
	})(ctx, r.trial)
}

// chooseLandmarks returns a search for documents from all over the index that no message will change, and their number.
func (t *trial) chooseLandmarks(ctx context.Context) (query string, count int64, _ error) {
	const wanted = 200
	var all, chosen []string
	err := t.scan(ctx, t.name, func(hit gjson.Result) {
		if id := hit.Get("_id"); strings.HasPrefix(id.Str, t.name+":") { // a position, and not a key
			all = append(all, strings.Clone(id.Raw))
		}
	})
	if err != nil || len(all) == 0 {
		return "", 0, errors.Join(err, errors.New("there are no documents for the reader to look for"))
	}
	for i := len(all) - 1; i >= 0; i -= len(all)/wanted + 1 {
		chosen = append(chosen, all[i])
	}
	return `{"size":1,"_source":false,"query":{"ids":{"values":[` + strings.Join(chosen, ",") + `]}}}`, int64(len(chosen)), nil
}

// keepReading fails unless every search, by name or by pattern, finds each landmark once. While the plain index is removed, a node
// that has not yet learnt of that sends searches to shards that are gone. Failures in that one moment are only counted.
func (t *trial) keepReading(ctx context.Context, over <-chan struct{}, query string, count int64) error {
	const mostCutOff = 10
	var cutOff error
	for plain, tick := true, time.Tick(50*time.Millisecond); ; t.report.Searches++ {
		path := "/" + t.name + []string{"", "*"}[t.report.Searches%2] + "/_search"
		reply, err := t.call(ctx, http.MethodPost, path, query)
		switch found := reply.Get("hits.total.value").Int(); {
		case err != nil && plain && t.report.SearchesCutOff < mostCutOff:
			cutOff = errors.Join(cutOff, err)
			t.report.SearchesCutOff++
		case err != nil:
			return fmt.Errorf("the reader: %w", errors.Join(cutOff, err))
		case found != count:
			return fmt.Errorf("the reader has found %d of %d documents in %s: %.300s", found, count, path, reply.Raw)
		default:
			if plain = reply.Get("hits.hits.0._index").Str == t.name; plain && cutOff != nil {
				return fmt.Errorf("the reader, before the swap: %w", cutOff)
			}
		}
		select {
		case <-over:
			return nil
		case <-tick:
		}
	}
}
