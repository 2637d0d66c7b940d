package inspect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// This file has field:value find a field that a rescue has moved, as it does one in its place.

// The parts of the engine's query-string syntax.
const (
	phrase = `"(?:\\.|[^"\\])*"`
	// word takes in an operator before it, and a fuzziness or a boost after it.
	word  = `(?:\\.|[^\s"\\():\[{/])(?:\\.|[^\s"\\():])*`
	term  = phrase + `(?:[~^]\S*)?|` + word
	other = `[\[{][^\]}]*[\]}]|/(?:\\.|[^/\\])*/`
)

var (
	// clauses matches all that may hold a colon, and captures the operator, the field and the value or the group of values.
	clauses   = regexp.MustCompile(`([-+!]?)(` + word + `):\s*(` + term + `|\((?:` + phrase + `|[^"():])*\))|` + term + `|` + other)
	terms     = regexp.MustCompile(`([-+!]?)(` + term + `|` + other + `)`)
	plainTerm = regexp.MustCompile(`^(?:` + phrase + `|(?:\\.|[^<>=~^/\[{"])(?:\\.|[^~^])*)$`)
	escaped   = regexp.MustCompile(`\\(.)`)
	special   = regexp.MustCompile(`[^\pL\pN]`)
	wildcard  = regexp.MustCompile(`^(?:\\.|[^\\"])*[*?]`)
)

// withMoved widens each field:value of a query.
func withMoved(query string) string {
	return clauses.ReplaceAllStringFunc(query, func(clause string) string {
		parts := clauses.FindStringSubmatch(clause)
		operator, field, value := parts[1], parts[2], parts[3]
		switch {
		case field == "" || field == "_exists_" || strings.HasPrefix(field, jsonscan.ReservedField+".") || wildcard.MatchString(field):
			return clause
		case value[0] != '(':
			return operator + orMoved(field, value)
		}
		return operator + terms.ReplaceAllStringFunc(value, func(text string) string {
			if slices.Contains([]string{"AND", "OR", "NOT", "&&", "||"}, text) {
				return text
			}
			parts := terms.FindStringSubmatch(text)
			return parts[1] + orMoved(field, parts[2])
		})
	})
}

// orMoved matches a whole value by kebridge.rescued.values. A word within one is found in kebridge.rescued.text,
// which is also all that older documents have. Each entry there is a key and then its value.
func orMoved(field, value string) string {
	const longest = 1024 // no longer value is listed
	if !plainTerm.MatchString(value) || len(field)+len(value) > longest {
		return field + ":" + value
	}
	path, exact := strings.CutSuffix(escaped.ReplaceAllString(field, "$1"), ".keyword")
	if wildcard.MatchString(value) {
		return fmt.Sprintf("(%s:%s OR %s:%s%[2]s)", field, value, ownfield.RescuedValues, literal(path+"="))
	}
	text := value
	if value[0] == '"' {
		text = value[1 : len(value)-1]
	}
	text = escaped.ReplaceAllString(text, "$1")
	ways := []string{field + ":" + value, ownfield.RescuedValues + ":" + literal(path+"="+text)}
	if !exact {
		// The slop stays below the gap of 100 words between two entries.
		key := path[strings.LastIndexByte(path, '.')+1:]
		ways = append(ways, fmt.Sprintf(`(%s:"%s" AND %s:("%s %s"~90 OR "%[2]s %[5]s"~90))`, ownfield.RescuedFields, literal(path), ownfield.RescuedText, literal(key), literal(text)))
		for end := len(path) - len(key) - 1; end > 0; end = strings.LastIndexByte(path[:end], '.') {
			ways = append(ways, fmt.Sprintf(`(%s:"%s" AND %s:"%s %s")`, ownfield.RescuedFields, literal(path[:end]), ownfield.RescuedText, literal(key), literal(text)))
		}
	}
	return "(" + strings.Join(ways, " OR ") + ")"
}

func literal(text string) string { return special.ReplaceAllString(text, `\$0`) }
