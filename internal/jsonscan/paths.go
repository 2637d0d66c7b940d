package jsonscan

import "math/bits"

// countsPaths reports whether a text is long enough to have ManyPaths.
func countsPaths(text string) bool { return len(text) >= ManyPaths*len(`"a":0,`) }

// pathSet counts distinct field paths by their hashes. Levels past the last share its hash.
type pathSet struct {
	// prefix is the hash of the path to each open level, and latest that of its latest key.
	prefix, latest [32]uint64
	seen           [8192 / 64]uint64
}

func (p *pathSet) enter(depth uint) {
	if depth < uint(len(p.prefix)) {
		p.prefix[depth], p.latest[depth] = p.latest[depth-1], p.latest[depth-1]
	}
}

// add takes the hash of a key, and returns that of its path. It adds 1 to count if the path is new.
func (p *pathSet) add(depth uint, key uint64, count *int32) uint64 {
	level := min(depth, uint(len(p.prefix)-1))
	path := mix(p.prefix[level], key)
	p.latest[level] = path
	if slot, bit := &p.seen[path>>57], uint64(1)<<(path>>51%64); *slot&bit == 0 {
		*slot |= bit
		*count++
	}
	return path
}

// mix adds a word to a hash, whose high bits are its best.
func mix(hash, w uint64) uint64 { return (bits.RotateLeft64(hash, 29) ^ w) * 0x9e3779b97f4a7c15 }

// hashOf returns for a key and its closing quote what scan works out while it reads a plain key.
func hashOf(key string) (hash uint64) {
	for key != "" {
		var padded [8]byte
		key = key[copy(padded[:], key):]
		hash = mix(hash, word(string(padded[:]), 0))
	}
	return hash
}
