package importer

import (
	"io/fs"
	"sync/atomic"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/filestatus"
)

// keptValueBytes is a size up to which every kind of dead letter holds its value whole, unless it is refused.
const keptValueBytes = 512 << 10

// file is one input, and how far it has got.
type file struct {
	// given is the path as it was found, and relative that path below the folder it was found in.
	given, relative string
	// path is absolute and has no links, so that a file has one name however it is reached.
	path string
	info fs.FileInfo
	// piped is set for what can be read only once. That has no status, and is never cleaned up.
	piped bool
	// resumeAt is the position up to which an earlier import has stored the file.
	resumeAt int64
	skipped  bool
	// elsewhere is set if that import wrote to other nodes.
	elsewhere bool

	status filestatus.Status
	format filerecords.Format
	stream *pipeline.Stream
	// places has the end of each batch that is not stored yet, and stored that of the last one that is.
	places []place
	stored place
	// read is set once no more records will come.
	read bool
	err  error

	outcomes [pipeline.OutcomeDeadLettered + 1]atomic.Int64
	onlyCopy atomic.Bool
}

// place is the point after a number of records.
type place struct{ rows, position int64 }

func (p place) offset() filestatus.Offset {
	return filestatus.Offset{Position: p.position, Rows: p.rows}
}

// advance moves stored up to what the pipeline has settled.
func (f *file) advance() {
	settled := f.stream.Settled()
	for len(f.places) > 0 && f.places[0].rows < settled {
		if f.places[0].position >= f.stored.position {
			f.stored = f.places[0]
		}
		f.places = f.places[1:]
	}
}

func (f *file) count(record *pipeline.Record, outcome pipeline.Outcome, valuesHidden bool) {
	f.outcomes[outcome].Add(1)
	if outcome == pipeline.OutcomeDeadLettered && (valuesHidden || len(record.Value) > keptValueBytes || damageOf(record) != "") {
		f.onlyCopy.Store(true)
	}
}

// Result is what became of a file.
type Result struct {
	Path  string           `json:"path"`
	State filestatus.State `json:"status"`
	// Format is empty for a file that was not read.
	Format filerecords.Format `json:"format,omitempty"`
	// Skipped is set for a file that an earlier import finished, and Resumed for one that it began.
	Skipped bool `json:"skipped,omitempty"`
	Resumed bool `json:"resumed,omitempty"`
	Counts
	// Error says why the file was not read to its end, or not cleaned up.
	Error string `json:"error,omitempty"`
}

// Finished reports whether all that was asked for the file is done.
func (r Result) Finished() bool {
	return r.Error == "" && (r.State == filestatus.Committed || r.State == filestatus.Cleaned)
}

// Counts says what became of records.
type Counts struct {
	Stored       int64 `json:"stored"`
	Rescued      int64 `json:"rescued"`
	Dropped      int64 `json:"dropped"`
	DeadLettered int64 `json:"deadLettered"`
}

// CountsOf names the counts of a pipeline.
func CountsOf(c pipeline.Counts) Counts {
	return Counts{
		Stored: c[pipeline.OutcomeStored], Rescued: c[pipeline.OutcomeRescued],
		Dropped: c[pipeline.OutcomeDropped] + c[pipeline.OutcomeSkipped], DeadLettered: c[pipeline.OutcomeDeadLettered],
	}
}

// Results describes each file, once the pipeline has stopped.
func (im *Importer) Results() []Result {
	results := make([]Result, len(im.files))
	for i, f := range im.files {
		var counts pipeline.Counts
		for outcome := range f.outcomes {
			counts[outcome] = f.outcomes[outcome].Load()
		}
		results[i] = Result{
			Path: f.given, State: f.status.State, Format: f.format, Skipped: f.skipped, Resumed: f.resumeAt > 0 && !f.skipped, Counts: CountsOf(counts),
		}
		if f.err != nil {
			results[i].Error = f.err.Error()
		}
	}
	return results
}
