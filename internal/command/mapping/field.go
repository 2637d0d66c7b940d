package mapping

import (
	"hash/crc32"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/fieldtype"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

const (
	// maxPaths and maxKeys bound the memory of an index's fields, and of an object's below the top.
	maxPaths = 50_000
	maxKeys  = 1000
	// maxDepth is the engine's default limit.
	maxDepth = 20
	// phraseBits is the size of the set that tells whether a field's phrases repeat.
	phraseBits = 4096
)

// engineNames are the top-level names that only some engines keep for themselves. A mapping that had one would be refused.
var engineNames = []string{"_doc_count", "_feature", "_ignored_source", "_index_mode", "_inference_fields", "_primary_term", "_size", "_tier", "_tsid", "_type"}

// field is what the sample has at one path.
type field struct {
	name     string
	parent   *field
	depth    int
	children map[string]*field

	// documents counts those that have the field, and last is the latest of them.
	documents int
	last      *document
	// counts are of values, and first names the first message with each kind.
	counts [kinds]int
	first  [kinds]string
	// declared is what the schemas say, and noDate is set if one of them rules out a date.
	declared fieldtype.Kind
	noDate   bool

	// dotted is set for an object that a dot in a key stood for.
	dotted bool
	// numbers has the kinds of all numbers, quoted ones too.
	numbers           jsonscan.Kind
	notLong, notMilli bool
	// length is that of every array, or -1 if the values are not all arrays of one length.
	length         int
	formats        []string
	fine, notNanos bool
	// longest and words are the most of any value. phrases counts those with several words, and seen has a bit for each.
	longest, words, phrases int
	seen                    big.Int

	// mapping is empty until a type is chosen, and note is for the user.
	mapping, note string
	// configured is set if the config maps the field.
	configured bool
}

func (f *field) path() string {
	if f.depth <= 1 {
		return f.name
	}
	return f.parent.path() + "." + f.name
}

func (f *field) isTimestamp() bool { return f.depth == 1 && f.name == timeformat.TimestampField }

// survey gathers the fields of one index.
type survey struct {
	root     field
	paths    int
	document *document
}

func (s *survey) add(d *document) {
	s.document = d
	s.value(&s.root, gjson.Parse(d.body))
}

// reach returns the field of a key, or nil if no mapping could have it.
func (s *survey) reach(f *field, key string) *field {
	top, _, _ := strings.Cut(key, ".")
	if f.depth == 0 && (jsonscan.IsReserved(key) || misfit.IsMetadata(key) || slices.Contains(engineNames, top)) {
		return nil
	}
	for dotted := true; dotted; {
		var name string
		name, key, dotted = strings.Cut(key, ".")
		if f.children[name] == nil {
			if strings.TrimSpace(name) == "" || f.depth == maxDepth || s.paths == maxPaths || f.depth > 0 && len(f.children) == maxKeys {
				return nil
			}
			if s.paths++; f.children == nil {
				f.children = make(map[string]*field)
			}
			f.children[name] = &field{name: name, parent: f, depth: f.depth + 1}
		}
		if f = f.children[name]; f.last != s.document {
			f.documents, f.last = f.documents+1, s.document
		}
		if dotted {
			f.dotted = true
			s.count(f, object)
		}
	}
	return f
}

func (s *survey) count(f *field, k kind) {
	if f.counts[k]++; f.counts[k] == 1 {
		f.first[k] = s.document.message
	}
}

func (s *survey) value(f *field, value gjson.Result) {
	if !value.IsObject() || f.isTimestamp() {
		s.scalar(f, value)
		return
	}
	s.count(f, object)
	for key, member := range value.ForEach {
		child := s.reach(f, key.Str)
		if child == nil {
			continue
		}
		length := 0
		eachValue(member, func(element gjson.Result) {
			length++
			s.value(child, element)
		})
		if child.length == 0 {
			child.length = length
		} else if length != child.length && length > 0 {
			child.length = -1
		}
	}
}

func (s *survey) scalar(f *field, value gjson.Result) {
	r, content := read(value), value.Raw
	if f.isTimestamp() {
		r = readTimestamp(value)
	}
	if value.Type == gjson.String {
		content = value.Str
	}
	if schema := s.document.schema; schema != nil {
		f.declare(schema, f.path())
	}
	s.count(f, r.kind)
	f.fine, f.notNanos = f.fine || r.fine, f.notNanos || r.notNanos
	if r.format != "" && !slices.Contains(f.formats, r.format) {
		f.formats = append(f.formats, r.format)
	}
	if r.kind == whole || r.kind == fraction || r.kind == quotedNumber {
		_, err := strconv.ParseInt(content, 10, 64)
		f.numbers |= jsonscan.KindOf(content)
		f.notLong, f.notMilli = f.notLong || err != nil, f.notMilli || !isRecentMillis(value)
	}
	words := countWords(content)
	if f.longest, f.words = max(f.longest, len(content)), max(f.words, words); words > 1 && r.kind == text {
		f.phrases++
		f.seen.SetBit(&f.seen, int(crc32.ChecksumIEEE([]byte(content))%phraseBits), 1)
	}
}

// declare takes in what a schema says. Where two differ, the wider kind wins.
func (f *field) declare(schema *fieldtype.Schema, path string) {
	declared := schema.Kind(path)
	// Kafka Connect has types of its own for dates.
	f.declared, f.noDate = max(f.declared, declared), f.noDate || declared == fieldtype.Text && schema.Connect
}
