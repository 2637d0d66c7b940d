package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/preview"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/importer"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// sampleFlags choose the messages that a command only looks at.
type sampleFlags struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Files or folders, read as import reads them. Without any, standard input."`
	formatFlag
	Records   bool   `help:"Each entry is a whole record, with value, and optionally key, headers, topic and timestamp."`
	Last      *int   `placeholder:"N" help:"Take the last N messages from Kafka, in place of a file."`
	Topic     string `placeholder:"NAME" help:"The topic to read, or the one that a file's messages come from."`
	Timestamp string `default:"2000-01-01T00:00:00Z" placeholder:"TIME" help:"The record time of a file's messages (${default})."`
}

type previewCommand struct {
	sampleFlags
	Explain bool   `help:"Show what each filter does."`
	Expect  string `placeholder:"FILE" help:"Compare with an earlier output of --json, and exit with 1 on a difference."`
	JSON    bool   `help:"Print a line of JSON for each message."`
}

func (c previewCommand) Run(in *invocation) error {
	request, err := c.request(in)
	if err != nil {
		return usageError{err}
	}
	if request.Explain = c.Explain; c.Expect != "" {
		request.Files.Except = append(request.Files.Except, c.Expect)
	}
	a, err := in.newApp(app.TopicsIfNamed)
	if err != nil {
		return err
	}
	report := previewReport{in: in, asJSON: c.JSON}
	if c.Expect != "" {
		if report.expected, err = readExpected(c.Expect); err != nil {
			return usageError{fmt.Errorf("--expect %s: %w", c.Expect, err)}
		}
	}
	if err := a.Preview(in.ctx, request, report.show); err != nil {
		return err
	}
	return report.finish()
}

func (c sampleFlags) request(in *invocation) (request app.PreviewRequest, err error) {
	request = app.PreviewRequest{Records: c.Records, Topic: c.Topic}
	request.Files = importer.Request{Paths: c.Paths, Stdin: in.stdin, Except: []string{in.configPath}, Format: c.Format}
	if request.Files.Timestamp, err = preview.ParseTime(c.Timestamp); err != nil {
		return request, fmt.Errorf("--timestamp %w", err)
	}
	typed, _ := in.stdin.(io.Writer)
	switch {
	case c.Format != filerecords.Auto && (c.Records || c.Last != nil):
		return request, errors.New("--format is for files of plain messages, so it goes with neither --records nor --last")
	case c.Last == nil && len(c.Paths) == 0 && terminal.IsTerminal(typed):
		return request, errors.New("name a file of messages, pipe some in, or take the latest from Kafka with --last N")
	case c.Last == nil && len(c.Paths) == 0:
		request.Files.Paths = []string{"-"}
	case c.Last == nil:
		for _, path := range c.Paths {
			if _, err := os.Stat(path); err != nil && path != "-" {
				return request, err
			}
		}
	case len(c.Paths) > 0 || c.Records:
		return request, errors.New("--last reads from Kafka, so it takes no file and no --records")
	case *c.Last < 1 || *c.Last > preview.MaxLast:
		return request, fmt.Errorf("--last must be from 1 to %d", preview.MaxLast)
	default:
		request.Last = *c.Last
	}
	return request, nil
}

func readExpected(path string) (*preview.Expected, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return preview.ReadExpected(file)
}

// previewReport prints results or, with expected, only how they differ.
type previewReport struct {
	in       *invocation
	asJSON   bool
	expected *preview.Expected
	// findings counts the messages with a dead letter or, with expected, those that differ.
	messages, findings int
	wrapped            bool
}

func (r *previewReport) show(result preview.Result) error {
	r.messages, r.wrapped = r.messages+1, r.wrapped || result.Wrapped
	if r.expected == nil {
		if result.Failed() {
			r.findings++
		}
		return r.print(result, result.Text())
	}
	changes, err := r.expected.Next(result)
	if err != nil || changes == nil {
		return err
	}
	r.findings++
	type difference struct {
		preview.Result
		Differences []preview.Change `json:"differences"`
	}
	text := result.DifferenceText(changes)
	if len(result.Steps) > 0 {
		text += result.Text()
	}
	return r.print(difference{result, changes}, text)
}

func (r *previewReport) print(value any, text string) error {
	if r.asJSON {
		return r.in.printJSON(value)
	}
	_, err := io.WriteString(r.in.stdout, text)
	return err
}

func (r *previewReport) finish() error {
	if r.wrapped {
		fmt.Fprintln(r.in.stderr, `Lines of text were read as import reads them. For a topic of text, set sourceConfig.valueFormat to "text".`)
	}
	switch {
	case r.messages == 0:
		return errors.New("there are no messages to preview")
	case r.expected == nil:
		fmt.Fprintf(r.in.stderr, "messages: %d, with a dead letter: %d; nothing was written\n", r.messages, r.findings)
	case r.expected.Left() > 0:
		return fmt.Errorf("--expect has %d results, but the input has only %d", r.messages+r.expected.Left(), r.messages)
	default:
		fmt.Fprintf(r.in.stderr, "messages: %d, as expected: %d\n", r.messages, r.messages-r.findings)
	}
	if r.findings > 0 {
		return errFinding
	}
	return nil
}
