package cli

import (
	"fmt"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// printPipelines gives each pipeline a row, with what needs attention below it.
func (in *invocation) printPipelines(statuses []inspect.Status) error {
	rows := newGrid(in.stdout, "PIPELINE", ">INSTANCES", ">LAG", ">DOCUMENTS", ">RESCUED", ">DEAD LETTERS", "")
	for _, status := range statuses {
		cells := []string{status.Pipeline, unknownCell, unknownCell, unknownCell, unknownCell, unknownCell, ""}
		if progress := status.Kafka; progress != nil {
			cells[1], cells[2] = fmt.Sprint(progress.Instances), terminal.Digits(progress.Lag)
			if progress.Stopped() && status.Group != "" {
				cells[6] = "not running"
			} else if rates := progress.Rates; rates != nil {
				cells[6] = fmt.Sprintf("%s/s in, %s/s out, %s", rateCell(rates.Produced), rateCell(rates.Consumed), catchUp(rates))
			}
		}
		if holdings := status.Engine; holdings != nil {
			var documents int64
			for _, index := range holdings.Indices {
				documents += index.Documents
			}
			cells[3], cells[4], cells[5] = terminal.Digits(documents), terminal.Digits(holdings.Rescued.Total), terminal.Digits(holdings.DeadLetters.Total)
		}
		rows.add(cells...)
		remarkOn(rows, status)
	}
	err := rows.flush()
	fmt.Fprintln(in.stdout, "\nAdd --pipeline NAME to see one in full.")
	return err
}

func remarkOn(rows *grid, status inspect.Status) {
	for _, problem := range status.Problems {
		rows.remark(red, problem)
	}
	if status.Engine != nil && status.Engine.Partial != "" {
		rows.remark(red, "the counts are partial: "+status.Engine.Partial)
	}
	if status.Kafka == nil {
		return
	}
	var reasons []string
	stuck := map[string][]string{}
	for _, p := range status.Kafka.Partitions {
		if p.Stuck != nil {
			why := inspect.Joined(p.Stuck.Reason, p.Stuck.Remedy)
			if stuck[why] = append(stuck[why], fmt.Sprintf("%s@%d", p, p.Stuck.Offset)); len(stuck[why]) == 1 {
				reasons = append(reasons, why)
			}
		}
	}
	for _, why := range reasons {
		rows.remark(red, fmt.Sprintf("stuck at %s: %s", strings.Join(stuck[why], ", "), why))
	}
	if fields := len(status.Kafka.Inexact); fields > 0 {
		rows.remark(yellow, terminal.Count(fields, "field")+" stored, but not exactly")
	}
}
