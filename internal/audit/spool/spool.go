// Package spool sorts any number of entries in a fixed amount of memory, with temporary files.
package spool

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"slices"
)

const (
	memoryBytes = 2 << 20
	// entryBytes is what an entry costs besides its content.
	entryBytes = 48
	// fanIn is how many runs of one level are merged into one of the next.
	fanIn = 64
)

// Spool holds entries, and gives them back in the order of their bytes. It is for use by one goroutine.
type Spool struct {
	log *slog.Logger
	// held has the entries that are in no run, which may take limit bytes.
	held         [][]byte
	bytes, limit int
	runs         []run
	count        int
	err          error
}

// run is a file of sorted entries.
type run struct {
	file  *os.File
	level int
}

// New returns an empty Spool, which the caller closes. It makes no file while the entries are few.
func New(log *slog.Logger) *Spool { return &Spool{log: log, limit: memoryBytes} }

// Len counts the entries.
func (s *Spool) Len() int { return s.count }

// Add copies an entry. A failure comes back from Each.
func (s *Spool) Add(entry []byte) {
	if s.err != nil {
		return
	}
	s.held, s.bytes, s.count = append(s.held, bytes.Clone(entry)), s.bytes+entryBytes+len(entry), s.count+1
	for level := 0; s.err == nil && (s.bytes >= s.limit || s.crowded(level-1)); level++ {
		s.err = s.spill(level)
	}
}

func (s *Spool) crowded(level int) bool {
	return len(s.runs) >= fanIn && s.runs[len(s.runs)-fanIn].level == level
}

// spill makes a run of the held entries and, above level 0, of the last runs.
func (s *Spool) spill(level int) error {
	file, err := os.CreateTemp("", "kebridge-")
	if err != nil {
		s.log.Warn("cannot make a temporary file, so memory grows with the number of records", "error", err, "remedy", "set TMPDIR to a folder that can be written")
		s.limit = math.MaxInt
		return nil
	}
	_ = os.Remove(file.Name()) // it lives on while it is open, so no end of the process leaves it behind
	kept := len(s.runs) - min(level, 1)*fanIn
	out := bufio.NewWriter(file)
	err = s.merge(s.runs[kept:], func(entry []byte) error {
		_, err := out.Write(append(binary.AppendUvarint(out.AvailableBuffer(), uint64(len(entry))), entry...))
		return err
	})
	closeRuns(s.runs[kept:])
	s.held, s.bytes, s.runs = nil, 0, append(s.runs[:kept], run{file, level})
	if err = cmp.Or(err, out.Flush()); err != nil {
		return fmt.Errorf("cannot write a temporary file: %w; set TMPDIR to a folder with more room", err)
	}
	return nil
}

// Each calls visit with the entries in order. An entry is valid until visit returns.
// More may be added afterwards, and Each called again.
func (s *Spool) Each(visit func(entry []byte) error) error {
	if s.err != nil {
		return s.err
	}
	return s.merge(s.runs, visit)
}

// cursor is at an entry of a sorted sequence. Its next returns io.EOF at the end.
type cursor struct {
	entry []byte
	next  func(buffer []byte) ([]byte, error)
}

func (s *Spool) merge(runs []run, visit func([]byte) error) error {
	var queue []*cursor
	advance := func(c *cursor) (err error) {
		if c.entry, err = c.next(c.entry); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read a temporary file: %w", err)
		}
		i, _ := slices.BinarySearchFunc(queue, c, func(a, b *cursor) int { return bytes.Compare(b.entry, a.entry) })
		queue = slices.Insert(queue, i, c)
		return nil
	}
	err := advance(s.heldCursor())
	for _, r := range runs {
		err = cmp.Or(err, advance(r.cursor()))
	}
	for err == nil && len(queue) > 0 {
		least := queue[len(queue)-1]
		if queue, err = queue[:len(queue)-1], visit(least.entry); err == nil {
			err = advance(least)
		}
	}
	return err
}

func (s *Spool) heldCursor() *cursor {
	slices.SortFunc(s.held, bytes.Compare)
	left := s.held
	return &cursor{next: func([]byte) (entry []byte, _ error) {
		if len(left) == 0 {
			return nil, io.EOF
		}
		entry, left = left[0], left[1:]
		return entry, nil
	}}
}

func (r run) cursor() *cursor {
	in := bufio.NewReaderSize(io.NewSectionReader(r.file, 0, math.MaxInt64), 16<<10)
	return &cursor{next: func(buffer []byte) ([]byte, error) {
		size, err := binary.ReadUvarint(in)
		if err == nil {
			buffer = slices.Grow(buffer[:0], int(size))[:size]
			_, err = io.ReadFull(in, buffer)
		}
		return buffer, err
	}}
}

// Close frees the files.
func (s *Spool) Close() { closeRuns(s.runs) }

func closeRuns(runs []run) {
	for _, r := range runs {
		_ = r.file.Close() // nothing in it is needed any more
	}
}
