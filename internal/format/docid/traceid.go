package docid

import (
	"bytes"
	"slices"
	"strings"
)

// TraceHeaders returns the headers that tracing libraries and gateways set.
func TraceHeaders() []string {
	return []string{"traceparent", "b3", "x-b3-traceid", "uber-trace-id", "x-request-id", "x-correlation-id", "correlation-id", "correlationid"}
}

// TraceIDFromHeader returns the id in a header whose name is in lower case, or "" if it has none. Of a
// tracing header that is the trace's id, without the span's.
func TraceIDFromHeader(name string, value []byte) string {
	text := string(bytes.Trim(value, " \t\r\n\"")) // some clients write a header as a JSON string
	switch name {
	case "traceparent":
		_, text, _ = strings.Cut(text, "-")
		fallthrough
	case "b3", "x-b3-traceid":
		text, _, _ = strings.Cut(text, "-")
		if len(text) != 16 && len(text) != 32 {
			return ""
		}
		return hexID(text)
	case "uber-trace-id":
		text, _, _ = strings.Cut(strings.ReplaceAll(text, "%3A", ":"), ":")
		return hexID(text)
	default:
		return Fit(text)
	}
}

// hexID refuses all zeros, which stands for no trace.
func hexID(text string) string {
	var met uint8
	for i := range len(text) {
		met |= hexKinds[text[i]]
	}
	switch {
	case len(text) > 32 || met == 0 || met&notHex != 0:
		return ""
	case met&upperCase != 0:
		return strings.ToLower(text)
	default:
		return text
	}
}

const (
	notZero = 1 << iota
	upperCase
	notHex
)

// hexKinds spares hexID a branch for each digit, which no processor can foresee in a random id.
var hexKinds = func() (kinds [256]uint8) {
	for c := range kinds {
		switch {
		case c == '0':
		case '1' <= c && c <= '9', 'a' <= c && c <= 'f':
			kinds[c] = notZero
		case 'A' <= c && c <= 'F':
			kinds[c] = upperCase
		default:
			kinds[c] = notHex
		}
	}
	return kinds
}()

// TraceIDSpellings returns the ids under which what a person typed may be stored. It may be a whole
// traceparent, or a key as Kafka has it.
func TraceIDSpellings(typed string) []string {
	ids := []string{typed, Fit(typed), FromKey([]byte(typed)), TraceIDFromHeader("traceparent", []byte(typed)), TraceIDFromHeader("b3", []byte(typed))}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}
