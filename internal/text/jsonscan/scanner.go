package jsonscan

// Scanner checks one text after another. Those of a stream have the same keys in the same order, so it
// remembers which key followed which, and a key that comes as foreseen takes one comparison.
// What it remembers never changes a result. The zero value is ready; it is not safe for concurrent use.
type Scanner struct {
	// after is indexed by the hash of the key before.
	after [256]knownKey
}

// Object is the function Object. If text is base, an earlier result with the given shape, with members added
// at its end, it reads only those. base may be empty.
func (sc *Scanner) Object(text, base string, shape Shape) (string, Shape, error) {
	end := len(base) - 1
	if end > 0 && len(text) > end && text[end] == ',' && text[len(text)-1] == '}' && text[:end] == base[:end] && base[1] == '"' {
		if added, err := sc.scan(text, uint(end+1)); err == nil && !added.multiline {
			return text, Shape{Outline: mix(shape.Outline, added.Outline), Reserved: shape.Reserved || added.Reserved}, nil
		}
	}
	return onlyObject(sc.value(text))
}

// knownBytes is the most that a knownKey holds.
const knownBytes = 24

// knownKey is a valid key that is not reserved, with its quotes and its colon. Its zero value is none.
type knownKey struct {
	text, mask [knownBytes / 8]uint64
	length     uint
	hash       uint64
}

// remember takes the first length bytes of s, which has knownBytes or more.
func (k *knownKey) remember(s string, length uint, hash uint64) {
	k.length, k.hash = length, hash
	for w := range uint(len(k.text)) {
		k.text[w], k.mask[w] = word(s, 8*w), 1<<(8*(length-min(length, 8*w)))-1
	}
}
