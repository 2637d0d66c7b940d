package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// figures are the results of a trial. Those that it does not measure are zero.
type figures struct {
	rate                 float64 // messages a second
	cpuMicros            float64 // per message
	engineMicros         float64 // per message
	requests             float64 // bulk requests a second
	peakMB               float64
	p50Millis, p99Millis float64
	idlePercent          float64 // of one core
	diskBytes            float64 // per message
}

func latencyFigures(millis []float64) figures {
	return figures{p50Millis: percentile(millis, 0.5), p99Millis: percentile(millis, 0.99)}
}

// percentile returns the nearest-rank percentile, and sorts values.
func percentile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[int(math.Ceil(share*float64(len(values))))-1]
}

// median returns the median of each figure on its own, or none without runs.
func median(runs []figures) figures {
	if len(runs) == 0 {
		return figures{}
	}
	of := func(figure func(figures) float64) float64 {
		values := make([]float64, len(runs))
		for i, run := range runs {
			values[i] = figure(run)
		}
		return percentile(values, 0.5)
	}
	return figures{
		rate:         of(func(f figures) float64 { return f.rate }),
		cpuMicros:    of(func(f figures) float64 { return f.cpuMicros }),
		engineMicros: of(func(f figures) float64 { return f.engineMicros }),
		requests:     of(func(f figures) float64 { return f.requests }),
		peakMB:       of(func(f figures) float64 { return f.peakMB }),
		p50Millis:    of(func(f figures) float64 { return f.p50Millis }),
		p99Millis:    of(func(f figures) float64 { return f.p99Millis }),
		idlePercent:  of(func(f figures) float64 { return f.idlePercent }),
		diskBytes:    of(func(f figures) float64 { return f.diskBytes }),
	}
}

// totalMicros is the CPU of program and engine together, where both were measured.
func (f figures) totalMicros() float64 {
	if f.cpuMicros == 0 || f.engineMicros == 0 {
		return 0
	}
	return f.cpuMicros + f.engineMicros
}

func (f figures) String() string {
	return fmt.Sprintf("%s messages/s, %s + %s µs each, %s MB, p99 %s ms",
		cell(f.rate, 0), cell(f.cpuMicros, 2), cell(f.engineMicros, 0), cell(f.peakMB, 0), cell(f.p99Millis, 1))
}

// writeTable has a row for each scenario with results.
func writeTable(out io.Writer, scenarios []Scenario, results map[string][]figures) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "scenario\tmessages/s\tCPU µs\tengine µs\trequests/s\tpeak MB\tp50 ms\tp99 ms\tidle CPU %\tdisk B\tbaseline\trate ratio\tCPU ratio\ttotal ratio")
	for _, s := range scenarios {
		if results[s.name] == nil {
			continue
		}
		f, base, baseline := median(results[s.name]), median(results[s.baseline]), s.baseline
		if base.rate == 0 {
			baseline = notMeasured
		}
		fmt.Fprintln(table, strings.Join([]string{
			s.name, cell(f.rate, 0), cell(f.cpuMicros, 2), cell(f.engineMicros, 0), cell(f.requests, 0), cell(f.peakMB, 0),
			cell(f.p50Millis, 1), cell(f.p99Millis, 1), cell(f.idlePercent, 2), cell(f.diskBytes, 0),
			baseline, ratio(f.rate, base.rate), ratio(f.cpuMicros, base.cpuMicros), ratio(f.totalMicros(), base.totalMicros()),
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

func ratio(value, base float64) string {
	if base == 0 {
		return notMeasured
	}
	return cell(value/base, 2)
}
