package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// sentTo counts the bulk items that the proxy has seen for an index.
func (s *scene) sentTo(index *stacktest.Index) (items int) {
	for _, exchange := range s.proxy.Seen() {
		for _, item := range exchange.Items {
			if item.Index == index.Name {
				items++
			}
		}
	}
	return items
}

// revisions gives each of the keys a and b the values {"n":0} to {"n":count-1}.
func revisions(count int) (records []*kgo.Record) {
	for _, value := range numbered(0, count) {
		records = append(records, keyedRecord("a", value), keyedRecord("b", value))
	}
	return records
}

func TestEnginesGetOneWriteForThoseThatWaitTogether(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		history := stacktest.NewIndex(t, engine)
		s.sink, s.transform = keyedDeletes, fmt.Sprintf(`%q:{"if":"exists($.n)","documentId":"position"}`, history.Name)
		s.topic.Produce(append(revisions(200), keyedRecord("b", tombstoneValue))...)
		s.drain()
		wantSources(t, s.index, map[string]string{"a": `{"n":199}`})
		if sent := s.sentTo(s.index); sent > 100 || history.Count() != 400 {
			t.Errorf("%d writes for two ids, and %d documents in their history", sent, history.Count())
		}
		wantSuccess(t, s.config(), "verify")
	})
}

func TestTheWriteBeforeARefusedOneIsStillMade(t *testing.T) {
	s := newScene(t, 1)
	s.sink = fmt.Sprintf(`%s,"onReject":"deadLetter","indexMappings":{%q:{"properties":{"n":{"type":"long"}}}}`, idsFromKeys, s.index.Name)
	s.topic.Produce(append(revisions(20), keyedRecord("a", `{"n":"many"}`), keyedRecord("a", `{"n":"more"}`))...)
	s.drain()
	s.wantCounts(2, 2)
	wantSources(t, s.index, map[string]string{"a": `{"n":19}`, "b": `{"n":19}`})
}

func TestAnIndexWithAPipelineOfItsOwnGetsEveryWrite(t *testing.T) {
	s := newSceneOn(t, fullEngine(t), 1)
	pipeline := s.index.Engine + "/_ingest/pipeline/" + s.index.Name
	stacktest.Call(t, http.MethodPut, pipeline, `{"processors":[{"drop":{"if":"ctx.n > 10"}}]}`)
	defer stacktest.Request(t, http.MethodDelete, pipeline, "")
	s.sink = fmt.Sprintf(`%s,"indexSettings":{%q:{"default_pipeline":%[2]q}}`, idsFromKeys, s.index.Name)
	s.topic.Produce(revisions(20)...)
	s.drain()
	wantSources(t, s.index, map[string]string{"a": `{"n":10}`, "b": `{"n":10}`})
}

func TestATrickleSharesItsRequests(t *testing.T) {
	s := newScene(t, 3)
	const linger = 500 * time.Millisecond
	s.sink = fmt.Sprintf(`"bulk":{"linger":%q}`, linger)
	s.run().WaitLog("reading partitions")
	start, sent := time.Now(), 0
	for ; len(s.proxy.Seen()) < 4; sent++ {
		s.topic.ProduceValues(numbered(sent, 1)...)
	}
	s.topic.WaitCommitted(s.group)
	s.wantCounts(sent, 0)
	// A busy machine can split what one fetch brought.
	if requests, took := len(s.proxy.Seen()), time.Since(start); requests > 2*(int(took/linger)+1) {
		t.Errorf("%d messages took %d requests in %s", sent, requests, took)
	}
}
