package filter

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

type kvFilter struct {
	common
	extraction
	FieldSplit      string   `json:"fieldSplit"`
	ValueSplit      string   `json:"valueSplit"`
	IncludeBrackets bool     `json:"includeBrackets"`
	IncludeKeys     []string `json:"includeKeys"`
	ExcludeKeys     []string `json:"excludeKeys"`
	TrimKey         string   `json:"trimKey"`
	TrimValue       string   `json:"trimValue"`
	Prefix          string   `json:"prefix"`

	roles   [256]kvRole
	openers string
}

// kvRole is what a byte means outside quotes.
type kvRole uint8

const (
	endsPair kvRole = 1 << iota
	endsKey
	escapes
)

// The marks around a value, with the quotes first.
const kvOpeners, kvClosers = `"'([<`, `"')]>`

func (f *kvFilter) prepare(problems *conf.Problems) {
	f.check(problems)
	f.open, f.roles['\\'] = true, escapes
	f.assign(problems, "fieldSplit", f.FieldSplit, endsPair)
	f.assign(problems, "valueSplit", f.ValueSplit, endsKey)
	if strings.ContainsAny(f.FieldSplit, f.ValueSplit) {
		problems.Add("valueSplit", "shares a character with fieldSplit; each character can have only one meaning")
	}
	if f.openers = kvOpeners; !f.IncludeBrackets {
		f.openers = kvOpeners[:2]
	}
}

func (f *kvFilter) assign(problems *conf.Problems, option, characters string, role kvRole) {
	if characters == "" || utf8.RuneCountInString(characters) != len(characters) {
		problems.Add(option, `must list one or more ASCII characters, each of which splits, such as "&;"`)
	}
	for _, c := range []byte(characters) {
		f.roles[c] = role
	}
}

func (f *kvFilter) apply(r *run) error {
	text, found, err := f.read(&r.doc)
	if !found {
		return err
	}
	r.parsed.pairs.Reset()
	for s := (kvScanner{kvFilter: f, text: strings.TrimRight(text, "\r\n")}); s.at < len(s.text) && r.parsed.pairs.Len() <= maxPairs; s.at++ {
		key, value := s.pair()
		key, value = strings.Trim(key, f.TrimKey), strings.Trim(value, f.TrimValue)
		if key != "" && value != "" && (len(f.IncludeKeys) == 0 || slices.Contains(f.IncludeKeys, key)) && !slices.Contains(f.ExcludeKeys, key) {
			if err := f.addPair(r, f.Prefix+key, value); err != nil {
				return err
			}
		}
	}
	return f.storePairs(r)
}

func (f *kvFilter) effect() effect {
	if f.Prefix != "" {
		return f.effectBy(cut) // the text does not have the fields' names as they are
	}
	return f.effectBy(paired)
}

type kvScanner struct {
	*kvFilter
	text string
	at   int
	// closed is where each closing mark was last found, so that marks which are never closed cost one search in all.
	closed [len(kvClosers)]int
}

// pair reads up to the end of a pair. A word that is none has no value.
func (s *kvScanner) pair() (key, value string) {
	start := s.skipSpaces(s.at)
	s.at = s.find(start, endsKey|endsPair)
	splitter := s.skipSpaces(s.at)
	if key = strings.TrimRight(s.text[start:s.at], " "); !s.is(splitter, endsKey) {
		return key, ""
	}
	start = s.skipSpaces(splitter + 1)
	if end, wrapped := s.wrapped(start); wrapped {
		s.at = end + 1
		return key, s.text[start+1 : end]
	}
	// In "OUT= SRC=10.0.0.1" the first value is empty, and in "a = b" or "a: b" it is not.
	if splitter == s.at && s.text[splitter] == '=' && s.is(splitter+1, endsPair) {
		s.at++
		return key, ""
	}
	s.at = s.find(start, endsPair)
	return key, s.text[start:s.at]
}

// wrapped finds the end of a value in quotes or brackets, which must be the end of the pair too.
func (s *kvScanner) wrapped(start int) (end int, ok bool) {
	if start == len(s.text) {
		return 0, false
	}
	mark := strings.IndexByte(s.openers, s.text[start])
	if mark < 0 {
		return 0, false
	}
	if end = s.closed[mark]; end <= start {
		for end = start + 1; end < len(s.text) && s.text[end] != kvClosers[mark]; end++ {
			if s.text[end] == '\\' {
				end++
			}
		}
		s.closed[mark] = end
	}
	return end, end+1 == len(s.text) || s.is(end+1, endsPair)
}

// find returns the place of the next byte with one of the roles, or the text's end.
func (s *kvScanner) find(i int, roles kvRole) int {
	for ; i < len(s.text); i++ {
		if role := s.roles[s.text[i]]; role&roles != 0 {
			return i
		} else if role == escapes {
			i++
		}
	}
	return len(s.text)
}

func (s *kvScanner) is(i int, role kvRole) bool { return i < len(s.text) && s.roles[s.text[i]] == role }

func (s *kvScanner) skipSpaces(i int) int {
	for i < len(s.text) && s.text[i] == ' ' && s.roles[' '] != endsKey {
		i++
	}
	return i
}
