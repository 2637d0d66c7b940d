package bench

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
)

// row is a line of the table. Its peer is zero unless there is one to compare with.
type row struct {
	scenario, shipper string
	figures
	peer figures
}

// median returns the median of each figure on its own.
func median(runs []figures) figures {
	of := func(figure func(figures) float64) float64 {
		values := make([]float64, len(runs))
		for i, run := range runs {
			values[i] = figure(run)
		}
		return percentile(values, 0.5)
	}
	return figures{
		rate:        of(func(f figures) float64 { return f.rate }),
		cpuMicros:   of(func(f figures) float64 { return f.cpuMicros }),
		peakMB:      of(func(f figures) float64 { return f.peakMB }),
		p99Millis:   of(func(f figures) float64 { return f.p99Millis }),
		idlePercent: of(func(f figures) float64 { return f.idlePercent }),
	}
}

func (f figures) String() string {
	if f.p99Millis > 0 {
		return fmt.Sprintf("p99 %.1f ms, idle CPU %.2f%%, %.0f MB", f.p99Millis, f.idlePercent, f.peakMB)
	}
	return fmt.Sprintf("%.0f messages/s, %.2f µs each, %.0f MB", f.rate, f.cpuMicros, f.peakMB)
}

func writeTable(out io.Writer, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "scenario\tshipper\tmessages/s\tCPU µs/message\tpeak MB\trate/rsyslog\tCPU/rsyslog\tp99 ms\tidle CPU %")
	for _, r := range rows {
		fmt.Fprintln(table, strings.Join([]string{
			r.scenario, r.shipper, cell(r.rate, 0), cell(r.cpuMicros, 2), cell(r.peakMB, 0),
			ratio(r.rate, r.peer.rate), ratio(r.cpuMicros, r.peer.cpuMicros), cell(r.p99Millis, 1), cell(r.idlePercent, 2),
		}, "\t"))
	}
	return table.Flush()
}

const notMeasured = "-"

func cell(value float64, decimals int) string {
	if value == 0 {
		return notMeasured
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func ratio(value, peer float64) string {
	if peer == 0 {
		return notMeasured
	}
	return cell(value/peer, 2)
}
