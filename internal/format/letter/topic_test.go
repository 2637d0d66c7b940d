package letter

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

func TestFormat(t *testing.T) {
	record := pipeline.Record{
		Position: transform.Position{Topic: "orders", Partition: 3, Offset: 1842}, Timestamp: time.UnixMilli(1700000000000), Value: []byte("{}"),
		Headers: []transform.Header{{Key: topicHeader, Value: []byte("earlier")}, {Key: omittedHeader, Value: []byte("size")}},
	}
	written := Letter{Record: record, Group: "group", Stage: pipeline.StageIndex, Reason: "refused", Index: "messages", Ordinal: 2, Once: true}
	stored := written.InTopic()
	var text strings.Builder
	for _, header := range stored.Headers[len(record.Headers):] {
		fmt.Fprintf(&text, "\n%s=%s", header.Key, header.Value)
	}
	if want := `
__connect.errors.topic=orders
__connect.errors.partition=3
__connect.errors.offset=1842
__connect.errors.connector.name=group
__connect.errors.task.id=0
__connect.errors.stage=TASK_PUT
__connect.errors.class.name=kebridge
__connect.errors.exception.class.name=kebridge.index
__connect.errors.exception.message=refused
kebridge.errors.index=messages
kebridge.errors.ordinal=2
kebridge.errors.once=true
kebridge.errors.timestamp=1700000000000`; text.String() != want {
		t.Errorf("headers:%s", text.String())
	}

	got, ok := ParseTopic(stored)
	if got.Stage = written.Stage; !ok || !reflect.DeepEqual(got, written) {
		t.Errorf("read back %+v", got)
	}
	if _, ok := ParseTopic(record); ok {
		t.Error("another program's letter passed for the bridge's")
	}
}
