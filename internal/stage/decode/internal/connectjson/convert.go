package connectjson

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/jsonout"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

var (
	errWhole = errors.New("a date or a time is not a whole number of 64 bits")
	errPair  = errors.New("a map's entry is not a key and a value")
)

var converters = sync.Pool{New: func() any { return new(converter) }}

// converter consumes valid JSON as it writes. What the schema does not describe, it copies.
type converter struct {
	jsonout.Writer
	text string
	at   int
}

// JSON returns the payload with its logical types converted.
func (w Wrapped) JSON() (string, error) {
	if w.plan.verbatim {
		return w.Payload, nil
	}
	c := converters.Get().(*converter)
	defer converters.Put(c)
	c.Reset(len(w.Payload))
	c.text, c.at = w.Payload, 0
	c.value(w.plan)
	c.text = ""
	return c.Finish()
}

func (c *converter) value(p *plan) {
	start := len(c.Buf)
	switch first := c.text[c.at]; {
	case p.verbatim:
		c.Raw(c.token())
		return
	case first == '{' && p.base == logical.Struct:
		c.object(p)
	case first == '{' && p.base == logical.Map:
		c.entries(p)
	case first == '[' && (p.base == logical.Array || p.base == logical.Map):
		c.items(p)
	default:
		c.scalar(p, c.token())
		return
	}
	p.logical.Finish(&c.Writer, start)
}

func (c *converter) token() string {
	start := c.at
	c.at = jsonedit.ValueEnd(c.text, start)
	return c.text[start:c.at]
}

// more moves past an opening bracket or a comma, and reports whether a member or an item follows.
// If none does, it moves past the closing bracket.
func (c *converter) more() bool {
	if c.at = skipSpace(c.text, c.at); !c.OK() {
		return false
	}
	if mark := c.text[c.at]; mark != '}' && mark != ']' {
		c.at = skipSpace(c.text, c.at+1)
	}
	if mark := c.text[c.at]; mark == '}' || mark == ']' {
		c.at++
		return false
	}
	return true
}

// key copies a key that ends at the given index, and moves on to its value.
func (c *converter) key(end int) {
	c.Raw(c.text[c.at:end])
	c.Byte(':')
	c.at = skipSpace(c.text, skipSpace(c.text, end)+1)
}

func (c *converter) object(p *plan) {
	c.Open('{')
	// The converter writes the fields in the schema's order.
	for i := 0; c.more(); i++ {
		var end int
		known := i < len(p.fields) && strings.HasPrefix(c.text[c.at:], p.fields[i].quoted)
		if known {
			end = c.at + len(p.fields[i].quoted)
		} else {
			end = jsonedit.ValueEnd(c.text, c.at)
			i, known = p.byName[jsonedit.Text(c.text[c.at:end])]
		}
		if c.key(end); !known {
			c.Raw(c.token())
		} else if c.value(p.fields[i].plan); !c.OK() {
			c.Blame(p.fields[i].name)
		}
		c.Byte(',')
	}
	c.Close('}')
}

func (c *converter) entries(p *plan) {
	c.Open('{')
	for c.more() {
		c.key(jsonedit.ValueEnd(c.text, c.at))
		c.value(p.element)
		c.Byte(',')
	}
	c.Close('}')
}

func (c *converter) items(p *plan) {
	c.Open('[')
	for c.more() {
		if p.base == logical.Map {
			c.pair(p)
		} else {
			c.value(p.element)
		}
		c.Byte(',')
	}
	c.Close(']')
}

// pair converts an entry of a map whose keys are not strings, from [key,value] to the form that the other converters write.
func (c *converter) pair(p *plan) {
	ok := c.text[c.at] == '[' && c.Open('{') && c.more()
	if ok {
		c.Raw(`"key":`)
		c.value(p.key)
	}
	if ok = ok && c.more(); ok {
		c.Raw(`,"value":`)
		c.value(p.element)
	}
	if !ok || c.more() {
		c.Fail(errPair)
	}
	c.Close('}')
}

func (c *converter) scalar(p *plan, token string) {
	isString, isNumber := token[0] == '"', token[0] == '-' || token[0]-'0' <= 9
	switch {
	case isString && p.base == logical.Bytes:
		p.logical.Base64(&c.Writer, jsonedit.Text(token))
	case isString && p.base == logical.String:
		text := jsonedit.Text(token)
		p.logical.Text(&c.Writer, unsafe.Slice(unsafe.StringData(text), len(text)))
	case isNumber && p.base == logical.Int:
		n, err := strconv.ParseInt(token, 10, 64)
		if err != nil {
			c.Fail(errWhole)
		}
		p.logical.Int(&c.Writer, n)
	case isNumber && strings.ContainsAny(token, "eE"):
		c.exponent(p, token)
	case isNumber && p.base == logical.Float && !strings.Contains(token, "."):
		c.Raw(token)
		c.Raw(".0")
	default:
		c.Raw(token)
	}
}

// exponent writes a float, or a decimal that was sent as a number, as the other formats do. Java writes 1.0E7.
func (c *converter) exponent(p *plan, token string) {
	if f, err := strconv.ParseFloat(token, 64); err == nil && p.base == logical.Float {
		c.Float(f, 64)
	} else if text, ok := decimal.Normalize(token); ok {
		c.Raw(text)
	} else {
		c.Raw(token)
	}
}
