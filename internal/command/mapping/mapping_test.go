package mapping

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/preview"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func message(line int, body string) preview.Result {
	return preview.Result{Origin: preview.Origin{Line: int64(line)}, Writes: []preview.Write{{Index: "main", Document: []byte(body)}}}
}

func suggestFor(t *testing.T, definition transform.Index, distribution string, bodies ...string) Index {
	t.Helper()
	var sample Sample
	for i, body := range bodies {
		if err := sample.Add(message(i+1, body)); err != nil {
			t.Fatal(err)
		}
	}
	definition.Name = "main"
	report, err := sample.Suggest([]transform.Index{definition}, distribution)
	if err != nil {
		t.Fatal(err)
	}
	return report.Indices[0]
}

// series fills in a format with 0, 1 and so on.
func series(count int, format string) (bodies []string) {
	for n := range count {
		bodies = append(bodies, fmt.Sprintf(format, n))
	}
	return bodies
}

func TestAFieldGetsATypeThatHoldsAllItsValues(t *testing.T) {
	const marked = `,"meta":{"kebridge":"detected"}}`
	for _, c := range []struct{ name, values, want string }{
		{"price", "1", elastic.DoubleMapping},
		{"price", `1,"2.5"`, elastic.DoubleMapping},
		{"price", `1,"N/A"`, asKeyword},
		{"price", "0.5,9007199254740993", elastic.ExactMapping},
		{"count", "9007199254740993", elastic.LongMapping},
		{"userId", "1", elastic.LongMapping},
		{"userId", "18446744073709551615", asKeyword},
		{"zip", `"10115"`, asKeyword},
		{"ok", "true,null", asBoolean},
		{"from", `"192.0.2.1","::1"`, asAddress},
		{"appVersion", `"1.2.3.4"`, asKeyword},
		{"paid", `"2024-02-29"`, `{"type":"date"` + marked},
		{"paid", `"2023-02-29"`, asKeyword},
		{"paid", `"2024-02-29T10:00:00.000001Z"`, `{"type":"date_nanos"` + marked},
		{"paidAt", "1798899299411", `{"type":"date"` + marked},
		{"format", "1798899299411", elastic.DoubleMapping},
		{"@timestamp", "1798899299", asDate},
		{"office", `"São Paulo","São Paulo","São Paulo","São Paulo"`, asKeyword},
		{"customer", `"Ada Lovelace","Alan Turing"`, elastic.TextMapping},
		{"errorMessage", `"timeout"`, elastic.TextMapping},
		{"review", `"it came a day late but works"`, asProse},
		{"review", `"配送很快ありがとうございました"`, asProse},
		{"unset", "null", ""},
		{"embedding", strings.Repeat("0.5,", 127) + "0.5", ""},
	} {
		ix := suggestFor(t, transform.Index{}, "", fmt.Sprintf(`{%q:[%s]}`, c.name, c.values))
		if got := gjson.GetBytes(ix.Mappings, "properties."+gjson.Escape(c.name)).Raw; got != c.want || ix.Misfits != nil {
			t.Errorf("%s with %.60s: got %s and %v, want %s", c.name, c.values, got, ix.Misfits, c.want)
		}
	}
}

func TestAnObjectIsOneFieldOnlyIfItsKeysAreData(t *testing.T) {
	for _, c := range []struct{ format, distribution, want string }{
		{`{"o":{"k%d":1}}`, engine.Elasticsearch, "flattened"},
		{`{"o":{"k%d":1}}`, engine.OpenSearch, "flat_object"},
		{`{"o.k%d":1}`, engine.Elasticsearch, "flattened"},
		{`{"o.k%d":1}`, engine.OpenSearch, ""},
		{`{"o":{"k":%d}}`, engine.Elasticsearch, ""},
	} {
		ix := suggestFor(t, transform.Index{}, c.distribution, series(50, c.format)...)
		if got := gjson.GetBytes(ix.Mappings, "properties.o.type").Str; got != c.want || ix.Misfits != nil {
			t.Errorf("%s on %s: got %q and %v, want %q", c.format, c.distribution, got, ix.Misfits, c.want)
		}
	}
}

func TestTheCommonerSideOfAConflictWins(t *testing.T) {
	ix := suggestFor(t, transform.Index{}, "", `{"user":{"id":1}}`, `{"user":"nobody"}`, `{"user.id":2}`)
	if len(ix.Misfits) != 1 || ix.Misfits[0].Message != "line 2" || ix.Fields[0].Note != "conflict: object (line 1), string (line 2)" {
		t.Errorf("got %+v and %+v", ix.Misfits, ix.Fields)
	}
}

func TestTheConfigsOwnMappingsStand(t *testing.T) {
	const given = `{"_meta":{"a":1},"properties":{"closed":{"dynamic":false,"properties":{}},"n":{"type":"integer"},"o":{"properties":{%s},"type":"nested"}}}`
	ix := suggestFor(t, transform.Index{Mappings: fmt.Appendf(nil, given, "")}, "", `{"n":1,"o":{"s":"a"},"closed":{"x":1}}`, `{"n":0.5}`)
	if want := fmt.Sprintf(given, `"s":`+asKeyword); string(ix.Mappings) != want || len(ix.Misfits) != 1 || ix.Misfits[0].Message != "line 2" {
		t.Errorf("got %s and %v, want %s", ix.Mappings, ix.Misfits, want)
	}
}

func TestTheRarestFieldsGiveWayToTheLimit(t *testing.T) {
	bodies := series(1200, `{"k%d":1,"usual":1}`)
	ix := suggestFor(t, transform.Index{}, "", bodies...)
	if mapped := gjson.GetBytes(ix.Mappings, "properties").Map(); len(mapped) != 1 || !mapped["usual"].Exists() || len(ix.Misfits) != 1200 {
		t.Errorf("%d fields and %d misfits", len(mapped), len(ix.Misfits))
	}
	for _, settings := range []string{`{"index.mapping.total_fields.limit":2000}`, `{"mapping":{"total_fields": {"limit": "2000"}}}`} {
		if ix := suggestFor(t, transform.Index{Settings: []byte(settings)}, "", bodies...); ix.Misfits != nil {
			t.Errorf("with %s: %d misfits", settings, len(ix.Misfits))
		}
	}
}

func TestASampleIsBounded(t *testing.T) {
	var sample Sample
	large := message(1, `{"s":"`+strings.Repeat("x", MaxBytes/2)+`"}`)
	if err := errors.Join(sample.Add(large), sample.Add(large)); err != nil || !errors.Is(sample.Add(large), ErrFull) {
		t.Errorf("the third message was taken, or not the first two: %v", err)
	}
}
