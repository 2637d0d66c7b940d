package docid

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

const (
	// maxBytes is the engine's limit. One longer id fails its whole request.
	maxBytes     = 512
	binaryPrefix = "~base64~"
	hashPrefix   = "~sha256~"
	partPrefix   = "~part~"
)

// Fit returns text if the engine takes it as an id, and otherwise an id that no other text has:
// base64 for bytes that are not printable text, and a hash for what is too long.
func Fit(text string) string {
	id := text
	imitates := strings.HasPrefix(text, binaryPrefix) || strings.HasPrefix(text, hashPrefix) || strings.HasPrefix(text, partPrefix)
	if imitates || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		id = binaryPrefix + base64.RawURLEncoding.EncodeToString([]byte(text))
	}
	if len(id) > maxBytes {
		return hashed(text)
	}
	return id
}

func hashed(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hashPrefix + hex.EncodeToString(sum[:])
}

// Part returns the id of a record's further document, given the id of its first. No key has that id.
func Part(id string, ordinal int) string {
	prefix := partPrefix + strconv.Itoa(ordinal) + "~"
	if len(prefix)+len(id) > maxBytes {
		return prefix + hashed(id)
	}
	return prefix + id
}

// FromKey returns the id for a record's key, or "" for an empty key. A JSON string loses its quotes.
// A JSON object loses Kafka Connect's schema wrapper and its white space, and gives its value if it
// has one field.
func FromKey(key []byte) string {
	text := string(key)
	if text == "" || text[0] != '"' && text[0] != '{' {
		return Fit(text)
	}
	valid, _, err := jsonscan.Value(text)
	if err != nil {
		return Fit(text)
	}
	value := gjson.Parse(valid)
	if _, count := lastMember(value); count == 2 && value.Get("schema").Exists() && value.Get("payload").Exists() {
		value = value.Get("payload")
	}
	if only, count := lastMember(value); count == 1 && (only.Type == gjson.Number || only.Str != "") {
		value = only
	}
	switch {
	case value.Type == gjson.Null:
		return ""
	// Unquoting turns every lone surrogate into the same character.
	case value.Type == gjson.String && !strings.ContainsRune(value.Str, utf8.RuneError):
		return Fit(value.Str)
	default:
		return Fit(string(pretty.Ugly([]byte(value.Raw))))
	}
}

// FromNumber returns the id for a key that Kafka's long, integer or short serializer wrote, or "" for an empty key.
func FromNumber(key []byte) (string, error) {
	switch len(key) {
	case 0:
		return "", nil
	case 2, 4, 8:
		number := int64(int8(key[0]))
		for _, b := range key[1:] {
			number = number<<8 | int64(b)
		}
		return strconv.FormatInt(number, 10), nil
	default:
		return "", errors.New("the key is not a binary number of 2, 4 or 8 bytes")
	}
}

// lastMember returns the value of an object's last member, and how many it has.
func lastMember(object gjson.Result) (last gjson.Result, count int) {
	if object.IsObject() {
		for _, last = range object.ForEach {
			count++
		}
	}
	return last, count
}
