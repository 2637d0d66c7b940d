package jsonedit

// Keep removes all but the given fields and the objects and arrays on the way to them.
func (o *Object) Keep(paths []Path) {
	wanted := make([][]string, 0, 16)
	for _, p := range paths {
		wanted = append(wanted, p.parts)
	}
	o.keep(wanted)
}

func (o *Object) keep(wanted [][]string) {
	for i := range o.members {
		o.replace(i, o.kept(o.members[i], wanted))
	}
	o.sweep()
}

func (o *Object) kept(m member, wanted [][]string) string {
	var deeper [][]string
	for _, parts := range wanted {
		if matched, _ := matchKey(m.key, parts); matched == len(parts) {
			return m.value
		} else if matched > 0 {
			deeper = append(deeper, parts[matched:])
		}
	}
	if deeper == nil {
		return ""
	}
	anything := false
	value := MapLeaves(m.value, func(leaf string) string {
		if !IsObject(leaf) {
			return ""
		}
		inner := o.open(leaf)
		inner.keep(deeper)
		anything = anything || inner.Len() > 0
		return inner.JSON()
	})
	if !anything {
		return ""
	}
	return value
}
