// Package decimal reads and compares numbers as they are written, so that no digit is lost to float64.
package decimal

import (
	"cmp"
	"strconv"
	"strings"
)

// MaxDigits bounds a number that is written out in full, which 1e999999999 must not be.
const MaxDigits = 400

// Number is ±0.digits × 10^point. The zero Number is 0.
type Number struct {
	negative bool
	digits   string // without leading or trailing zeros
	point    int64
}

// Parse reads a JSON number, and also the forms +1, 007, .5 and 5.
func Parse(text string) (Number, bool) {
	var n Number
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	whole, text := cutDigits(text)
	var fraction string
	if strings.HasPrefix(text, ".") {
		fraction, text = cutDigits(text[1:])
	}
	if whole == "" && fraction == "" {
		return Number{}, false
	}
	if text != "" {
		exponent, err := strconv.ParseInt(text[1:], 10, 32)
		if err != nil || text[0] != 'e' && text[0] != 'E' {
			return Number{}, false
		}
		n.point = exponent
	}
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return Number{}, true
	}
	n.point += int64(len(digits) - len(fraction))
	n.digits = strings.TrimRight(digits, "0")
	return n, true
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// Compare returns -1, 0 or 1 as n is less than, equal to or greater than other.
func (n Number) Compare(other Number) int {
	if n.sign() != other.sign() {
		return cmp.Compare(n.sign(), other.sign())
	}
	return n.sign() * cmp.Or(cmp.Compare(n.point, other.point), strings.Compare(n.digits, other.digits))
}

func (n Number) sign() int {
	switch {
	case n.digits == "":
		return 0
	case n.negative:
		return -1
	default:
		return 1
	}
}

// isWhole reports whether n has no fraction.
func (n Number) isWhole() bool { return n.point >= int64(len(n.digits)) }

// Shift returns n × 10^places.
func (n Number) Shift(places int) Number {
	if n.digits != "" {
		n.point += int64(places)
	}
	return n
}

// Text writes n as a JSON number without an exponent. It fails past MaxDigits.
func (n Number) Text() (string, bool) {
	if len(n.digits) > MaxDigits || n.point > MaxDigits || n.point < -MaxDigits {
		return "", false
	}
	sign := ""
	if n.negative {
		sign = "-"
	}
	switch point := int(n.point); {
	case n.digits == "":
		return "0", true
	case n.isWhole():
		return sign + n.digits + strings.Repeat("0", point-len(n.digits)), true
	case point > 0:
		return sign + n.digits[:point] + "." + n.digits[point:], true
	default:
		return sign + "0." + strings.Repeat("0", -point) + n.digits, true
	}
}

// Normalize is Parse and then Text, for a number that may have space around it.
func Normalize(text string) (string, bool) {
	n, ok := Parse(strings.TrimSpace(text))
	if !ok {
		return "", false
	}
	return n.Text()
}
