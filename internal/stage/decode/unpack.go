package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Compression is how a producer has packed each value by itself. The empty Compression is none.
type Compression string

// The compressions.
const (
	Gzip Compression = "gzip"
	Zstd Compression = "zstd"
)

// ErrTooLarge is Unpack's error for a value that passes the limit.
var ErrTooLarge = errors.New("the value is too large")

// maxWindow bounds the memory that a zstd frame may ask for. It allows for zstd's highest level.
const maxWindow = 128 << 20

// decompressor can be used again.
type decompressor interface {
	io.Reader
	Reset(packed io.Reader) error
}

// decompressors returns nil for no compression.
func (c Compression) decompressors() func() any {
	switch c {
	case Gzip:
		return func() any { return new(gzip.Reader) }
	case Zstd:
		return func() any {
			reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // the options are valid
			return reader
		}
	default:
		return nil
	}
}

// Unpack undoes a value's compression and its character set, and stops at limit bytes. The other
// methods take its result.
func (d *Decoder) Unpack(topic string, value []byte, headers []transform.Header, limit int) (_ []byte, err error) {
	if len(value) > limit {
		return nil, ErrTooLarge
	}
	// The dead letter of a file's record holds it unpacked.
	if d.decompressors.New == nil && d.charset == nil || value == nil || docid.IsFile(topic) {
		return value, nil
	}
	if d.decompressors.New != nil {
		if value, err = d.decompress(value, limit); err != nil {
			return nil, err
		}
	}
	if _, framed, _ := d.value.findFrame(topic, value, headers); d.charset == nil || framed && d.registry != nil {
		return value, nil
	}
	text, err := d.charset.NewDecoder().Bytes(value)
	if err != nil || Garbled(text, d.charset) {
		return nil, errors.New("the value has bytes that sourceConfig.charset lacks")
	}
	if text == nil {
		text = []byte{} // no tombstone
	}
	return text, nil
}

func (d *Decoder) decompress(packed []byte, limit int) (value []byte, err error) {
	reader := d.decompressors.Get().(decompressor)
	defer d.decompressors.Put(reader)
	if err = reader.Reset(bytes.NewReader(packed)); err == nil {
		value, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the value is damaged, or not packed as sourceConfig.valueCompression says: %w", err)
	case len(value) > limit:
		return nil, ErrTooLarge
	default:
		return value, nil
	}
}
