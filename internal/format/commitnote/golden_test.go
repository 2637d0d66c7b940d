package commitnote

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// Users have committed this note. It must always read the same.
func TestGoldenNote(t *testing.T) {
	text := `{"kebridge":1,"topicId":"abc","from":7,"indexer":"main.orders","stuck":{"offset":9,"index":"i","reason":"r","remedy":"m","since":"2023-11-14T22:13:20Z"}}`
	want := Note{TopicID: "abc", From: 7, Indexer: "main.orders", Stuck: Stuck{Offset: 9, Index: "i", Reason: "r", Remedy: "m", Since: time.Unix(1_700_000_000, 0).UTC()}}
	if got, ok := Parse(&text); !ok || !reflect.DeepEqual(got, want) || want.String() != text {
		t.Errorf("read %+v, wrote %s", got, want.String())
	}
}

func TestALongReasonFitsTheBrokersLimit(t *testing.T) {
	text := Note{From: 7, Stuck: Stuck{Reason: strings.Repeat("é\x01", 5000)}}.String()
	if got, ok := Parse(&text); !ok || len(text) > 4096 || got.From != 7 || got.Stuck.Reason == "" {
		t.Errorf("%d bytes read back as %+v", len(text), got)
	}
}

func TestCountsOfManyFieldsFitTheBrokersLimitAndAddUp(t *testing.T) {
	now := time.Unix(1_700_000_000, 0).UTC()
	note := Note{Inexact: []Inexact{{Index: "i", Field: "mended", Flaw: "cut", Count: 1000, Latest: now.Add(-inexactLife)}}}
	for i := range 50 {
		now = now.Add(time.Second)
		note.Count([]Inexact{{Index: strings.Repeat("i", 255), Field: fmt.Sprint(i, strings.Repeat("é\x01", 200)), Flaw: "cut", Count: 2, Latest: now}}, now)
	}
	text := note.String()
	got, _ := Parse(&text)
	var total int64
	for _, entry := range got.Inexact {
		total += entry.Count
	}
	if len(text) > 4096 || total != 100 || !strings.HasPrefix(got.Inexact[0].Field, "49") {
		t.Errorf("%d bytes count %d documents: %.300s", len(text), total, text)
	}
}

func TestACopiedCommitIsToldFromOneForAnEarlierTopic(t *testing.T) {
	const note, withoutOrigin = `{"kebridge":1,"topicId":"a","origin":"east/orders@20","from":0}`, `{"kebridge":1,"topicId":"a","from":0}`
	for _, c := range []struct {
		metadata string
		found    Place
		want     Kin
	}{
		{note, Place{"east", "orders", "a", 20}, Same},
		{note, Place{"east", "orders", "a", 5}, Same},
		{note, Place{"east", "orders", "", 20}, Same},
		{note, Place{"east", "orders", "b", 20}, Recreated},
		{note, Place{"west", "orders", "b", 20}, Mirrored},
		{note, Place{"east", "east.orders", "b", 20}, Mirrored},
		{note, Place{"east", "orders", "b", 15}, Mirrored},
		{withoutOrigin, Place{"west", "orders", "b", 15}, Recreated},
		{"", Place{"west", "orders", "b", 15}, Same},
	} {
		if parsed, _ := Parse(&c.metadata); parsed.KinTo(c.found) != c.want {
			t.Errorf("%s at %+v: got %d, want %d", c.metadata, c.found, parsed.KinTo(c.found), c.want)
		}
	}
}
