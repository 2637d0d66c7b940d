package kafka

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// topicAlphabet has the dash last, where it is plain in a class.
const topicAlphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

// portablePattern rewrites a valid pattern so that it matches the same topics everywhere. The client
// reads a pattern as POSIX, where \d is a plain d. Under the consumer protocol the broker also reads it,
// as RE2, and against the whole name.
func portablePattern(pattern string) string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return pattern
	}
	return "^.*(" + portable(parsed.Simplify()) + ").*"
}

func portable(re *syntax.Regexp) string {
	var parts []string
	for _, sub := range re.Sub {
		parts = append(parts, portable(sub))
	}
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		return strings.Join(parts, "")
	case syntax.OpAlternate:
		return "(" + strings.Join(parts, "|") + ")"
	case syntax.OpStar:
		return "(" + parts[0] + ")*"
	case syntax.OpPlus:
		return "(" + parts[0] + ")+"
	case syntax.OpQuest:
		return "(" + parts[0] + ")?"
	case syntax.OpBeginText, syntax.OpBeginLine:
		return "^"
	case syntax.OpEndText, syntax.OpEndLine:
		return "$"
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "."
	case syntax.OpEmptyMatch:
		return ""
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return re.String()
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			parts = append(parts, spellOut(&syntax.Regexp{Op: re.Op, Flags: re.Flags, Rune: []rune{r}}))
		}
		return strings.Join(parts, "")
	default:
		return spellOut(re)
	}
}

// spellOut lists the characters of a topic's name that a pattern for one character matches.
func spellOut(re *syntax.Regexp) string {
	switch matched := strings.Join(regexp.MustCompile(re.String()).FindAllString(topicAlphabet, -1), ""); len(matched) {
	case 0:
		return "/" // in no name
	case 1:
		return regexp.QuoteMeta(matched)
	default:
		return "[" + matched + "]"
	}
}
