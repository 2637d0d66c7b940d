package decode

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// Charset is the name of a character set, as web browsers know it. The empty one is UTF-8.
type Charset string

// Encoding returns nil for UTF-8, which needs no conversion.
func (c Charset) Encoding() (encoding.Encoding, error) {
	found, err := htmlindex.Get(string(c))
	switch {
	case c == "", found == unicode.UTF8:
		return nil, nil
	case err != nil, found == encoding.Replacement:
		return nil, fmt.Errorf(`%q is not a character set that the bridge knows; write a name such as "latin1", "windows-1251", "gbk", "shift_jis" or "utf-16le"`, c)
	default:
		return found, nil
	}
}

// Garbled reports whether a decoder of the encoding has put a replacement character into text, for
// bytes that the encoding lacks. It cannot tell where the encoding has that character too.
func Garbled(text []byte, from encoding.Encoding) bool {
	const replacement = string(utf8.RuneError)
	if !bytes.Contains(text, []byte(replacement)) {
		return false
	}
	_, err := from.NewEncoder().String(replacement)
	return err != nil
}
