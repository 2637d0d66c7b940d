package spool

import (
	"bytes"
	"encoding/binary"
)

// Codec writes values to an entry or reads them from one, so that one function describes both ways.
// Entries sort by their values from the first on, as far as those are written by Number, Name and Flag.
type Codec struct {
	// Entry is what has been written, or what is left to read.
	Entry   []byte
	reading bool
}

// Read returns a Codec that sets values from an entry.
func Read(entry []byte) *Codec { return &Codec{Entry: entry, reading: true} }

// Reset readies a Codec that writes for the next entry.
func (c *Codec) Reset() *Codec {
	c.Entry = c.Entry[:0]
	return c
}

func (c *Codec) take(n int) (taken []byte) {
	taken, c.Entry = c.Entry[:n], c.Entry[n:]
	return taken
}

type integer interface {
	~uint8 | ~int | ~int32 | ~int64 | ~uint64
}

// Number codes a whole number. Negative ones sort last.
func Number[T integer](c *Codec, n *T) {
	var whole [8]byte
	if c.reading {
		size := int(c.take(1)[0])
		copy(whole[8-size:], c.take(size))
		*n = T(binary.BigEndian.Uint64(whole[:]))
		return
	}
	binary.BigEndian.PutUint64(whole[:], uint64(*n))
	digits := bytes.TrimLeft(whole[:], "\x00")
	c.Entry = append(append(c.Entry, byte(len(digits))), digits...)
}

// Flag codes false before true.
func (c *Codec) Flag(flag *bool) {
	var n uint8
	if *flag {
		n = 1
	}
	Number(c, &n)
	*flag = n == 1
}

// Name codes a text that has no zero byte.
func (c *Codec) Name(name *string) {
	if c.reading {
		*name = string(c.take(bytes.IndexByte(c.Entry, 0)))
		c.take(1)
	} else {
		c.Entry = append(append(c.Entry, *name...), 0)
	}
}

// Text codes any text.
func Text[T ~string](c *Codec, text *T) {
	size := len(*text)
	if Number(c, &size); c.reading {
		*text = T(c.take(size))
	} else {
		c.Entry = append(c.Entry, *text...)
	}
}

// List codes each element with code.
func List[S ~[]E, E any](c *Codec, list *S, code func(*Codec, *E)) {
	size := len(*list)
	if Number(c, &size); c.reading {
		*list = append(S(nil), make(S, size)...)
	}
	for i := range *list {
		code(c, &(*list)[i])
	}
}
