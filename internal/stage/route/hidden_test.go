package route_test

import (
	"slices"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/letter"
)

const hideSSN = `"filters":[{"type":"mask","fields":"ssn"}]`

func TestAChecksumCoversNothingHidden(t *testing.T) {
	const ofKey, ofNothing = 1, 2
	router := newRouter(t, hideSSN, "", nil)
	for key, want := range map[string]int{
		`7`: ofKey, `host`: ofKey, `23`: ofKey, `{"id":7}`: ofKey,
		`1234`: ofNothing, `"1234"`: ofNothing, `{"id":7,"ssn":1234}`: ofNothing,
	} {
		record := &flow.Record{Key: []byte(key), Value: []byte(`{"id":7,"ssn":1234,"total":12345}`)}
		if got := slices.Index(record.PositionIDs(0), router.AppendItems(t.Context(), nil, record)[0].ID); got != want {
			t.Errorf("key %s: the id has form %d, want %d", key, got, want)
		}
	}
}

func TestRedact(t *testing.T) {
	router := newRouter(t, hideSSN, "", nil)
	for _, c := range []struct {
		key, value string
		want       letter.Redaction
	}{
		{"7", `{"id":7}`, letter.Redaction{Message: `{"id":7}`, Whole: true, KeyShown: true, KeyHarmless: true}},
		{"id", `{"id":7,"ssn":1}`, letter.Redaction{Message: `{"id":7}`, KeyHarmless: true}},
		{"1", `{"id":7,"ssn":1}`, letter.Redaction{Message: `{"id":7}`}},
		{"", "{\"id\":7}\n{\"ssn\":1}", letter.Redaction{Message: `[{"id":7},{}]`, KeyHarmless: true}},
		{"", `[{"id":7},"1"]`, letter.Redaction{Message: `[{"id":7},null]`, KeyHarmless: true}},
		{"1", `{"ssn":1`, letter.Redaction{}},
	} {
		if got := router.Redact(t.Context(), &flow.Record{Key: []byte(c.key), Value: []byte(c.value)}); got != c.want {
			t.Errorf("%s: got %+v", c.value, got)
		}
	}
}
