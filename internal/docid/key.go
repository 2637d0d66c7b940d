package docid

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
)

const (
	// maxBytes is the engine's limit. One longer id fails its whole request.
	maxBytes     = 512
	binaryPrefix = "~base64~"
	hashPrefix   = "~sha256~"
)

// Fit returns text if the engine takes it as an id, and otherwise an id that no other text has:
// base64 for bytes that are not printable text, and a hash for what is too long.
func Fit(text string) string {
	id := text
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) ||
		strings.HasPrefix(text, binaryPrefix) || strings.HasPrefix(text, hashPrefix) {
		id = binaryPrefix + base64.RawURLEncoding.EncodeToString([]byte(text))
	}
	if len(id) > maxBytes {
		sum := sha256.Sum256([]byte(text))
		id = hashPrefix + hex.EncodeToString(sum[:])
	}
	return id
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
	if payload := value.Get("payload"); payload.Exists() && value.Get("schema").Exists() && len(value.Map()) == 2 {
		value = payload
	}
	if members := value.Map(); len(members) == 1 {
		for _, only := range members {
			if only.Type == gjson.Number || only.Str != "" {
				value = only
			}
		}
	}
	if value.Type == gjson.String {
		return Fit(value.Str)
	}
	return Fit(value.Get("@ugly").Raw)
}
