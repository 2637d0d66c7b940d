package jsonscan

import "math/bits"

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

// add takes the key s[start:end], and returns 1 if its path is new and otherwise 0. It hashes whole
// words of s in place, since a call to maphash for each key costs a third as much as the scan.
func (p *pathSet) add(depth int, s string, start, end int) int32 {
	level := uint(min(depth, len(p.prefix)-1))
	hash := p.prefix[level]
	for ; end-start >= 8; start += 8 {
		hash = mix(hash ^ word(s, start))
	}
	var rest uint64
	if end >= 8 {
		rest = word(s, end-8) >> (8 * uint(8-(end-start)))
	} else {
		for i := end - 1; i >= start; i-- {
			rest = rest<<8 | uint64(s[i])
		}
	}
	hash = mix(hash ^ rest)
	p.latest[level] = hash
	if p.visit != nil {
		p.visit(hash)
	}
	slot, bit := &p.seen[hash>>57], hash>>51%64
	if *slot>>bit&1 != 0 {
		return 0
	}
	*slot |= 1 << bit
	return 1
}

func mix(x uint64) uint64 {
	high, low := bits.Mul64(x^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return high ^ low
}
