package decode

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// A registry's serializer names the schema with one of these bytes and then the id.
const (
	magicNumber = 0
	magicGUID   = 1
)

// frame is a value or key taken apart.
type frame struct {
	schemaKey
	body []byte
	// inHeader is set when the id came from a header, and afterID is then the rest of that header.
	// Protobuf's message indexes follow the id, wherever it is.
	inHeader bool
	afterID  []byte
	// exact refuses the Protobuf fields that the schema lacks, which are otherwise skipped.
	exact bool
}

// findFrame looks for an id in the part's header, and then at the start of data.
func (p *part) findFrame(topic string, data []byte, headers []transform.Header) (f frame, found bool, err error) {
	if f, found, err = headerFrame(data, headers, p.header); !found && err == nil {
		f, found = prefixFrame(data)
	}
	if f.role = p.role; !f.id.IsGUID() {
		f.topic = topic
	}
	return f, found, err
}

// prefixFrame reads an id from the start of data.
func prefixFrame(data []byte) (f frame, ok bool) {
	switch {
	case len(data) >= 5 && data[0] == magicNumber:
		f.id.Number, f.body = int32(binary.BigEndian.Uint32(data[1:])), data[5:]
		return f, f.id.Number > 0
	case len(data) >= 17 && data[0] == magicGUID:
		f.id.GUID, f.body = [16]byte(data[1:]), data[17:]
		return f, f.id.IsGUID()
	default:
		return f, false
	}
}

// headerFrame reads an id from the last header of the given name.
func headerFrame(data []byte, headers []transform.Header, name string) (f frame, found bool, err error) {
	for _, header := range slices.Backward(headers) {
		if header.Key != name {
			continue
		}
		if header.Value == nil {
			break
		}
		if f, found = prefixFrame(header.Value); !found {
			return f, false, fmt.Errorf("the header %s holds no schema id", name)
		}
		return frame{schemaKey: f.schemaKey, body: data, inHeader: true, afterID: f.body}, true, nil
	}
	return f, false, nil
}
