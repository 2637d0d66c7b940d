package kafka

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func (r *rig) produceCompressed() {
	r.t.Helper()
	producer := stacktest.Client(r.t, r.ListenAddrs()[0], kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	if err := producer.ProduceSync(r.t.Context(), &kgo.Record{Topic: topic, Value: bytes.Repeat([]byte("x"), 500)}).FirstErr(); err != nil {
		r.t.Fatal(err)
	}
}

// countFetches counts the group's large fetches, or its small ones.
func (r *rig) countFetches(large bool) func() int {
	return r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1, When: func(request kmsg.Request) bool {
		fetch := request.(*kmsg.FetchRequest)
		const readCommitted = 1 // which a sample is not
		return fetch.IsolationLevel == readCommitted && large == (fetch.MaxBytes == 1<<20)
	}}).Hits
}

func TestACompressedTopicNeverGetsALargeFetch(t *testing.T) {
	r := newRig(t)
	large := r.countFetches(true)
	r.produceCompressed()
	r.start()
	r.awaitCommit(1)
	if large() > 0 {
		t.Errorf("%d fetches were large", large())
	}
}

func TestAnUncompressedTopicGetsLargeFetches(t *testing.T) {
	r := newRig(t)
	large := r.countFetches(true)
	r.produce(1)
	r.start()
	r.awaitCommit(1)
	if large() == 0 {
		t.Error("no fetch was large")
	}
}

func TestFetchesShrinkWhenAnEmptyTopicTurnsOutToBeCompressed(t *testing.T) {
	r := newRig(t)
	large, small := r.countFetches(true), r.countFetches(false)
	r.start()
	r.await("large fetch", func() bool { return large() > 0 })
	r.produceCompressed()
	r.await("small fetch", func() bool { return small() > 0 })
	r.produceCompressed()
	r.awaitCommit(2)
}
