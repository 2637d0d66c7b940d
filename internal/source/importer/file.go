package importer

import (
	"io/fs"
	"sync/atomic"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
)

// keptValueBytes is a size up to which every kind of dead letter holds its value whole, unless it is refused.
const keptValueBytes = 512 << 10

// file is one input, and how far it has got.
type file struct {
	// plainTopic is its topic while no values are hidden. It is set before its first record is passed on.
	plainTopic string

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

	status     filestatus.Status
	format     filerecords.Format
	headerLine int64
	stream     *flow.Stream
	// places has the end of each batch that is not stored yet, and stored that of the last one that is.
	places []place
	stored place
	// read is set once no more records will come.
	read bool
	err  error

	outcomes [flow.OutcomeDeadLettered + 1]atomic.Int64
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

func (f *file) count(record *flow.Record, outcome flow.Outcome, valuesHidden bool) {
	f.outcomes[outcome].Add(1)
	if outcome == flow.OutcomeDeadLettered && (valuesHidden || len(record.Value) > keptValueBytes || damageOf(record) != "") {
		f.onlyCopy.Store(true)
	}
}
