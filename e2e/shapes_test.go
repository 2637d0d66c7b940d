package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// wantValues checks one field of all of the index's documents, in the order of their ids.
func (s *scene) wantValues(field, want string) {
	s.t.Helper()
	var got []string
	documents := s.index.Documents()
	for _, id := range slices.Sorted(maps.Keys(documents)) {
		got = append(got, documents[id].Get(field).String())
	}
	if strings.Join(got, " ") != want {
		s.t.Errorf("%s is %q, want %q", field, got, want)
	}
}

func TestABadMessageSparesTheRestOfItsRecordAndIsReplayed(t *testing.T) {
	for name, c := range map[string]struct{ sink, before, after string }{
		"position": {``, "1 3 5", "1 2 3 4 5"},
		"key":      {`"documentId":"key"`, "1 3 5", "1 2 3 4 5"},
		"field":    {`"documentId":"$.id"`, "1 5", "2 5"},
		"script":   {`"documentId":"$.id","action":"upsert","script":"ctx._source.n += params.doc.n"`, "", "3 12"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.transform, s.sink = failBad, c.sink
			s.produceKeyed(`k [{"id":"a","n":1},{"id":"a","n":2,"bad":true},{"id":"b","n":3},{"id":"b","n":4,"bad":true},{"id":"b","n":5}]`)
			s.drain()
			s.wantValues("n", c.before)
			if remedy := onlyDocument(t, s.letters).Get("kebridge.deadLetter.remedy").Str; !strings.Contains(remedy, "message 2 of the record's 5, and 1 more") {
				t.Errorf("the remedy is %q", remedy)
			}
			s.tally(0, "deadLettered=1", "verify")
			s.tally(1, "failed=1", "replay")
			s.wantValues("n", c.before)

			s.transform = ""
			s.tally(0, "stored=1", "replay")
			s.wantValues("n", c.after)
			if s.letters.Count() != 0 {
				t.Error("the letter is still there")
			}
			wantSuccess(t, s.config(), "verify")
		})
	}
}

func TestReplaySendsTheMessagesThatNowPassWhileAnotherStillFails(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = failBad, `"documentId":"$.id"`
	s.topic.ProduceValues(`{"id":"a","n":1}`, `[{"id":"b","n":2,"bad":true},{"id":"a","n":3,"bad":true}]`)
	s.drain()
	s.transform = strings.Replace(failBad, "$.bad == true", "$.n == 2", 1)
	s.tally(1, "failed=1", "replay")
	s.wantValues("n", "3")
}

func TestVerifyKnowsTheLastOfARecordsWritesToAnID(t *testing.T) {
	s := newScene(t, 1)
	s.transform, s.sink = `"filters":[{"type":"explode","source":"id"}]`, `"documentId":"$.id"`
	s.topic.ProduceValues(`{"id":["a","b"],"n":1}` + "\n" + `{"id":["b"],"n":2}`)
	s.drain()
	s.tally(0, "indexed=1", "verify")
	s.index.Call("DELETE", "/_doc/b?refresh=true", "")
	wantSuccess(t, s.config(), "verify", "--repair", "--since", "1h")
	s.wantValues("n", "1 2")
}

func TestALetterNamesTheSettingThatReadsItsValue(t *testing.T) {
	s := newScene(t, 1)
	s.topic.ProduceValues(gzipOf(`[{"city":"Z` + "\xfc" + `rich"},{"city":"Bern"}]`))
	s.drain()
	for _, setting := range []string{`"valueCompression":"gzip"`, `"charset":"latin1"`} {
		name, _, _ := strings.Cut(setting[1:], `"`)
		if remedy := onlyDocument(t, s.letters).Get("kebridge.deadLetter.remedy").Str; !strings.Contains(remedy, "sourceConfig."+name) {
			t.Errorf("the remedy is %q", remedy)
		}
		s.source = strings.TrimPrefix(s.source+","+setting, ",")
		stacktest.Output(t, s.config(), "replay")
	}
	s.wantCounts(2, 0)
	s.wantValues("city", "Zürich Bern")
}

func TestTheLetterOfACompressedMessageIsFoundByItsWords(t *testing.T) {
	s := newScene(t, 1)
	s.source, s.transform = `"valueCompression":"gzip"`, failBad
	s.topic.ProduceValues(gzipOf(`{"bad":true,"note":"` + strings.Repeat("payment 4799 failed ", 20) + `"}`))
	s.drain()
	s.wantCounts(0, 1)
	answer(t, s.config(), []string{"search", "4799"}, 0, "payment 4799 failed")
}

func TestEnginesStoreOTLPLogsThatTraceFinds(t *testing.T) {
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		s.source, s.sink = `"valueFormat":"otlp"`, `"onReject":"halt"`
		for _, c := range []struct{ encoding, sink string }{{"pb", s.sink}, {"json", s.sink + `,"trace":true`}} {
			batch, err := os.ReadFile("../internal/stage/decode/testdata/otlp-logs." + c.encoding)
			if err != nil {
				t.Fatal(err)
			}
			s.sink = c.sink
			s.topic.ProduceValues(string(batch))
			s.drain()
			s.index.Count() // which refreshes
			answer(t, s.config(), []string{"trace", traceID}, 0, "declined in Zürich")
		}
		s.wantValues(`service\.name`, "checkout checkout stock checkout checkout stock")
		s.wantValues("kebridge.trace.0", "   "+traceID+"  ")
		s.tally(0, "indexed=2", "verify")
		answer(t, s.config(), []string{"trace", s.topic.Name + "/0@0"}, 0, "stored", "declined in Zürich", "cart.emptied", "message=42")
	})
}

func TestImportReadsTablesAndDumps(t *testing.T) {
	s := newFileScene(t)
	s.source, s.sink = `,"charset":"windows-1252"`, `"documentId":"key"`
	s.write("export.csv", "Orders;;\r\nid;note;sum\r\n1;\"Z\xfcrich;\r\nby train\";1,5\r\n2;too short\r\n3;;\r\n")
	s.write("dump.json", `{"_index":"old","_id":"kept","_score":1,"_source":{"note":"dumped"}}`+"\n")
	if said := s.load(0, "id\tnote\n4\tpiped\n", "--format", "tsv") + s.load(0, "", "."); !strings.Contains(said, "its header is line 2") {
		t.Errorf("the title goes unmentioned:\n%s", said)
	}
	s.wantValues("note", "Zürich;\nby train  dumped piped")
	if remedy := onlyDocument(t, s.letters).Get("kebridge.deadLetter.remedy").Str; !strings.Contains(remedy, "export.csv:5") || !s.index.Documents()["kept"].Exists() {
		t.Errorf("the remedy is %q, or the dump's id is lost", remedy)
	}
	answer(t, s.config(), []string{"preview", s.dir}, 1, `export.csv, line 3: stored`, `"sum":"1,5"`, "the row has 2 cells, and the header on line 2 has 3", "id kept")
}

func TestAKilledImportOfATableResumesUnderItsHeader(t *testing.T) {
	s := newFileScene(t).withStatus()
	s.sink = `"bulk":{"maxBytes":20000,"bufferBytes":200000,"concurrency":1}`
	const count = 2000
	var table strings.Builder
	table.WriteString("note,n\n")
	for n := range count {
		fmt.Fprintf(&table, "\"two\nlines\",%d\n", n)
	}
	s.write("rows.csv", table.String())
	s.proxy.SetRule(whenHolding(`"n":"1500"}`, faultproxy.Fault{Hang: true}))
	killed := s.start("", ".")
	s.waitBulks(1)
	stacktest.Eventually(t, func() error {
		if !slices.ContainsFunc(s.statuses("rows.csv"), func(status gjson.Result) bool {
			return status.Get("status").Str == "READING" && status.Get("offset.rows").Int() > 0
		}) {
			return errors.New("no checkpoint yet")
		}
		return nil
	})
	killed.Kill()
	s.proxy.SetRule(nil)
	report := gjson.Parse(answer(t, s.config(), []string{"import", "--json", s.dir}, 0))
	if stored := report.Get("stored").Int(); stored >= count || !report.Get("files.0.resumed").Bool() {
		t.Errorf("the second import reports %s", report.Raw)
	}
	s.wantCounts(count, 0)
	if hits := phraseHits(s.index, "n", "1999"); len(hits) != 1 || hits[0].Get("note").Str != "two\nlines" {
		t.Errorf("the last row is %v", hits)
	}
}
