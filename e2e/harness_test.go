package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// scene is a topic, a group, an index and its dead letters, with a fault proxy in front of the engine.
type scene struct {
	t       *testing.T
	topic   *stacktest.Topic
	group   string
	index   *stacktest.Index
	letters *stacktest.Index
	proxy   *faultproxy.Proxy
	// source, transform and sink are further members for the parts of the config.
	source, transform, sink string
}

// newScene makes the test parallel, and uses the first engine.
func newScene(t *testing.T, partitions int32) *scene {
	t.Helper()
	return newSceneOn(t, stacktest.Engine(t), partitions)
}

func newSceneOn(t *testing.T, engine string, partitions int32) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{t: t, topic: stacktest.NewTopic(t, stacktest.Kafka(t), partitions), group: stacktest.Name(t), index: stacktest.NewIndex(t, engine)}
	s.letters = stacktest.NamedIndex(t, engine, elastic.DeadLetterIndex(s.group))
	s.proxy = faultproxy.Start(t, engine, nil)
	return s
}

func (s *scene) config() string {
	return strings.Replace(stacktest.Config(s.topic, s.group, s.index, s.source, s.transform, s.sink), s.index.Engine, s.proxy.URL, 1)
}

func (s *scene) run() *stacktest.Process {
	s.t.Helper()
	return stacktest.Run(s.t, s.config())
}

// drain runs a bridge until it has committed all that the topic holds, and returns its log.
func (s *scene) drain() string {
	s.t.Helper()
	bridge := s.run()
	bridge.WaitLog("reading partitions")
	s.topic.WaitCommitted(s.group)
	if code := bridge.Terminate(); code != 0 {
		s.t.Fatalf("exit code %d", code)
	}
	return bridge.Logs()
}

func (s *scene) wantCounts(documents, deadLetters int) {
	s.t.Helper()
	if got, letters := s.index.Count(), s.letters.Count(); got != documents || letters != deadLetters {
		s.t.Fatalf("%d documents and %d dead letters, want %d and %d\n%.2000s", got, letters, documents, deadLetters, fmt.Sprint(s.letters.Documents()))
	}
}

// waitBulks waits until the proxy has seen n bulk requests.
func (s *scene) waitBulks(n int) {
	s.t.Helper()
	stacktest.Eventually(s.t, func() error {
		if seen := len(s.proxy.Seen()); seen < n {
			return fmt.Errorf("%d bulk requests, want %d", seen, n)
		}
		return nil
	})
}

// numbered returns {"n":from} and so on.
func numbered(from, count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf(`{"n":%d}`, from+i)
	}
	return values
}

// phraseHits returns the sources that a phrase search finds, in one field or, for "*", in all.
func phraseHits(index *stacktest.Index, field, phrase string) []gjson.Result {
	query := fmt.Sprintf(`{"query":{"multi_match":{"type":"phrase","lenient":true,"fields":[%q],"query":%s}}}`, field, jsonscan.AppendString(nil, phrase))
	return index.Search(query).Get("hits.hits.#._source").Array()
}

// onlyDocument returns the source of an index's one document.
func onlyDocument(t *testing.T, index *stacktest.Index) gjson.Result {
	t.Helper()
	documents := index.Documents()
	for _, source := range documents {
		if len(documents) == 1 {
			return source
		}
	}
	t.Fatalf("%s has %d documents, want 1", index.Name, len(documents))
	return gjson.Result{}
}
