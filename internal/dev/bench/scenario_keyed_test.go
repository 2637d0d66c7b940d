package bench

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestFinalDocumentsTellAMergeFromAnOverwrite(t *testing.T) {
	in := keyedEvents(7, 3)
	last := documentOf(gjson.ParseBytes(in.record(6).Value))
	if whole := finalDocuments(in.messages, in.key, false)["customer-0"]; whole != last {
		t.Errorf("the whole document is %v, but the last record has %v", whole, last)
	}
	if merged, want := finalDocuments(in.messages, in.key, true)["customer-0"], (document{6, 0, -1, 6, 3}); merged != want {
		t.Errorf("the merged document is %v, want %v", merged, want)
	}
}
