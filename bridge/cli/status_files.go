package cli

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

func (c statusCommand) listFiles(in *invocation) error {
	a, err := in.newApp(app.NoTopics)
	if err != nil {
		return err
	}
	byPath, err := a.FileStatuses(in.ctx)
	if err != nil {
		return err
	}
	type entry struct {
		filestatus.Status
		Error string `json:"error,omitempty"`
	}
	entries, failed := []entry{}, false
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		status := byPath[path]
		entries = append(entries, entry{status, status.Note.Error})
		failed = failed || status.State == filestatus.Failed || status.State == filestatus.Invalid
	}

	switch {
	case c.JSON:
		err = in.printJSON(struct {
			Files []entry `json:"files"`
		}{entries})
	case len(entries) == 0:
		fmt.Fprintln(in.stdout, "No file has been imported under this group.id.")
	default:
		rows := newGrid(in.stdout, "STATUS", ">RECORDS", ">SIZE", "UPDATED", "HOST", "FILE")
		for _, e := range entries {
			records := unknownCell
			if e.Offset.Rows >= 0 {
				records = terminal.Digits(e.Offset.Rows)
			}
			rows.add(string(e.State), records, terminal.Digits(e.Metadata.Size), time.UnixMilli(e.Offset.Timestamp).Format(time.DateTime), e.Hostname, e.Metadata.Path)
			if e.Error != "" {
				rows.remark(red, e.Error)
			}
		}
		err = rows.flush()
	}
	if err == nil && failed {
		return errFinding
	}
	return err
}
