package docid_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
)

func TestIDsFromKeysArePinned(t *testing.T) {
	for key, want := range map[string]string{
		``:                                 ``,
		`""`:                               ``,
		`order-7`:                          `order-7`,
		`"order-7"`:                        `order-7`,
		`"unclosed`:                        `"unclosed`,
		`{"id":9007199254740993}`:          `9007199254740993`,
		`{"id":"a"}`:                       `a`,
		`{"id":""}`:                        `{"id":""}`,
		`{"id":1,"id":2}`:                  `{"id":1,"id":2}`,
		`{ "shop": "a b", "id": 7 }`:       `{"shop":"a b","id":7}`,
		`{"schema":{},"payload":{"id":7}}`: `7`,
		`{"schema":{},"payload":"a"}`:      `a`,
		`{"schema":{},"payload":null}`:     ``,
		`"\ud800"`:                         `"\ud800"`,
		"\x00\x00\x00\x07":                 `~base64~AAAABw`,
		`~base64~AAAABw`:                   `~base64~fmJhc2U2NH5BQUFBQnc`,
		strings.Repeat("a", 512):           strings.Repeat("a", 512),
		strings.Repeat("a", 513):           `~sha256~02425c0f5b0dabf3d2b9115f3f7723a02ad8bcfb1534a0d231614fd42b8188f6`,
	} {
		if got := docid.FromKey([]byte(key)); got != want {
			t.Errorf("%.40q gives %q, want %q", key, got, want)
		}
	}
}

func TestNoTwoTextsShareAnID(t *testing.T) {
	seen := make(map[string]string)
	texts := []string{"a", "a~1", "\xff", "\xfe", strings.Repeat("a", 510), strings.Repeat("a", 600), strings.Repeat("\xff", 400)}
	for range 3 { // each round takes the ids of the last as keys
		var ids []string
		for _, text := range texts {
			first := docid.Fit(text)
			for id, origin := range map[string]string{first: text, docid.Part(first, 1): "second of " + text} {
				if earlier, taken := seen[id]; taken && earlier != origin || len(id) > 512 || !utf8.ValidString(id) {
					t.Fatalf("%.40q has the id %.40q, which is too long, invalid or that of %.40q", origin, id, earlier)
				}
				seen[id], ids = origin, append(ids, id)
			}
		}
		texts = ids
	}
}
