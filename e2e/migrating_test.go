package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// TestTakingOverAGroup uses the id template and the filter that docs/migrating.md gives.
func TestTakingOverAGroup(t *testing.T) {
	s := newScene(t, 1)
	guide := fileText(t, "../docs/migrating.md")
	s.sink = `"documentId": ` + regexp.MustCompile(`"\{\{ \$topic \}\}\+[^"]+"`).FindString(guide)
	s.transform = `"filters": ` + regexp.MustCompile(`(?m)^\{ "type": "append".*`).FindString(guide)
	records := s.topic.ProduceValues(append(numbered(0, 5), `{"n":5,"@timestamp":1}`)...)

	// The old shipper stored one record more than it committed.
	for offset := range 4 {
		s.index.Call(http.MethodPut, fmt.Sprintf("/_doc/%s%%2B0%%2B%d", s.topic.Name, offset), `{"old":true}`)
	}
	var commit kadm.Offsets
	commit.Add(kadm.Offset{Topic: s.topic.Name, At: 3, LeaderEpoch: -1, Metadata: "the old shipper's"})
	if err := stacktest.Client(t, s.topic.Broker).Admin.CommitAllOffsets(t.Context(), s.group, commit); err != nil {
		t.Fatal(err)
	}

	s.drain()
	s.wantCounts(6, 0)
	documents := s.index.Documents()
	for offset, want := range map[int]string{
		2: `{"old":true}`,
		3: fmt.Sprintf(`{"n":3,"@timestamp":%d}`, records[3].Timestamp.UnixMilli()),
		5: `{"n":5,"@timestamp":1}`,
	} {
		if got := documents[fmt.Sprintf("%s+0+%d", s.topic.Name, offset)].Raw; got != want {
			t.Errorf("offset %d is %s, want %s", offset, got, want)
		}
	}
}
