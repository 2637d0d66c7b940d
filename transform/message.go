// Package transform holds what a custom indexer needs: the Message that it is given, the Documents
// that it returns, and KafkaToElasticTransform, which runs it. It has no Kafka, HTTP or cgo
// dependency, so an indexer can be built and tested without either server.
package transform

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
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
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, h.Key)
	return strings.HasSuffix(name, "auth") || slices.ContainsFunc([]string{
		"authorization", "authenticat", "cookie", "token", "secret", "password", "passwd", "passphrase", "credential",
		"apikey", "accesskey", "privatekey", "authkey", "bearer", "jwt",
	}, func(word string) bool { return strings.Contains(name, word) })
}

// Message is one decoded record. It may be kept, but its Key and Headers must not be changed.
type Message struct {
	Position
	// Timestamp is the record's own, or the zero time if it has none.
	Timestamp time.Time
	// Key is nil for a record without one.
	Key     []byte
	Headers []Header
	// Body is a JSON object on one line; Body.Raw is its text. A tombstone has none: Body.Exists() is false.
	Body gjson.Result
}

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
