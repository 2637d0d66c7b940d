package misfit

import (
	"cmp"
	"strings"
)

// maxPathBytes keeps a long key from being repeated in the Path of each of many misfits below it.
const maxPathBytes = 512

// node is a field path of the document.
type node struct {
	parent   *node
	name     string
	depth    int
	children map[string]*node
	// mapped is nil for a new field, whose kind is then that of its first value.
	mapped  *Mapping
	kind    string
	dynamic string
	// refused holds the rest of each path in Hints.Refused that leads through this one.
	refused []string
	// added counts the new fields at and below this path.
	added int
	// members are where the path is written, which only narrow needs. owner is the last object that had it, under the key spelled so.
	members  []span
	owner    int
	spelling string
}

type span struct{ start, end int }

func (n *node) child(name string) *node {
	c := n.children[name]
	if c != nil {
		return c
	}
	c = &node{parent: n, name: name, depth: n.depth + 1, dynamic: n.dynamic}
	if n.mapped != nil {
		if c.mapped = n.mapped.children[name]; c.mapped != nil {
			c.kind, c.dynamic = c.mapped.kind, cmp.Or(c.mapped.dynamic, n.dynamic)
		}
	}
	for _, path := range n.refused {
		if rest, below := strings.CutPrefix(path, name+"."); below {
			c.refused = append(c.refused, rest)
		}
	}
	if n.children == nil {
		n.children = make(map[string]*node)
	}
	n.children[name] = c
	return c
}

// isNew reports whether neither the mapping nor the document so far has had a name below n.
func (n *node) isNew(name string) bool {
	return n.children[name] == nil && (n.mapped == nil || n.mapped.children[name] == nil)
}

// mapsNothing reports whether the engine takes any new field below n as it is.
func (n *node) mapsNothing() bool { return n.dynamic == "false" || n.dynamic == "runtime" }

func (n *node) path(key string) string {
	path := shorten(key)
	for ; n.parent != nil; n = n.parent {
		path = shorten(shorten(n.name) + "." + path)
	}
	return strings.ToValidUTF8(path, "")
}

func shorten(path string) string { return path[:min(len(path), maxPathBytes)] }

func (n *node) count(added int) {
	for ; n != nil; n = n.parent {
		n.added += added
	}
}

// unchecked reports whether the engine takes any value at this path, or none that can be foreseen.
func (n *node) unchecked() bool {
	if n.mapped == nil {
		return n.mapsNothing()
	}
	return !n.mapped.isChecked()
}

func (n *node) widestChild() (widest int) {
	for _, c := range n.children {
		widest = max(widest, c.added)
	}
	return widest
}
