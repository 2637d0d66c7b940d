package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func TestEnginesStatus(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newShop(t, engine, `"trace": false`)
		s.topic.ProduceValues(numbered(0, 7)...)
		path := fmt.Sprintf(`[kafka.instances,kafka.lag,kafka.partitions.#(topic==%q).committed,engine.indices.#.documents,`+
			`engine.rescued.reasons.#.count,engine.rescued.reasons.0.latest.offset,engine.deadLetters.reasons.#.count]`, s.topic.Name)
		wantColumn(t, answerColumn(t, s.config(), path, "status"), `[0,7,3,[4,1],[1],1,[1]]`)
		s.large.Call(http.MethodDelete, "", "")
		answer(t, s.config(), []string{"status"}, 0, "no instance running, lag 7", "missing or closed", "Rescued: 1", `the field "amount"`, "Dead letters: 1",
			"amount is mapped as long", "kebridge run", "kebridge mapping", "--index "+s.index.Name+"\n", "kebridge replay")

		s.proxy.SetOutage(true)
		answer(t, s.config(), []string{"status"}, 1, "lag 7", "kebridge: "+s.proxy.URL)
	})
}

func TestStatusSaysWhatIsStuck(t *testing.T) {
	s := newScene(t, 1)
	s.index.Call(http.MethodPut, "", `{"settings":{"index.blocks.write":true}}`)
	s.topic.ProduceValues(numbered(0, 50)...)
	s.run()
	watcher := keepRunning(t, s.config(), "status", "--watch")
	watcher.WaitLog("at offset 0, for " + s.index.Name)
	watcher.WaitLog("not catching up")
	answer(t, s.config(), []string{"status"}, 1, "1 instance running, lag 50", "kebridge-", "stuck for", "block")
	answer(t, s.config(), []string{"trace", s.topic.Name + "/0/9"}, 0, "not consumed yet", "offset 0 is stuck")

	s.index.Call(http.MethodPut, "/_settings", `{"index.blocks.write":false}`)
	watcher.WaitLog("out, caught up")
	logs := watcher.Logs()
	if !regexp.MustCompile(`lag 0, 0/s in, [1-9][\d.]*/s out`).MatchString(logs) || strings.Contains(logs, "\x1b") || watcher.Terminate() != 0 {
		t.Error("want a rate, no escape codes in a pipe, and a clean stop")
	}
}
