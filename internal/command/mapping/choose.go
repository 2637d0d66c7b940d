package mapping

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Each of these refuses a later value that it does not hold, which is then rescued, or has it counted. None has
// ignore_above or ignore_malformed for a value's only copy, since those leave it out of the index in silence.
const (
	asObject  = `{"type":"object"}`
	asBoolean = `{"type":"boolean"}`
	asAddress = `{"type":"ip"}`
	asKeyword = `{"type":"keyword"}`
	asProse   = `{"type":"text"}`
	asDate    = `{"type":"date"}`
	asNanos   = `{"type":"date_nanos"}`

	asFlattened  = `{"type":"flattened"}`
	asFlatObject = `{"type":"flat_object"}`
)

// A value with proseWords, or with more than keywordBytes, makes its field text.
const (
	proseWords   = 6
	keywordBytes = 1024
)

// These match the last word of a name in snake case.
var (
	proseName = regexp.MustCompile(`(?:^|[_-])(?:message|msg|description|comment|text|body|summary|title|notes?|error|reason)$`)
	timeName  = regexp.MustCompile(`(?:^|[_-])(?:at|ts|ts_ms|time|timestamp|date|created|updated|modified)$`)
)

// choose sets the field's mapping. It stays empty where the type is best left to the first document.
func (f *field) choose(distribution string) {
	scalars := -f.counts[object]
	for _, count := range f.counts {
		scalars += count
	}
	switch {
	case f.isTimestamp():
		if f.mapping = asDate; f.fine && !f.notNanos {
			f.mapping = asNanos
		}
	case f.counts[object] < scalars || f.declared != 0 && f.counts[object] == 0:
		f.mapping = f.scalarMapping(scalars)
	case f.counts[object] == 0:
		f.note = "has no value yet, so its first will decide"
	case f.depth == maxDepth:
	case !f.hasOwnKeys():
		f.mapping = asObject
	case distribution != engine.OpenSearch:
		f.mapping, f.note = asFlattened, flatNote
	case f.dotted:
		f.mapping, f.note = asObject, "its keys hardly repeat, but a flat_object refuses the dotted names that lead to it"
	default:
		f.mapping, f.note = asFlatObject, flatNote
	}
	if conflict := f.conflict(); conflict != "" {
		f.note = conflict
	}
}

const flatNote = "its keys hardly repeat, so it is one field, in which each value is a keyword"

// hasOwnKeys reports whether an object's keys are data, such as ids, and not names.
func (f *field) hasOwnKeys() bool {
	keys, once, uses := len(f.children), 0, 0
	for _, child := range f.children {
		if uses += child.documents; child.documents == 1 {
			once++
		}
	}
	neverRepeat := keys >= 20 && f.documents >= 3 && once*5 >= keys*4 && uses*2 < keys*f.documents
	return neverRepeat || keys >= misfit.ManyKeys && uses*10 <= keys*f.documents || keys == maxKeys
}

func (f *field) scalarMapping(scalars int) string {
	only := func(allowed ...kind) bool {
		count := 0
		for _, k := range allowed {
			count += f.counts[k]
		}
		return count == scalars
	}
	isID := elastic.NamesID(f.name)
	switch {
	case scalars == 0 && f.declared == fieldtype.Text:
	case scalars > 0 && only(boolean):
		return asBoolean
	case scalars > 0 && only(date, whole) && !f.notMilli && !f.noDate && (f.counts[date] > 0 || timeName.MatchString(snakeCase(f.name))):
		return f.dateMapping()
	case scalars > 0 && only(address) && !strings.Contains(strings.ToLower(f.name), "version"):
		return asAddress
	case scalars > 0 && only(fraction) && f.length >= elastic.MinVector && f.length <= elastic.MaxVector:
		f.note = "may be a vector, so it is left to the engine"
		return ""
	case only(whole) && !f.notLong && f.declared != fieldtype.Fractional && (isID || f.declared == fieldtype.Whole || f.numbers&jsonscan.LongWhole != 0):
		return elastic.LongMapping
	case !only(whole, fraction, quotedNumber), scalars > 0 && (only(quotedNumber) || isID && !only(fraction)):
	case f.numbers&misfit.Doubtful("double") != 0:
		f.note = "has more digits than a double holds; the sub-field exact finds them"
		return elastic.ExactMapping
	default:
		return elastic.DoubleMapping
	}
	switch {
	case f.longest > keywordBytes, !isID && f.words >= proseWords:
		return asProse
	case isID:
		return asKeyword
	case scalars == 0, f.phrasesVary(), proseName.MatchString(snakeCase(f.name)):
		return elastic.TextMapping
	}
	return asKeyword
}

// dateMapping has the mark by which the bridge rescues a later number that is no time in milliseconds.
func (f *field) dateMapping() string {
	name, format := "date", ""
	if f.fine && !f.notNanos {
		name = "date_nanos"
	}
	if f.formats != nil {
		format = fmt.Sprintf(`"format":"strict_date_optional_time||%s||epoch_millis",`, strings.Join(slices.Sorted(slices.Values(f.formats)), "||"))
	}
	return fmt.Sprintf(`{"type":%q,%s%s}`, name, format, misfit.DetectedMark)
}

// phrasesVary tells names and titles, in which people search for a word, from a few fixed choices.
func (f *field) phrasesVary() bool {
	distinct := 0
	for _, word := range f.seen.Bits() {
		distinct += bits.OnesCount(uint(word))
	}
	return distinct*4 > f.phrases || distinct > phraseBits/4
}

// conflict names a message with each kind of value, if no type is made for them all.
func (f *field) conflict() string {
	families, examples := make(map[kind]bool), []string(nil)
	for k := range kinds {
		if f.counts[k] == 0 {
			continue
		}
		examples = append(examples, fmt.Sprintf("%s (%s)", k, f.first[k]))
		switch k {
		case fraction:
			families[whole] = true
		case quotedNumber, address:
			families[text] = true
		default:
			families[k] = true
		}
	}
	if len(families) < 2 {
		return ""
	}
	return "conflict: " + strings.Join(examples, ", ")
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

func snakeCase(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2"))
}
