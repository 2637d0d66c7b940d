// Package terminal makes a message's text safe to print. What a terminal would act on is shown as
// an escape: control characters, line separators, changes of direction and invalid UTF-8.
// It also writes numbers and progress bars for people to read.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Line returns text as one line.
func Line(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if acts(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(text[:size])
			safe.WriteString(quoted[1 : len(quoted)-1])
		} else {
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return safe.String()
}

// Short is Line, cut with an ellipsis to at most width characters.
func Short(text string, width int) string {
	width = max(width, 1)
	line := []rune(Line(text[:min(len(text), utf8.UTFMax*(width+1))]))
	if len(line) <= width {
		return string(line)
	}
	return string(line[:width-1]) + "…"
}

// JSON returns valid JSON with the same value. JSON itself lets a string hold some control
// characters as they are. The layout between values is kept.
func JSON(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\r':
			safe.WriteByte(' ')
		case r >= ' ' && acts(r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func acts(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// JSONLine returns a value as a line of JSON that is safe for a terminal.
func JSONLine(value any) (string, error) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return JSON(line.String()), err
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
