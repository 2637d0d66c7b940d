// Package filestatus keeps the state of imported files in a compacted topic. The key and the value
// are those of Kafka Connect FilePulse, whose consumers read them; what else an import needs to
// resume travels in a header.
package filestatus

import (
	"hash/crc32"
	"io"
	"io/fs"
	"syscall"
)

// DefaultTopic is the topic that "statusTopic": true stands for.
const DefaultTopic = "connect-file-pulse-status"

// State is how far a file has got.
type State string

// The states.
const (
	Scheduled State = "SCHEDULED"
	// Invalid is a file that cannot be read at all.
	Invalid State = "INVALID"
	Started State = "STARTED"
	Reading State = "READING"
	Failed  State = "FAILED"
	// Completed is read to the end, and Committed is stored to the end.
	Completed State = "COMPLETED"
	Committed State = "COMMITTED"
	Cleaned   State = "CLEANED"
)

// Status is one report on a file.
type Status struct {
	Hostname string   `json:"hostname"`
	State    State    `json:"status"`
	Metadata Metadata `json:"metadata"`
	Offset   Offset   `json:"offset"`
	Note     Note     `json:"-"`
}

// Metadata describes a file as it was when it was scheduled.
type Metadata struct {
	Name string `json:"name"`
	// Path is absolute.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// LastModified is in epoch milliseconds.
	LastModified int64  `json:"lastModified"`
	Inode        uint64 `json:"inode"`
	// Hash is the CRC32 of the whole file.
	Hash uint32 `json:"hash"`
}

// Offset is a place in a file. Position and Rows are -1 until they are known.
type Offset struct {
	// Position counts the bytes of the unpacked text, and Rows the records.
	Position int64 `json:"position"`
	Rows     int64 `json:"rows"`
	// Timestamp is the time of the report, in epoch milliseconds.
	Timestamp int64 `json:"timestamp"`
}

// Note is what the bridge adds to a status for its own use.
type Note struct {
	// Target names where the records go, and how they are read. A file is new to another target.
	Target string `json:"target"`
	// Engine lists the nodes that the file's first records went to.
	Engine string `json:"engine,omitempty"`
	// Stored is the position up to which the file need not be sent again.
	Stored int64 `json:"stored"`
	// OnlyCopy is set once a record was set aside without its value, so that the file must be kept.
	OnlyCopy bool `json:"onlyCopy,omitempty"`
	// Error says why the file is Invalid or Failed.
	Error string `json:"error,omitempty"`
}

// Describe fills in what a file's directory entry says.
func (m *Metadata) Describe(info fs.FileInfo) {
	m.Size, m.LastModified = info.Size(), info.ModTime().UnixMilli()
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		m.Inode = stat.Ino
	}
}

// Checksum sets Hash from the file's content. It reports whether the file still begins with all that
// it held when earlier described it.
func (m *Metadata) Checksum(content io.Reader, earlier Metadata) (extends bool, err error) {
	sum := crc32.NewIEEE()
	common := min(max(earlier.Size, 0), m.Size)
	if _, err := io.CopyN(sum, content, common); err != nil {
		return false, err
	}
	extends = common == earlier.Size && sum.Sum32() == earlier.Hash
	_, err = io.CopyN(sum, content, m.Size-common)
	m.Hash = sum.Sum32()
	return extends, err
}
