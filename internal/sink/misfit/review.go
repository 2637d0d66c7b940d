package misfit

import (
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// maxReviewed bounds each list of a Review. It is above the fields that an index takes by default.
const maxReviewed = 2000

// Review is what the engine would make of a document that it accepts.
type Review struct {
	// New has the fields that the mapping would gain, each after the objects around it.
	New []NewField
	// Inexact has the fields that would not index a value as it is written.
	Inexact []Inexact
	// Varies is set if Inexact may differ for another document of the same outline.
	Varies bool
}

// NewField is a field that is not mapped yet.
type NewField struct {
	Path string
	// First is its first value, or "{" for an object.
	First string
	// Kinds are those of all its values, and Run is the length of the longest array of them.
	Kinds jsonscan.Kind
	Run   int
}

// IsObject reports whether the field holds other fields.
func (f NewField) IsObject() bool { return f.First == "{" }

// HasWholePath is false if Path may have been cut short.
func (f NewField) HasWholePath() bool { return len(f.Path) < maxPathBytes-len("😀") }

// Inexact is a field with a value that its type changes.
type Inexact struct {
	Path  string
	Field *Mapping
}

// Review reads a valid JSON object once, and allocates only for what it finds.
func (m *Mapping) Review(body string) Review {
	r := reviewer{body: body, names: make([]string, 0, defaultDepth)}
	r.value(r.next(), m, true)
	return r.Review
}

type reviewer struct {
	Review
	body string
	at   int
	// run is the current value's position in its array, from 1.
	run int
	// names is the path to the current value, and listed has the position in New of each path.
	names  []string
	listed map[string]int
}

func (r *reviewer) next() string {
	var start int
	start, r.at = jsonscan.Token(r.body, r.at)
	return r.body[start:r.at]
}

// value reads the value that begins with token. field is nil if it is not mapped, and grows says whether it then will be.
func (r *reviewer) value(token string, field *Mapping, grows bool) {
	switch {
	case field == nil && !grows, field != nil && !field.isChecked():
		r.at = jsonedit.ValueEnd(r.body, r.at-len(token))
	case token == "[":
		for length := 1; ; length++ {
			if token = r.next(); token == "]" {
				break
			}
			r.run = length
			r.value(token, field, grows)
		}
	case token == "{":
		r.object(field, grows)
	case token == "null":
	case field == nil:
		r.noteNew(token, jsonscan.KindOf(token))
	case jsonscan.KindOf(token)&field.doubtful != 0:
		if r.Varies = true; !field.holds(token) && r.isFirst() {
			r.Inexact = append(r.Inexact, Inexact{r.path(), field})
		}
	}
}

func (r *reviewer) object(parent *Mapping, grows bool) {
	if parent == nil {
		r.noteNew("{", 0)
	}
	depth := len(r.names)
	for key := r.next(); key != "}"; key = r.next() {
		field, below := parent, grows
		r.run = 0
		for rest, dotted := jsonedit.Text(key), true; dotted && len(r.names) < maxNesting; {
			var name string
			name, rest, dotted = strings.Cut(rest, ".")
			if r.names = append(r.names, name); field != nil {
				below = field.isChecked() && (field.dynamic == "true" || field.dynamic == "" && below)
				field = field.children[name]
			}
			if dotted && field == nil && below {
				r.noteNew("{", 0)
			}
		}
		if len(r.names) == maxNesting {
			field, below = nil, false
		}
		r.value(r.next(), field, below)
		r.names = r.names[:depth]
	}
}

func (r *reviewer) noteNew(token string, kind jsonscan.Kind) {
	if len(r.New) == maxReviewed {
		return
	}
	path := r.path()
	i, found := r.listed[path]
	if !found {
		if r.listed == nil {
			r.listed = make(map[string]int)
		}
		i, r.listed[path] = len(r.New), len(r.New)
		r.New = append(r.New, NewField{Path: path, First: token})
	}
	r.New[i].Kinds |= kind
	r.New[i].Run = max(r.New[i].Run, r.run)
}

// isFirst reports whether the current field is not yet listed as inexact.
func (r *reviewer) isFirst() bool {
	path := r.path()
	for _, listed := range r.Inexact {
		if listed.Path == path {
			return false
		}
	}
	return len(r.Inexact) < maxReviewed
}

func (r *reviewer) path() string {
	path := shorten(r.names[0])
	for _, name := range r.names[1:] {
		path = shorten(path + "." + shorten(name))
	}
	return strings.ToValidUTF8(path, "")
}
