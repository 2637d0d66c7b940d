package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

// formatFlag is for the commands that read files.
type formatFlag struct {
	Format filerecords.Format `enum:"auto,json,csv,tsv,text" default:"auto" help:"auto, json, csv, tsv, or text for one message a line."`
}

type importCommand struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Files or folders, or - for standard input."`
	formatFlag
	Name      string   `help:"A name for standard input, which tells its records from those of other imports."`
	Timestamp string   `placeholder:"DATE" help:"The $$timestamp of every record, for an index that is named by date."`
	Cleanup   string   `enum:"none,delete,move" default:"none" help:"What happens to a file once all of it is stored: none, delete or move."`
	MoveTo    string   `placeholder:"FOLDER" help:"Where --cleanup move puts files."`
	Again     bool     `help:"Read files from their start, whatever the status topic says."`
	Rate      rateFlag `embed:""`
	JSON      bool     `help:"Print the summary as JSON."`
}

func (c importCommand) request(in *invocation) (importer.Request, error) {
	request := importer.Request{
		Paths: c.Paths, Stdin: in.stdin, StdinName: c.Name, Except: []string{in.configPath}, Format: c.Format, Again: c.Again,
		Cleanup: importer.Cleanup{Delete: c.Cleanup == "delete", MoveTo: c.MoveTo},
	}
	if len(c.Paths) == 0 {
		if isDevice(in) {
			return request, errors.New("name the files or folders to import, or pipe records in")
		}
		request.Paths = []string{"-"}
	}
	if (c.Cleanup == "move") != (c.MoveTo != "") {
		return request, errors.New("--cleanup move and --move-to FOLDER go together")
	}
	if c.MoveTo != "" {
		request.Except = append(request.Except, c.MoveTo)
	}
	if c.Timestamp != "" {
		// The timestamp is part of each id, so one that moves with the clock would make duplicates.
		var epoch time.Time
		at, err := timeformat.ParseMoment(c.Timestamp, epoch)
		if err != nil || at.Unix() < 0 {
			return request, fmt.Errorf("--timestamp: %q is not a fixed time; write 2026-03-01 or 2026-03-01T14:30:00Z", c.Timestamp)
		}
		request.Timestamp = at
	}
	return request, nil
}

// isDevice reports whether standard input is a terminal, or the null device of a job that was given none.
func isDevice(in *invocation) bool {
	file, ok := in.stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err != nil || info.Mode()&os.ModeCharDevice != 0
}

func (c importCommand) Run(in *invocation) error {
	request, err := c.request(in)
	if err != nil {
		return usageError{err}
	}
	a, err := c.Rate.newApp(in, app.NoTopics)
	if err != nil {
		return err
	}
	files, err := a.NewImporter(request)
	if err != nil {
		return usageError{err}
	}
	began, bar := time.Now(), terminal.StartBar(in.stderr, "bytes read", files.Bytes())
	files.OnProgress = bar.Add
	counts, err := a.Import(in.ctx, files)
	bar.Finish()

	results := files.Results()
	if c.JSON {
		err = errors.Join(err, in.printJSON(struct {
			importer.Counts
			Files []importer.Result `json:"files"`
		}{importer.CountsOf(counts), results}))
	} else {
		err = errors.Join(err, in.printImported(results))
		in.printTotals(importer.CountsOf(counts), time.Since(began))
	}
	switch {
	case err != nil || !slices.ContainsFunc(results, func(r importer.Result) bool { return !r.Finished() }):
		return err
	case in.ctx.Err() != nil:
		return errors.New("stopped before the end; run the same command again to finish")
	default:
		return errFinding
	}
}

func (in *invocation) printImported(results []importer.Result) error {
	if len(results) == 0 {
		fmt.Fprintln(in.stdout, "There are no files to import.")
		return nil
	}
	rows := newGrid(in.stdout, "STATUS", "FORMAT", ">STORED", ">RESCUED", ">DROPPED", ">DEAD LETTERS", "FILE")
	for _, r := range results {
		rows.add(string(r.State), cmp.Or(string(r.Format), unknownCell),
			terminal.Digits(r.Stored), terminal.Digits(r.Rescued), terminal.Digits(r.Dropped), terminal.Digits(r.DeadLettered), r.Path+earlierWork(r))
		if r.HeaderLine > 1 {
			rows.remark(faint, fmt.Sprintf("its header is line %d; the lines above were left out", r.HeaderLine))
		}
		if r.Error != "" {
			rows.remark(red, r.Error)
		}
	}
	err := rows.flush()
	fmt.Fprintln(in.stdout)
	return err
}

func earlierWork(r importer.Result) string {
	switch {
	case r.Skipped:
		return " (skipped: imported before)"
	case r.Resumed && r.State != filestatus.Scheduled:
		return " (resumed)"
	default:
		return ""
	}
}
