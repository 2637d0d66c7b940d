// Package importer is the pipeline's Source for files. It reads them one after another, reports their
// status, resumes where an earlier import stopped, and cleans up what is stored.
package importer

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// Request is what a user asks to import.
type Request struct {
	// Paths name files and folders, and "-" stands for Stdin.
	Paths []string
	Stdin io.Reader
	// StdinName takes the place of a path in the ids of what Stdin gives.
	StdinName string
	// Except lists files and folders that are passed over within a folder.
	Except []string
	Format filerecords.Format
	// Timestamp is that of every record. It may be zero.
	Timestamp time.Time
	// Again imports a file from its start, whatever its status.
	Again   bool
	Cleanup Cleanup
}

// Options are the parts of an Importer.
type Options struct {
	Request
	// Reading is how each file is read, apart from its name.
	Reading filerecords.Options
	// Decoding is the valueFormat of the records that the files give.
	Decoding decode.Format
	// ValuesHidden is set when the filters hide values, which an id must then not give away.
	ValuesHidden bool
	// InOrder has each file stored before the next is read, as files that may write to one id need.
	InOrder bool
	// Target names where the records go. A status for another target counts for nothing.
	Target string
	// Engine lists the nodes. Other ones may be the same cluster, so a file is not sent again for that.
	// They may not be, so it is not deleted either.
	Engine string
	// Status is nil without a status topic.
	Status *filestatus.Options
}

// Importer can be run once.
type Importer struct {
	// OnProgress, if set, is told how many more of Bytes are behind. It is called from several goroutines.
	OnProgress func(bytes int64)

	opts   Options
	files  []*file
	intake *flow.Intake
	// topic is nil without a status topic.
	topic *filestatus.Topic
	// inHand lists the files that are begun and not finished.
	inHand []*file
	// due is the time of the next checkpoint.
	due time.Time
}

// New finds the files, and reads none yet.
func New(opts Options) *Importer {
	return &Importer{opts: opts, files: find(opts.Request), OnProgress: func(int64) {}}
}

// Bytes returns the size of all the files, or 0 if that is not known.
func (im *Importer) Bytes() (total int64) {
	for _, f := range im.files {
		if f.piped {
			return 0
		}
		total += f.status.Metadata.Size
	}
	return total
}

// Run returns when every file is finished, or ctx is done. A file that cannot be read is in Results,
// and is no error.
func (im *Importer) Run(ctx context.Context, intake *flow.Intake) (err error) {
	im.intake, im.due = intake, time.Now().Add(checkpointInterval)
	if im.opts.Status != nil {
		if im.topic, err = filestatus.Open(ctx, *im.opts.Status); err != nil {
			return err
		}
		defer im.topic.Close()
	}
	if err := im.schedule(ctx); err != nil {
		return err
	}
	for _, f := range im.files {
		if err := im.load(ctx, f); err != nil {
			return err
		}
	}
	if err := im.awaitStored(ctx); err != nil {
		return err
	}
	intake.Drain() // after a stop, for as long as the pipeline allows
	return errors.Join(im.finishStored(ctx), im.leaveUnfinished(ctx))
}

// Decoding returns the option of that name.
func (im *Importer) Decoding() decode.Format { return im.opts.Decoding }

// load hands a file's records to the pipeline. It does not wait for them, unless order matters.
func (im *Importer) load(ctx context.Context, f *file) error {
	switch {
	case ctx.Err() != nil:
		return nil
	case f.skipped:
		im.OnProgress(f.status.Metadata.Size)
		return im.clean(ctx, f)
	case f.err != nil:
		return im.fail(ctx, f, filestatus.Invalid, f.err)
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan batch, 1)
	go im.read(reading, f, batches)
	for {
		var b batch
		err := im.await(ctx, func(ctx context.Context) bool {
			if !im.intake.AwaitRoom(ctx) {
				return false
			}
			select {
			case b = <-batches:
				return true
			case <-ctx.Done():
				return false
			}
		})
		if err != nil || ctx.Err() != nil {
			return err
		}
		if err := im.accept(ctx, f, b); err != nil {
			return err
		}
		if b.end != nil {
			return im.endOf(ctx, f, b)
		}
	}
}

// accept adds a batch's records. The first batch of a readable file starts it.
func (im *Importer) accept(ctx context.Context, f *file, b batch) error {
	if b.format == "" {
		return nil
	}
	if f.format, f.headerLine = b.format, b.headerLine; f.stream == nil {
		f.stream = im.intake.Open()
		f.stream.SentBelow = math.MaxInt64 // any record may have been imported before
		f.stream.PositionIDs = f.plainIDs
		f.stream.OnSettled = func(record *flow.Record, outcome flow.Outcome) {
			f.count(record, outcome, im.opts.ValuesHidden)
		}
		im.inHand = append(im.inHand, f)
		if err := im.report(ctx, f, filestatus.Started, filestatus.Reading); err != nil {
			return err
		}
	}
	for _, record := range b.records {
		im.intake.Add(f.stream, record)
	}
	im.intake.Advance(f.stream, b.place.rows+1)
	f.places = append(f.places, b.place)
	f.advance()
	return nil
}

func (im *Importer) endOf(ctx context.Context, f *file, last batch) error {
	switch {
	case f.stream == nil:
		return im.fail(ctx, f, filestatus.Invalid, last.end)
	case errors.Is(last.end, io.EOF):
		f.status.Offset = last.place.offset()
		if err := im.report(ctx, f, filestatus.Completed); err != nil {
			return err
		}
	default:
		f.err = last.end
	}
	if f.read = true; im.opts.InOrder {
		return im.awaitStored(ctx)
	}
	return im.finishStored(ctx)
}
