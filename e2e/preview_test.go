package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// previewOf pipes input to a preview whose config names servers that do not exist.
func previewOf(t *testing.T, transform, sink, input string, args ...string) (output string, exitCode int) {
	t.Helper()
	config := client.Config{Broker: "127.0.0.1:1", Topic: "orders", Group: "g", Engine: "http://127.0.0.1:1", Index: "main", Transform: transform, Sink: sink}
	cmd := stacktest.Command(t, stacktest.Build(t, stack.MainPackage), config.JSON(), append([]string{"preview"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	process := stacktest.Start(t, cmd)
	exitCode = process.Wait()
	return process.Logs(), exitCode
}

func TestPreviewSaysWhatWouldHappenAndWhy(t *testing.T) {
	t.Parallel()
	const filters = `"filters":[{"type":"drop","if":"$.n == 0"},{"type":"convert","name":"count","field":"n","to":"integer"}],"big":{"if":"$.n > 1"}`
	input := `{"key":"a\u001b[2J","value":{"n":"2"}}
{"key":"b","value":{"n":0}}
{"key":"c","value":{"n":"x"}}
{"key":"d","value":null}
{"value":"words"}`
	const want = `line 1: stored
  filters[0] drop: skipped
  filters[1] count: changed
    - n: "2"
    + n: 2
  index in main, id ~base64~YRtbMko, routing a\x1b[2J
    {"n":2}
  index in big, id ~base64~YRtbMko, routing a\x1b[2J
    {"n":2}
line 2: dropped
  filters[0] drop: dropped
line 3: dead-lettered
  filters[0] drop: skipped
  filters[1] count: failed: `
	output, code := previewOf(t, filters, `"documentId":"key","routing":"{{ $key }}"`, input, "--records", "--explain")
	if code != 1 || !strings.HasPrefix(output, want) || !strings.Contains(output, "line 4: skipped") || !strings.Contains(output, `valueFormat to "text"`) {
		t.Errorf("exit code %d:\n%s", code, output)
	}
}

func TestPreviewComparesWithAnEarlierOutput(t *testing.T) {
	t.Parallel()
	expected := filepath.Join(t.TempDir(), "expected.json")
	const edited = "\ufeff[{\r\n" + `"outcome": "stored", "position": "orders/0@0", "steps": [1],
		"writes": [{"index": "main", "action": "index", "idFrom": "position", "document": {"s": "\u003c", "n": 9007199254740993}}]}]`
	if err := os.WriteFile(expected, []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	const same = `{"n":9007199254740993,"s":"<"}`
	for input, want := range map[string]string{
		same:                             "as expected: 1",
		`{"n":9007199254740992,"s":"<"}`: "writes[0].document.n: expected 9007199254740993, got 9007199254740992",
		same + "\n{}":                    "line 2 is not as expected",
		"":                               "no messages",
	} {
		if output, code := previewOf(t, "", "", input, "--expect", expected); !strings.Contains(output, want) || (code == 0) != (input == same) {
			t.Errorf("%s: exit code %d:\n%s", input, code, output)
		}
	}
}

func TestPreviewReadsTheLastMessagesAndLeavesNoTrace(t *testing.T) {
	s := newScene(t, 2)
	start := time.Now()
	for n := range 8 {
		s.topic.Produce(&kgo.Record{Partition: int32(n % 2), Value: fmt.Appendf(nil, `{"n":%d}`, n), Timestamp: start.Add(time.Duration(n) * time.Second)})
	}
	stdout, stderr, code := stacktest.Output(t, s.config(), "preview", "--last", "3", "--json")
	writes := gjson.Get(stdout, "..#.writes.0")
	if got := writes.Get("#.document.n").Raw; code != 0 || got != "[5,6,7]" {
		t.Fatalf("exit code %d, messages %s\n%s", code, got, stderr)
	}
	if requests, committed := s.proxy.Requests(), s.topic.Committed(s.group); requests != 0 || len(committed) != 0 {
		t.Errorf("%d requests to the engine, and the offsets %v", requests, committed)
	}
	withoutGroup := fmt.Sprintf(`{"sourceConfig":{"bootstrap.servers":%q},"sinkConfig":{"node":%q,"defaultIndex":%q}}`, s.topic.Broker, s.proxy.URL, s.index.Name)
	if again, stderr, _ := stacktest.Output(t, withoutGroup, "preview", "--last", "3", "--topic", s.topic.Name, "--json"); again != stdout {
		t.Errorf("without a group.id, the output is %s\n%s", again, stderr)
	}
	s.drain()
	if id := writes.Get("2.id").Str; s.index.Documents()[id].Raw != `{"n":7}` {
		t.Errorf("the bridge did not use the id %s", id)
	}
}
