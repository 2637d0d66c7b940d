package inspect

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
)

// This file finds the slips in a search, and says in plain words what to write.

var (
	// comparison is a field and a value as other query languages join them.
	comparison = regexp.MustCompile(`^([-+!]?[\pL_@][\pL\pN_.@-]*)(?:==?|([<>]=?))`)
	quoted     = regexp.MustCompile(phrase + `|\\.`)
	dangling   = regexp.MustCompile(`(?:^|\()\s*(AND|OR)\b|\b(AND|OR|NOT)\s*(?:$|\)|AND\b|OR\b)`)
	valueless  = regexp.MustCompile(`([^\s(:]+):\s*(?:$|\))`)
	twoColons  = regexp.MustCompile(`:[^\s(\[{]*:`)
)

// noteSlips looks at a search that was valid, and offers the nearest one that can match.
func (b *Bridge) noteSlips(ctx context.Context, s Search, found *Found) error {
	if found.Total > 0 && len(s.Topics) < 2 {
		if !strings.Contains(s.Query, ":") {
			return nil
		}
		// The mappings alone are cheap to ask for, and mostly enough.
		types, err := query.Types(ctx, b.Engine, b.everywhere())
		if trial := (Found{Total: found.Total}); err != nil || (vocabulary{types: types}).mend(s.Query, &trial) == s.Query && len(trial.Notes) == 0 {
			return err
		}
	}
	v, err := b.vocabulary(ctx, new(Caveats)) // the search has the same caveats
	if err != nil || len(v.types) == 0 {
		return err
	}
	before := len(found.Notes)
	mended, topics := v.mend(s.Query, found), slices.Clone(s.Topics)
	for i, topic := range topics {
		if !slices.Contains(v.topics, topic) {
			topics[i] = nearest(topic, v.topics)
			found.note("no document is from a topic named %s%s", topic, didYouMean(topic, topics[i]))
		}
	}
	if mended != s.Query || !slices.Equal(topics, s.Topics) {
		found.Instead = &Instead{mended, topics}
	}
	if len(found.Notes) > before {
		found.Next = AddAdvice(found.Next, b.advise("List the fields and topics", "search", "--fields"))
	}
	return nil
}

// mend returns the query without the slips that it notes.
func (v vocabulary) mend(typed string, found *Found) string {
	return clauses.ReplaceAllStringFunc(typed, func(clause string) string {
		if parts := comparison.FindStringSubmatch(clause); parts != nil && found.Total == 0 {
			if name := strings.TrimLeft(parts[1], "+-!"); v.has(name) || nearest(name, v.names()) != name {
				mended := parts[1] + ":" + parts[2] + clause[len(parts[0]):]
				found.note("%s was searched as text; a colon follows a field, as in %s", clause, mended)
				clause = mended
			}
		}
		if (clause == "or" || clause == "and") && found.Total == 0 {
			found.note("%q was searched as a word; the operator is %s", clause, strings.ToUpper(clause))
			return strings.ToUpper(clause)
		}
		parts := clauses.FindStringSubmatch(clause)
		if parts == nil {
			return clause
		}
		field := escaped.ReplaceAllString(parts[2], "$1")
		if field == "" || field[0] == '_' || strings.ContainsAny(field, "*?") || v.has(field) {
			return clause
		}
		meant := nearest(field, v.names())
		found.note("no index has a field named %s%s", field, didYouMean(field, meant))
		if meant == field {
			return clause
		}
		return strings.Replace(clause, parts[2], strings.ReplaceAll(meant, " ", `\ `), 1)
	})
}

// nearest returns the word itself if no name is near. The last part of a dotted name is near the whole.
func nearest(word string, names []string) string {
	const longest = 256
	best, least, typed := word, max(2, len(word)/3)+1, strings.ToLower(word[:min(len(word), longest)])
	for _, name := range names {
		lower := strings.ToLower(name)
		last := lower[strings.LastIndexByte(lower, '.')+1:]
		if d := min(levenshtein.ComputeDistance(typed, lower), levenshtein.ComputeDistance(typed, last)+1); d < least && d < len(typed) {
			best, least = name, d
		}
	}
	return best
}

func didYouMean(typed, meant string) string {
	if meant == typed {
		return ""
	}
	return "; the nearest is " + meant
}

// explainSyntax replaces the words of the engine's parser.
func explainSyntax(err error, typed string) error {
	refusal, ok := errors.AsType[*engine.Error](err)
	if !ok || !strings.Contains(refusal.Reason, "parse query") && !strings.Contains(refusal.Reason, "Cannot parse") {
		return err
	}
	return UsageError("the query is not valid: " + syntaxSlip(typed))
}

func syntaxSlip(typed string) string {
	bare := quoted.ReplaceAllString(typed, "x")
	count := func(characters string) (n int) {
		for _, c := range characters {
			n += strings.Count(bare, string(c))
		}
		return n
	}
	operator, field := dangling.FindStringSubmatch(bare), valueless.FindStringSubmatch(bare)
	switch {
	case count(`"`) > 0:
		return "a double quote is not closed"
	case count("(") > count(")"):
		return "a parenthesis is not closed"
	case count("(") < count(")"):
		return "a parenthesis is closed that was not opened"
	case operator != nil:
		return fmt.Sprintf("%s lacks something to search for beside it", operator[1]+operator[2])
	case field != nil:
		return fmt.Sprintf("%s: has no value; %[1]s:* finds every message that has the field", field[1])
	case count("[]{}") > 0:
		return "write a range as amount:[10 TO 20], and put other text with brackets in double quotes"
	case count("/") > 0 || twoColons.MatchString(bare):
		return `put a value with a slash or a colon in double quotes, as in path:"/api/orders"`
	default:
		return `put text with any of + - ! ^ ~ : / ( ) [ ] { } \ in double quotes`
	}
}
