package cli

import (
	"cmp"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// ink is a terminal's code for a colour.
type ink string

const (
	faint  ink = "2"
	red    ink = "31"
	yellow ink = "33"
)

const (
	pipeWidth     = 200
	widestCell    = 80
	narrowestTail = 32
)

// grid prints rows in columns, and makes every cell safe. Its columns keep their widths from one
// flush to the next, so that rows can be printed as they come.
type grid struct {
	out      io.Writer
	width    int
	coloured bool
	// right marks the columns that are set flush right.
	right []bool
	// cutTail cuts the last column to the width of the screen.
	cutTail bool
	widths  []int
	rows    []gridRow
	heading []string
}

// gridRow is cells, or a remark that spans them.
type gridRow struct {
	cells  []string
	remark string
	ink    ink
}

// newGrid sets a column flush right if its heading begins with ">".
func newGrid(out io.Writer, heading ...string) *grid {
	g := &grid{out: out, width: pipeWidth, widths: make([]int, len(heading))}
	if file, ok := out.(*os.File); ok && terminal.IsTerminal(out) {
		width, _, _ := term.GetSize(int(file.Fd())) // 0 if it is unknown
		g.width, g.coloured = cmp.Or(max(width, 0), pipeWidth), os.Getenv("NO_COLOR") == ""
	}
	for _, name := range heading {
		name, right := strings.CutPrefix(name, ">")
		g.heading, g.right = append(g.heading, name), append(g.right, right)
	}
	return g
}

func (g *grid) add(cells ...string) {
	if heading := g.heading; heading != nil {
		g.heading = nil
		g.add(heading...)
		g.rows[len(g.rows)-1].ink = faint
	}
	for i, cell := range cells {
		if cells[i] = terminal.Line(cell); i < len(cells)-1 || g.right[i] {
			cells[i] = terminal.Short(cell, widestCell)
			g.widths[i] = max(g.widths[i], utf8.RuneCountInString(cells[i]))
		}
	}
	g.rows = append(g.rows, gridRow{cells: cells})
}

func (g *grid) remark(colour ink, text string) {
	g.rows = append(g.rows, gridRow{remark: "  └ " + terminal.Line(text), ink: colour})
}

// section names the rows to come. The first name takes the place of the first heading.
func (g *grid) section(name string) {
	if g.heading != nil {
		g.heading[0] = name
	} else {
		g.rows = append(g.rows, gridRow{remark: terminal.Line(name), ink: faint})
	}
}

func (g *grid) flush() error {
	var text strings.Builder
	for _, row := range g.rows {
		line := row.remark
		for i, cell := range row.cells {
			gap := strings.Repeat(" ", max(g.widths[i]-utf8.RuneCountInString(cell), 0))
			switch {
			case g.right[i]:
				line += gap + cell + "  "
			case g.cutTail && i == len(row.cells)-1:
				line += terminal.Short(cell, max(g.width-utf8.RuneCountInString(line), narrowestTail))
			default:
				line += cell + gap + "  "
			}
		}
		if line = strings.TrimRight(line, " "); g.coloured && row.ink != "" {
			line = "\x1b[" + string(row.ink) + "m" + line + "\x1b[0m"
		}
		text.WriteString(line + "\n")
	}
	g.rows = g.rows[:0]
	_, err := io.WriteString(g.out, text.String())
	return err
}
