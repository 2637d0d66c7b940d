package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/mapping"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filerecords"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// mostListed bounds each list in the text. --json has all.
const mostListed = 20

type mappingCommand struct {
	sampleFlags
	Subject string `placeholder:"NAME" help:"Take the latest schema of this subject in the registry, in place of messages."`
	Engine  string `enum:",elasticsearch,opensearch" default:"" placeholder:"NAME" help:"Write for elasticsearch or opensearch, and ask no engine."`
	JSON    bool   `help:"Print the report as JSON."`
}

func (c mappingCommand) Run(in *invocation) (err error) {
	request := app.MappingRequest{Subject: c.Subject, Distribution: c.Engine}
	if c.Subject == "" {
		request.Sample, err = c.request(in)
	} else if len(c.Paths) > 0 || c.Last != nil || c.Records || c.Topic != "" || c.Format != filerecords.Auto {
		err = errors.New("--subject reads no messages, so it takes no file, --last, --records, --topic or --format")
	}
	if err != nil {
		return usageError{err}
	}
	a, err := in.newApp(app.TopicsIfNamed)
	if err != nil {
		return err
	}
	report, err := a.SuggestMappings(in.ctx, request)
	switch {
	case err != nil:
		return err
	case len(report.Indices)+len(report.DeadLetters) == 0:
		return fmt.Errorf("the sample has %s and no document; kebridge preview shows what becomes of each", terminal.Count(report.Messages, "message"))
	case c.JSON:
		err = in.printJSON(report)
	default:
		err = printMappings(in.stdout, report)
	}
	if err == nil && (len(report.DeadLetters) > 0 || slices.ContainsFunc(report.Indices, func(ix mapping.Index) bool { return len(ix.Misfits) > 0 })) {
		return errFinding
	}
	return err
}

func printMappings(out io.Writer, report mapping.Report) error {
	var pasted []string
	if report.Partial {
		fmt.Fprintf(out, "The sample is the first %s, whose documents take %d MiB.\n\n", terminal.Count(report.Messages, "message"), mapping.MaxBytes>>20)
	}
	for _, ix := range report.Indices {
		if err := printSuggestion(out, ix); err != nil {
			return err
		}
		pasted = append(pasted, fmt.Sprintf("  %s: %s", jsonedit.Quote(ix.Name), layOut(gjson.ParseBytes(ix.Mappings), "  ")))
	}
	if printFindings(out, "Dead letters, whatever the mapping", report.DeadLetters); pasted == nil {
		return nil
	}
	_, err := fmt.Fprintf(out, "\"indexMappings\": {\n%s\n}\n\nNothing was written. Put this in sinkConfig. An index that exists keeps its mapping until you run kebridge rebuild.\n",
		terminal.JSON(strings.Join(pasted, ",\n")))
	return err
}

func printSuggestion(out io.Writer, ix mapping.Index) error {
	source := terminal.Count(ix.Documents, "document")
	if ix.Documents == 0 {
		source = "the schema"
	}
	fmt.Fprintf(out, "Index %s, from %s:\n", terminal.Line(ix.Name), source)
	table := newGrid(out, "FIELD", "TYPE", ">DOCUMENTS", "VALUES")
	for _, f := range ix.Fields {
		var counts []string
		for _, kind := range slices.Sorted(maps.Keys(f.Kinds)) {
			counts = append(counts, kind+" "+terminal.Digits(int64(f.Kinds[kind])))
		}
		if table.add(f.Path, cmp.Or(f.Type, "-"), terminal.Digits(int64(f.Documents)), strings.Join(counts, ", ")); f.Note != "" {
			table.remark(yellow, f.Note)
		}
	}
	err := table.flush()
	fmt.Fprintln(out)
	printFindings(out, "These do not fit", ix.Misfits)
	if ix.Live != "" && ix.Differences == nil {
		fmt.Fprintf(out, "The live index %s is mapped like this already.\n\n", terminal.Line(ix.Live))
	}
	printSome(out, "The live index "+ix.Live+" differs", ix.Differences)
	printSome(out, "Notes", ix.Notes)
	return err
}

func printFindings(out io.Writer, heading string, findings []mapping.Finding) {
	var lines []string
	for _, f := range findings {
		lines = append(lines, f.Message+": "+f.Reason)
	}
	printSome(out, heading, lines)
}

func printSome(out io.Writer, heading string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintf(out, "%s:\n", terminal.Line(heading))
	for _, line := range lines[:min(len(lines), mostListed)] {
		fmt.Fprintf(out, "  %s\n", terminal.Line(line))
	}
	if more := len(lines) - mostListed; more > 0 {
		fmt.Fprintf(out, "  and %s more, which --json lists\n", terminal.Digits(int64(more)))
	}
	fmt.Fprintln(out)
}

// layOut writes a mapping with a line for each field.
func layOut(definition gjson.Result, indent string) string {
	var members, fields []string
	for name, field := range definition.Get("properties").ForEach {
		fields = append(fields, fmt.Sprintf("\n%s  %s: %s", indent, name.Raw, layOut(field, indent+"  ")))
	}
	if fields == nil {
		return definition.Raw
	}
	for key, value := range definition.ForEach {
		if key.Str != "properties" {
			members = append(members, key.Raw+":"+value.Raw+",")
		}
	}
	return fmt.Sprintf(`{%s"properties":{%s`+"\n%s}}", strings.Join(members, ""), strings.Join(fields, ","), indent)
}
