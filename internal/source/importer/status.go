package importer

import (
	"context"
	"os"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
)

// schedule compares each file with its last status, and announces those that are to be read.
func (im *Importer) schedule(ctx context.Context) error {
	if im.topic == nil {
		return nil
	}
	earlier, err := filestatus.Read(ctx, *im.opts.Status)
	if err != nil {
		return err
	}
	var scheduled []filestatus.Status
	for _, f := range im.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if f.piped {
			continue
		}
		if f.status.Note = (filestatus.Note{Target: im.opts.Target, Engine: im.opts.Engine}); f.err == nil {
			f.err = withoutPath(im.compare(f, earlier[f.path]))
		}
		if !f.skipped {
			scheduled = append(scheduled, f.status)
		}
	}
	return im.topic.Publish(ctx, scheduled...)
}

// compare decides whether a file is skipped, resumed or read from its start. Only content counts, not its time.
func (im *Importer) compare(f *file, earlier filestatus.Status) error {
	content, err := os.Open(f.given)
	if err != nil {
		return err
	}
	defer content.Close()
	extends, err := f.status.Metadata.Checksum(content, earlier.Metadata)
	if err != nil || !extends || im.opts.Again || earlier.Note.Target != im.opts.Target {
		return err
	}
	finished := earlier.State == filestatus.Committed || earlier.State == filestatus.Cleaned
	if f.skipped = finished && earlier.Metadata.Size == f.status.Metadata.Size; f.skipped {
		f.status.State = filestatus.Committed
	}
	f.resumeAt, f.status.Note.Stored = earlier.Note.Stored, earlier.Note.Stored
	f.stored = place{-1, f.resumeAt}
	if earlier.Offset.Position == f.resumeAt {
		f.status.Offset, f.stored.rows = earlier.Offset, earlier.Offset.Rows
	}
	if f.resumeAt > 0 {
		f.status.Note.Engine = earlier.Note.Engine
		f.elsewhere = earlier.Note.Engine != im.opts.Engine
	}
	f.status.Note.OnlyCopy = earlier.Note.OnlyCopy
	f.onlyCopy.Store(earlier.Note.OnlyCopy)
	return nil
}

// checkpoint reports how much of a file is stored, if that is more than before.
func (im *Importer) checkpoint(ctx context.Context, f *file) error {
	if f.advance(); f.stored.position == f.status.Note.Stored {
		return nil
	}
	if f.status.State == filestatus.Reading {
		f.status.Offset = f.stored.offset()
	}
	return im.report(ctx, f, f.status.State)
}

func (im *Importer) fail(ctx context.Context, f *file, state filestatus.State, cause error) error {
	if f.err, f.status.Note.Error = cause, cause.Error(); f.stream != nil {
		f.status.Offset = f.stored.offset()
	}
	return im.report(ctx, f, state)
}

// report moves a file through states. It goes on after a stop, so that the next import knows where to resume.
func (im *Importer) report(ctx context.Context, f *file, states ...filestatus.State) error {
	f.status.Note.Stored, f.status.Note.OnlyCopy = f.stored.position, f.onlyCopy.Load()
	var statuses []filestatus.Status
	for _, f.status.State = range states {
		statuses = append(statuses, f.status)
	}
	if im.topic == nil || f.piped {
		return nil
	}
	return im.topic.Publish(context.WithoutCancel(ctx), statuses...)
}
