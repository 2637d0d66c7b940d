package misfit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// The engine's default limit on depth, and a limit on arrays in arrays that keeps the walk linear.
const (
	defaultDepth = 20
	maxNesting   = 64
)

// maxNewPaths bounds the memory that one document takes. No index has room for so many more fields.
const maxNewPaths = 20_000

// ManyKeys is the number of new fields from which a document may have too many keys of its own.
const ManyKeys = 200

// Kind is a way of not fitting.
type Kind string

// The kinds. Each completes the sentence "The field ...".
const (
	WrongType   Kind = "does not fit its mapped type"
	MixedTypes  Kind = "has values of mixed types"
	Refused     Kind = "was refused by the engine"
	BadName     Kind = "has a name that the engine does not allow"
	Reserved    Kind = "has the name that the bridge keeps for itself"
	Duplicate   Kind = "appears twice"
	TooDeep     Kind = "is nested too deeply"
	NotMapped   Kind = "is not in the strict mapping"
	NoRoom      Kind = "would pass the index's limit on fields"
	TooManyKeys Kind = "has too many keys of its own"
	Unshared    Kind = "is in no other message, and the index has little room for fields"
	NoTime      Kind = "holds dates, and this number is no time in milliseconds"
)

// IsCertain reports whether a member is moved aside even if the engine has not yet refused its like.
func (k Kind) IsCertain() bool {
	return k == Reserved || k == TooManyKeys || k == Unshared || k == NoRoom || k == NoTime
}

// Misfit is one member of an object that has to be moved aside.
type Misfit struct {
	// Path is cut short if it is very long.
	Path string
	Kind Kind
	// start and end span the member, key and value, in the document. Past maxNewPaths they span a run of members.
	start, end int
}

// Hints are what is known of a document, beyond what its mapping shows.
type Hints struct {
	// Refused lists paths whose values the engine refused.
	Refused []string
	// Full means that the index has no room for new fields.
	Full bool
	// Depth is the index's limit on depth, if it is not the default.
	Depth int
	// Wide means that the document has ManyKeys that no other has had. It then loses its widest parts.
	Wide bool
	// Unshared has the paths of new fields that must not be mapped yet.
	Unshared map[string]bool
}

// Findings are the result of Find.
type Findings struct {
	// Misfits are in document order, and do not overlap.
	Misfits []Misfit
	// NewFields counts the fields that the rest of the document would add to the mapping.
	NewFields int
}

// Find returns the members of a valid JSON object that the mapping will not take.
func Find(body string, mapping *Mapping, hints Hints) Findings {
	w := walker{hints: hints}
	root := &node{mapped: mapping, kind: object, dynamic: mapping.dynamic, refused: hints.Refused}
	if mapping.opaque {
		root.dynamic = "false"
	}
	w.object(gjson.Parse(body), root)
	if hints.Wide && root.added >= ManyKeys {
		w.narrow(root, root)
	}
	slices.SortFunc(w.misfits, func(a, b Misfit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	outermost := w.misfits[:0]
	for _, m := range w.misfits {
		if len(outermost) == 0 || m.start >= outermost[len(outermost)-1].end {
			outermost = append(outermost, m)
		}
	}
	return Findings{Misfits: outermost, NewFields: root.added}
}

type walker struct {
	hints    Hints
	misfits  []Misfit
	objects  int
	nesting  int
	newPaths int
}

func (w *walker) object(value gjson.Result, parent *node) {
	w.objects++
	id, previous := w.objects, Kind("")
	for key, member := range value.ForEach {
		at := span{key.Index, member.Index + len(member.Raw)}
		kind := w.member(key.Str, member, parent, id, at)
		if kind == TooManyKeys && previous == kind {
			w.misfits[len(w.misfits)-1].end = at.end
		} else if kind != "" {
			w.misfits = append(w.misfits, Misfit{Path: parent.path(key.Str), Kind: kind, start: at.start, end: at.end})
		}
		previous = kind
	}
}

// member returns how a member does not fit, or "" if it does.
func (w *walker) member(key string, value gjson.Result, parent *node, owner int, at span) Kind {
	switch {
	case parent.parent == nil && jsonscan.IsReserved(key):
		return Reserved
	case parent.parent == nil && IsMetadata(key):
		return BadName
	case slices.Contains(parent.refused, key):
		return Refused
	}
	n := parent
	for name := range strings.SplitSeq(key, ".") {
		if strings.TrimSpace(name) == "" {
			return BadName
		}
		if n != parent { // each dot stands for an object
			if n.unchecked() {
				return ""
			}
			if kind := w.claim(n, object); kind != "" {
				return kind
			}
		}
		switch {
		case !n.isNew(name):
		case w.newPaths < maxNewPaths, w.newPaths < 2*maxNewPaths && len(n.children) < ManyKeys: // the fields beside a wide one still get in
			w.newPaths++
		case n.mapsNothing():
			return ""
		default:
			return TooManyKeys
		}
		if n = n.child(name); w.hints.Wide {
			n.members = append(n.members, at)
		}
	}
	if n.owner == owner && n.spelling == key {
		return Duplicate
	}
	n.owner, n.spelling = owner, key
	return w.value(value, n)
}

func (w *walker) value(value gjson.Result, n *node) Kind {
	if n.unchecked() {
		return ""
	}
	if n.mapped == nil && strings.HasPrefix(n.dynamic, "strict") {
		return NotMapped
	}
	if w.nesting++; w.nesting > maxNesting {
		w.nesting--
		return TooDeep
	}
	defer func() { w.nesting-- }()
	switch {
	case value.Type == gjson.Null:
	case value.IsArray():
		for _, element := range value.ForEach {
			if kind := w.value(element, n); kind != "" {
				return kind
			}
		}
	case value.IsObject():
		if kind := w.claim(n, object); kind != "" {
			return kind
		}
		w.object(value, n)
	case n.mapped != nil:
		if n.mapped.isObject() || n.mapped.refuses(value) {
			return WrongType
		}
		if n.mapped.detected && jsonscan.KindOf(value.Raw)&n.mapped.doubtful != 0 && !n.mapped.holds(value.Raw) {
			return NoTime
		}
	default:
		guess := Mapping{kind: DynamicType(value)}
		if guess.kind != "date" && guess.refuses(value) {
			return WrongType
		}
		return w.claim(n, guess.kind)
	}
	return ""
}

// claim checks that a path can hold a value of the given kind, and settles the kind of a new field.
func (w *walker) claim(n *node, kind string) Kind {
	switch {
	case n.mapped != nil && !n.mapped.isObject():
		return WrongType
	case n.mapped != nil || n.kind == kind:
		return ""
	case n.kind != "":
		return MixedTypes
	case strings.HasPrefix(n.dynamic, "strict"):
		return NotMapped
	case w.hints.Full:
		return NoRoom
	case len(w.hints.Unshared) > 0 && w.hints.Unshared[n.parent.path(n.name)]:
		return Unshared
	case kind == object && n.depth >= cmp.Or(w.hints.Depth, defaultDepth):
		return TooDeep
	}
	n.kind = kind
	n.count(1)
	return ""
}

// narrow moves aside the widest parts below n, until the document adds fewer than half of ManyKeys.
func (w *walker) narrow(n, root *node) {
	const enough, wide = ManyKeys / 2, ManyKeys / 8
	children := make([]*node, 0, len(n.children))
	for _, c := range n.children {
		if c.added > 0 {
			children = append(children, c)
		}
	}
	// Of equals, the last go first: a message's ordinary fields tend to lead.
	slices.SortFunc(children, func(a, b *node) int { return cmp.Or(b.added-a.added, b.members[0].start-a.members[0].start) })
	for _, c := range children {
		if root.added < enough {
			return
		}
		if c.mapped != nil || c.widestChild() > max(c.added/2, wide) {
			w.narrow(c, root)
			continue
		}
		for _, at := range c.members {
			w.misfits = append(w.misfits, Misfit{Path: n.path(c.name), Kind: TooManyKeys, start: at.start, end: at.end})
		}
		c.count(-c.added)
	}
}

// IsMetadata reports whether a top-level key is one that the engine keeps for itself.
func IsMetadata(key string) bool {
	name, _, _ := strings.Cut(key, ".")
	switch name {
	case "_id", "_index", "_source", "_routing", "_version", "_seq_no", "_ignored", "_field_names",
		"_nested_path", "_data_stream_timestamp":
		return true
	}
	return false
}
