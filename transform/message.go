// Package transform holds what a custom indexer needs: the Message that it is given, the Documents
// that it returns, and KafkaToElasticTransform, which runs it. It has no Kafka, HTTP or cgo
// dependency, so an indexer can be built and tested without either server.
package transform

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// Position says where a record was read.
type Position struct {
	Topic     string
	Partition int32
	Offset    int64
}

// String returns the form used in logs and errors, such as orders/3@1842.
func (p Position) String() string {
	return fmt.Sprintf("%s/%d@%d", p.Topic, p.Partition, p.Offset)
}

var positionText = regexp.MustCompile(`^\s*(.+)/(\d{1,9})[@/](\d{1,18})\s*$`)

// ParsePosition reads orders/3@1842, or orders/3/1842.
func ParsePosition(text string) (Position, error) {
	parts := positionText.FindStringSubmatch(text)
	if parts == nil {
		return Position{}, fmt.Errorf("%q is not a position; write topic/partition@offset, as in orders/3@1842", text)
	}
	partition, _ := strconv.ParseInt(parts[2], 10, 32) // the pattern bounds both numbers
	offset, _ := strconv.ParseInt(parts[3], 10, 64)
	return Position{Topic: parts[1], Partition: int32(partition), Offset: offset}, nil
}

// Header is one Kafka record header.
type Header struct {
	Key   string
	Value []byte
}

// CarriesCredentials reports whether the header's name suggests a secret. The bridge stores no such header.
func (h Header) CarriesCredentials() bool {
	letters := make([]byte, 0, 64)
	for i := range len(h.Key) {
		if c := h.Key[i] | ('a' - 'A'); 'a' <= c && c <= 'z' {
			letters = append(letters, c)
		}
	}
	for i := range letters {
		if beginsWithSecretWord(letters[i:]) {
			return true
		}
	}
	return false
}

// beginsWithSecretWord goes by the first letter, since it runs for every letter of every stored header.
func beginsWithSecretWord(name []byte) bool {
	is := func(word string) bool { return len(name) >= len(word) && string(name[:len(word)]) == word }
	switch name[0] {
	case 'a':
		return string(name) == "auth" || is("authorization") || is("authenticat") || is("authkey") || is("apikey") || is("accesskey")
	case 'b':
		return is("bearer")
	case 'c':
		return is("cookie") || is("credential")
	case 'j':
		return is("jwt")
	case 'p':
		return is("password") || is("passwd") || is("passphrase") || is("privatekey")
	case 's':
		return is("secret")
	case 't':
		return is("token")
	}
	return false
}

// Message is one decoded record, or one of the several messages that a record holds. It may be kept,
// but its Key and Headers must not be changed.
type Message struct {
	Position
	// Part counts the messages of one record from 0. They share all else but Body and Delete, so an id
	// that is made from the position needs it too.
	Part int
	// Timestamp is the record's own, or the zero time if it has none.
	Timestamp time.Time
	// Key is nil for a record without one.
	Key     []byte
	Headers []Header
	// Body is a JSON object on one line; Body.Raw is its text. A tombstone has none: Body.Exists() is false.
	Body gjson.Result
	// Delete is set for a tombstone, a database's delete and a message that meets sinkConfig.deleteIf.
	// A database's delete has only the columns in its Body that it is sure of, which may be just the key.
	Delete bool
}

// Unchanged is the text that Debezium sends for a large column which a change left alone. A field of a
// Document's body that holds it keeps the value that is stored.
const Unchanged = "__debezium_unavailable_value"

// Header returns the value of the last header with the given key.
func (m Message) Header(key string) (value []byte, found bool) {
	for _, header := range slices.Backward(m.Headers) {
		if header.Key == key {
			return header.Value, true
		}
	}
	return nil, false
}

// ParseBody checks that value is a JSON object, as the bridge does, and returns it as a Message's Body.
func ParseBody(value []byte) (gjson.Result, error) {
	text, _, err := jsonscan.Object(string(value))
	if err != nil {
		return gjson.Result{}, fmt.Errorf("the body is %w", err)
	}
	return gjson.Parse(text), nil
}
