package jsonscan

import "hash/maphash"

var pathSeed = maphash.MakeSeed()

// pathSet counts distinct field paths by their hashes. Levels past the last share its hash.
type pathSet struct {
	// prefix is the hash of the path to each open level, and latest that of its latest key.
	prefix, latest [32]uint64
	seen           [8192 / 64]uint64
	visit          func(uint64)
}

func (p *pathSet) enter(depth int) {
	if depth < len(p.prefix) {
		p.prefix[depth], p.latest[depth] = p.latest[depth-1], p.latest[depth-1]
	}
}

// add returns 1 if the key's path is new, and otherwise 0.
func (p *pathSet) add(depth int, key string) int32 {
	depth = min(depth, len(p.prefix)-1)
	hash := p.prefix[depth]*31 + maphash.String(pathSeed, key)
	p.latest[depth] = hash
	if p.visit != nil {
		p.visit(hash)
	}
	word, bit := &p.seen[hash/64%uint64(len(p.seen))], hash%64
	isNew := ^*word >> bit & 1
	*word |= 1 << bit
	return int32(isNew)
}
