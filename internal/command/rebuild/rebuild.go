// Package rebuild makes an index again under today's definition, beside running bridges, and moves its name to the new one.
//
// The old index is the truth. It is copied whole, and then what changed meanwhile: its sequence numbers tell
// the writes, and Kafka the deletes. The new index then has every document of the old one, so equal counts
// under a write block prove that it has no other.
package rebuild

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

const (
	// quickRound is a round of copying so short that the next can be made under the block.
	quickRound = 500 * time.Millisecond
	// maxRounds bounds the rounds in a row that take no less time than the one before.
	maxRounds = 3
	// maxAttempts bounds the blocks after which the check fails.
	maxAttempts = 5
	// longestBlock is when a block is lifted although the swap has not come.
	longestBlock = 10 * time.Second
)

// Options say what to do.
type Options struct {
	// Name is the index, alias or data stream.
	Name string
	// DryRun changes nothing. Abort only clears up after a rebuild that was killed.
	DryRun, Abort bool
	// Force copies values that the filters hide, and swaps although more documents need a rescue than before.
	Force bool
}

// Parts are those of the bridge that writes to the name.
type Parts struct {
	Client *engine.Client
	Sink   *elastic.Sink
	// Pipeline is as for a run.
	Pipeline flow.Options
	// Topics is nil where no message can delete a document.
	Topics *recovery.Bridge
	// Hider returns the place of a filter that hides a value which a document has, or "".
	Hider    func(body string) string
	Progress io.Writer
}

// Report tells the plan, and what came of it.
type Report struct {
	Plan
	// Cleared says what was done about an earlier rebuild that had not ended, if there was one.
	Cleared string `json:"cleared,omitempty"`
	// Done is set once the name stands for the new index.
	Done bool `json:"done"`
	// RescuedAfter counts the rescued documents in the new index, and BytesAfter is the size of its primaries.
	RescuedAfter int64 `json:"rescuedAfter"`
	BytesAfter   int64 `json:"bytesAfter"`
	// BlockedMillis is the longest time for which writes were blocked.
	BlockedMillis int64 `json:"blockedMillis"`
}

// rebuild is one run.
type rebuild struct {
	Parts
	opts   Options
	report Report
	lock   *lock
	// settings are those that the new index was created with.
	settings gjson.Result
	// copied has for each shard the sequence number up to which the new index has its writes.
	copied  map[string]int64
	deletes deletes
}

// Run leaves either the old index or the new one behind the name, and no block unless its error says so.
func Run(ctx context.Context, parts Parts, opts Options) (Report, error) {
	r := &rebuild{Parts: parts, opts: opts}
	r.report.Name = opts.Name
	if r.Sink.Definition(opts.Name) == "" {
		return r.report, fmt.Errorf("--index: the config does not write to %s", opts.Name)
	}
	if opts.DryRun {
		return r.report, r.plan(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var err error
	if r.lock, err = acquire(ctx, r.Client, opts.Name, stop); err != nil {
		return r.report, err
	}
	err = r.run(ctx)
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	swapped, failure := r.settle(ending)
	if r.lock.release(ending, failure == nil); errors.Is(failure, errTakenOver) || errors.Is(context.Cause(ctx), errTakenOver) {
		return r.report, errTakenOver
	} else if failure != nil {
		return r.report, errors.Join(err, fmt.Errorf("cannot clear up, so writes to %s may still be blocked: %w; run kebridge rebuild --abort --index %[1]s", opts.Name, failure))
	}
	if r.report.Done = r.report.Done || swapped; err != nil && !swapped {
		return r.report, fmt.Errorf("%s is as it was: %w", opts.Name, err)
	}
	return r.report, nil
}

func (r *rebuild) run(ctx context.Context) error {
	earlier := r.lock.work()
	if earlier.New != "" {
		swapped, err := r.settle(ctx)
		if err != nil {
			return err
		}
		if r.report.Cleared = "removed " + earlier.New + ", which an earlier rebuild had left unfinished"; swapped {
			r.report.Cleared = "finished an earlier rebuild, which had moved the name to " + earlier.New
			return nil
		}
	}
	if r.opts.Abort {
		return nil
	}
	if err := r.plan(ctx); err != nil {
		return err
	}
	if r.report.Kind.rollsOver() {
		next, err := r.Sink.RollOver(ctx, r.opts.Name, r.report.Kind == DataStream)
		r.report.New, r.report.Done = next, err == nil
		return err
	}
	if err := r.load(ctx); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
		err := r.swap(ctx)
		if err == nil || attempt == maxAttempts || ctx.Err() != nil || !errors.Is(err, errUnequal) && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		r.Pipeline.Observer.Warn("lifting the write block to try again", "reason", err.Error())
		if err := r.unblock(ctx); err != nil {
			return err
		}
		if errors.Is(err, errUnequal) {
			if err := r.sweep(ctx); err != nil {
				return err
			}
		}
	}
}

// load creates the new index, and copies the old one into it.
func (r *rebuild) load(ctx context.Context) error {
	if err := r.deletes.begin(ctx, r.Topics); err != nil {
		return fmt.Errorf("cannot ask Kafka for deletes: %w", err)
	}
	if err := r.create(ctx); err != nil {
		return err
	}
	bar := terminal.StartBar(r.Progress, "documents copied", r.report.Documents)
	err := r.copyWrites(ctx, r.Pipeline.Rate, bar.Add)
	if bar.Finish(); err != nil {
		return err
	}
	r.Pipeline.Linger = 0 // what follows is little, and in a hurry
	return r.endLoading(ctx)
}

// catchUp copies what has changed, until that is little or no longer shrinks.
func (r *rebuild) catchUp(ctx context.Context) error {
	for before, stuck := time.Duration(math.MaxInt64), 0; stuck < maxRounds; {
		start := time.Now()
		if err := r.copyChanges(ctx, r.Pipeline.Rate); err != nil {
			return err
		}
		took := time.Since(start)
		if took <= quickRound {
			return nil
		}
		if took > before*9/10 {
			stuck++
		}
		if before = min(before, took); stuck == maxRounds && before > longestBlock/2 {
			return fmt.Errorf("copying its latest changes takes %s at best, which is too long for a write block; "+
				"raise --rate-limit, slow the bridges with sinkConfig.bulk.rateLimit, or try when the engine is less busy", before.Round(time.Second))
		}
	}
	return nil
}

// copyChanges makes the new index what the old one was a moment ago, unless someone else has deleted from that.
func (r *rebuild) copyChanges(ctx context.Context, rate *flow.Rate) error {
	if err := r.deletes.noteCommits(ctx, r.Topics); err != nil {
		return err
	}
	if err := r.copyWrites(ctx, rate, func(int64) {}); err != nil {
		return err
	}
	if err := r.copyDeletes(ctx); err != nil {
		return err
	}
	return r.refresh(ctx, r.report.New)
}

// copyLastChanges is copyChanges under the block. No id is then both written and deleted, so the two go side by side.
func (r *rebuild) copyLastChanges(ctx context.Context) error {
	var both errgroup.Group
	both.Go(func() error { return r.copyWrites(ctx, nil, func(int64) {}) })
	both.Go(func() error {
		if err := r.deletes.noteCommits(ctx, r.Topics); err != nil {
			return err
		}
		return r.copyDeletes(ctx)
	})
	if err := both.Wait(); err != nil {
		return err
	}
	return r.refresh(ctx, r.report.New)
}
