package filter

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

type urldecodeFilter struct {
	common
	rewriting
	PlusAsSpace bool `json:"plusAsSpace"`
}

func (f *urldecodeFilter) prepare(problems *conf.Problems) { f.check(problems) }

func (f *urldecodeFilter) apply(r *run) error { return f.rewrite(&r.doc, f.decode) }

// decode never fails, unlike net/url: a stray % is common in the requests that a log is searched for.
func (f *urldecodeFilter) decode(text string) (string, error) {
	if f.PlusAsSpace {
		text = strings.ReplaceAll(text, "+", " ")
	}
	decoded := make([]byte, 0, 256)
	for {
		plain, rest, found := strings.Cut(text, "%")
		if decoded = append(decoded, plain...); !found {
			return escapeInvalid(decoded), nil
		}
		var b [1]byte
		if n, _ := hex.Decode(b[:], []byte(rest[:min(2, len(rest))])); n == 1 {
			decoded, text = append(decoded, b[0]), rest[2:]
		} else {
			decoded, text = append(decoded, '%'), rest
		}
	}
}

// escapeInvalid encodes the bytes that are not UTF-8 again, since JSON cannot hold them.
func escapeInvalid(decoded []byte) string {
	if utf8.Valid(decoded) {
		return string(decoded)
	}
	var text []byte
	for len(decoded) > 0 {
		r, size := utf8.DecodeRune(decoded)
		if r == utf8.RuneError && size == 1 {
			text = fmt.Appendf(text, "%%%02X", decoded[0])
		} else {
			text = append(text, decoded[:size]...)
		}
		decoded = decoded[size:]
	}
	return string(text)
}
