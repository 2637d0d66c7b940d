package misfit

import (
	"bytes"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Cut returns a valid object without its misfits, every other byte as it was, and the text of each
// misfit for searching.
func Cut(body string, misfits []Misfit) (kept string, texts []string) {
	rest, from := make([]byte, 0, len(body)), 0
	for _, m := range misfits {
		rest = append(rest, body[from:m.start]...)
		after := strings.TrimLeft(body[m.end:], space)
		if from = len(body) - len(after); after[0] == ',' {
			from++
		} else {
			rest = bytes.TrimSuffix(bytes.TrimRight(rest, space), []byte(","))
		}
		texts = append(texts, jsonscan.Words(body[m.start:m.end]))
	}
	return string(append(rest, body[from:]...)), texts
}

const space = " \t\r\n"
