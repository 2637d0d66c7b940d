package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const debeziumFilter = `"filters":[{"type":"debezium"}]`

func changeEvent(op, before, after string, lsn int) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"postgresql","lsn":%d},"op":%q}`, before, after, lsn, op)
}

func TestARowThatCameBackOutlivesASecondReading(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = `"filters":[{"type":"debezium","metadata":"cdc"}]`, keyedDeletes+`,"version":"$.cdc.source.lsn"`
	s.produceKeyed(`{"id":4} `+changeEvent("d", `{"id":4,"name":""}`, "null", 100), `{"id":4}`,
		`{"id":4} `+changeEvent("c", "null", `{"id":4,"name":"back"}`, 200))
	s.drain()
	wantSuccess(t, s.config(), "run", "--from", "earliest")
	if got := onlyDocument(t, s.index); got.Get("name").Str != "back" {
		t.Errorf("the document is %s", got.Raw)
	}
	wantSuccess(t, s.config(), "verify")
}

func TestARowFollowsTheColumnThatRoutesIt(t *testing.T) {
	s := newScene(t, 1)
	s.transform = debeziumFilter
	s.sink = idsFromKeys + `,"routing":"{{ $.shop }}","indexSettings":{"` + s.index.Name + `":{"number_of_shards":3}}`
	before := "null"
	for shop := range strings.FieldsSeq("a b c d e") {
		row := `{"id":1,"shop":"` + shop + `"}`
		s.produceKeyed(`{"id":1} ` + changeEvent("u", before, row, 0))
		before = row
	}
	s.produceKeyed(`{"id":2} `+changeEvent("c", "null", `{"id":2,"shop":"a"}`, 0), `{"id":2} `+changeEvent("d", `{"id":2,"shop":"a"}`, "null", 0),
		`{"id":3} `+changeEvent("d", `{"id":3,"shop":""}`, "null", 0))
	s.drain()
	s.wantCounts(1, 1)
	wantSources(t, s.index, map[string]string{"1": before})
	if letter := onlyDocument(t, s.letters).Raw; !strings.Contains(letter, "REPLICA IDENTITY FULL") {
		t.Errorf("the letter is %s", letter)
	}
	wantSuccess(t, s.config(), "verify")
}

func TestRetiredRowsAndOutdatedCopiesGo(t *testing.T) {
	s := newScene(t, 1)
	cheap := stacktest.NewIndex(t, s.index.Engine)
	s.transform = fmt.Sprintf(`"filters":[{"type":"debezium"},{"type":"drop","if":"$.status != 'live'"}],%q:{"if":"$.price < 10"}`, cheap.Name)
	s.sink = idsFromKeys + `,"deleteIf":"$.status != 'live'"`
	const live, dear = `{"status":"live","price":5}`, `{"status":"live","price":50}`
	for _, key := range []string{"stays", "retires", "goes", "rises"} {
		s.produceKeyed(key + " " + changeEvent("c", "null", live, 0))
	}
	s.produceKeyed("retires "+changeEvent("u", "null", `{"status":"retired","price":5}`, 0),
		"goes "+changeEvent("d", `{"status":null,"price":null}`, "null", 0), "rises "+changeEvent("u", "null", dear, 0))
	s.drain()
	s.wantCounts(2, 0)
	wantSources(t, s.index, map[string]string{"stays": live, "rises": dear})
	wantSources(t, cheap, map[string]string{"stays": live})
	wantSuccess(t, s.config(), "verify")
}

func TestATruncatesLetterIsClearedOnlyByName(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = debeziumFilter, keyedDeletes
	s.produceKeyed("a "+changeEvent("c", "null", `{"n":1}`, 0), " "+changeEvent("t", "null", "null", 0))
	s.drain()
	if _, _, code := stacktest.Output(t, s.config(), "replay"); code != 1 {
		t.Errorf("a replay of all letters exits with %d", code)
	}
	s.wantCounts(1, 1)
	_, remedy, _ := strings.Cut(onlyDocument(t, s.letters).Get("kebridge.deadLetter.reason").Str, " with kebridge ")
	wantSuccess(t, s.config(), strings.Fields(remedy)...)
	s.wantCounts(1, 0)
}

func TestAMongoDBDocumentIsStoredWholeAndDeleted(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = debeziumFilter, keyedDeletes
	change := func(op, id, fields string) {
		oid := `{"$oid": "` + id + `"}`
		value := fmt.Sprintf(`{"after":%q,"source":{"connector":"mongodb"},"op":%q}`, `{"_id": `+oid+fields+"}", op)
		s.topic.Produce(keyedRecord(fmt.Sprintf(`{"id":%q}`, oid), value))
	}
	change("c", "a1", `,"n": {"$numberLong": "7"},"at": {"$date": 86400000}`)
	change("c", "b2", "")
	change("d", "b2", "")
	s.drain()
	s.wantCounts(1, 0)
	wantSources(t, s.index, map[string]string{"a1": `{"n":7,"at":"1970-01-02T00:00:00.000Z"}`})
	wantSuccess(t, s.config(), "verify")
}
