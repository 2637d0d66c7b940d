package importer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
)

// checkpointInterval is how often a file's progress is reported.
const checkpointInterval = time.Second

// await repeats a wait until it succeeds or ctx is done, and breaks it off for each checkpoint.
func (im *Importer) await(ctx context.Context, wait func(context.Context) bool) error {
	for succeeded := false; !succeeded && ctx.Err() == nil; {
		untilDue, cancel := context.WithDeadline(ctx, im.due)
		succeeded = wait(untilDue)
		cancel()
		if time.Now().Before(im.due) {
			continue
		}
		im.due = time.Now().Add(checkpointInterval)
		if err := im.finishStored(ctx); err != nil {
			return err
		}
		for _, f := range im.inHand {
			if err := im.checkpoint(ctx, f); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitStored finishes every file in hand.
func (im *Importer) awaitStored(ctx context.Context) (err error) {
	for len(im.inHand) > 0 && ctx.Err() == nil && err == nil {
		stream := im.inHand[0].stream
		err = im.await(ctx, func(ctx context.Context) bool {
			im.intake.DrainStream(ctx, stream)
			return ctx.Err() == nil
		})
		if err == nil {
			err = im.finishStored(ctx)
		}
	}
	return err
}

// finishStored ends the files in hand that have nothing more to read or to store.
func (im *Importer) finishStored(ctx context.Context) error {
	for {
		i := slices.IndexFunc(im.inHand, func(f *file) bool {
			f.advance()
			return f.read && len(f.places) == 0
		})
		if i < 0 {
			return nil
		}
		f := im.inHand[i]
		im.inHand = slices.Delete(im.inHand, i, i+1)
		f.stream.Close()
		if err := im.finish(ctx, f); err != nil {
			return err
		}
	}
}

func (im *Importer) finish(ctx context.Context, f *file) error {
	if f.err != nil {
		return im.fail(ctx, f, filestatus.Failed, f.err)
	}
	if err := im.report(ctx, f, filestatus.Committed); err != nil {
		return err
	}
	return im.clean(ctx, f)
}

// leaveUnfinished saves the place of each file that a stop has cut short.
func (im *Importer) leaveUnfinished(ctx context.Context) (err error) {
	halt, halted := errors.AsType[*pipeline.HaltError](context.Cause(ctx))
	for _, f := range im.inHand {
		if halted && isTopicOf(halt.Position.Topic, f) {
			err = errors.Join(err, im.fail(ctx, f, filestatus.Failed, halt.Cause))
		} else {
			err = errors.Join(err, im.checkpoint(ctx, f))
		}
	}
	return err
}
