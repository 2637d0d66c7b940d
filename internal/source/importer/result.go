package importer

import (
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
)

// Result is what became of a file.
type Result struct {
	Path  string           `json:"path"`
	State filestatus.State `json:"status"`
	// Format is empty for a file that was not read.
	Format filerecords.Format `json:"format,omitempty"`
	// HeaderLine is where a table has its header. The lines above it are left out.
	HeaderLine int64 `json:"headerLine,omitempty"`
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
func CountsOf(c flow.Counts) Counts {
	return Counts{
		Stored: c[flow.OutcomeStored], Rescued: c[flow.OutcomeRescued],
		Dropped: c[flow.OutcomeDropped] + c[flow.OutcomeSkipped], DeadLettered: c[flow.OutcomeDeadLettered],
	}
}

// Results describes each file, once the pipeline has stopped.
func (im *Importer) Results() []Result {
	results := make([]Result, len(im.files))
	for i, f := range im.files {
		var counts flow.Counts
		for outcome := range f.outcomes {
			counts[outcome] = f.outcomes[outcome].Load()
		}
		results[i] = Result{
			Path: f.given, State: f.status.State, Format: f.format, HeaderLine: f.headerLine,
			Skipped: f.skipped, Resumed: f.resumeAt > 0 && !f.skipped, Counts: CountsOf(counts),
		}
		if f.err != nil {
			results[i].Error = f.err.Error()
		}
	}
	return results
}
